#pragma once

#include "analysis/pairing.h"
#include "analysis/risk/metrics.h"

namespace iclab {

enum class AttributionMethod { direct, patch, gradient, integrated, path };
inline Names names_of(AttributionMethod /*unused*/) {
  return {"direct", "patch", "gradient", "integrated", "path"};
}

// What gets a row.
enum class Granularity { head, layer, position, edge };
inline Names names_of(Granularity /*unused*/) { return {"head", "layer", "position", "edge"}; }

struct AttributeOptions {
  void declare(Options& options);
  void check() const;
  bool is_estimate() const {
    return method == AttributionMethod::gradient || method == AttributionMethod::integrated;
  }
  // Whether an activation changes only as one receiver sees it.
  bool has_receivers() const {
    return by == Granularity::edge || method == AttributionMethod::path || !receivers.empty();
  }

  std::string corrupt;
  std::string vector;
  bool adds = false;
  AttributionMethod method = AttributionMethod::patch;
  Granularity by = Granularity::head;
  std::string metric;
  Names hooks;
  std::vector<Index> layers;
  Names senders, receivers;
  std::string tokens = "all";
  std::vector<Index> positions;
  std::optional<Index> steps;
  std::optional<Index> top;
  std::optional<Index> verify;
  PairingOptions pairing;
};

// That of --metric, or else the usual one for this model, these prompts and this method.
Metric metric_for(const AttributeOptions& options, const Model& model, const Prompts& first);

}  // namespace iclab

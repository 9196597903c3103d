#pragma once

#include "analysis/attribute/graph.h"
#include "analysis/intervene/vector_file.h"
#include "model/inspector.h"

namespace iclab {

// What all the slices of one measurement share.
struct Attribution {
  const AttributeOptions& options;
  const Model& model;
  const Inspector& inspector;
  const Graph& graph;
  Metric metric;
  const VectorFile* vectors;  // may be null
  ThreadPool& pool;
};

// The effects at some sites, prompt by prompt.
struct Effects {
  double& at(std::size_t site, Index prompt) { return values[site * clean.size() + prompt]; }

  std::vector<CellScore> clean;    // the metric
  std::vector<CellScore> corrupt;  // empty without --corrupt
  std::vector<double> values{};    // [sites, prompts]
};

// A few clean prompts beside their corrupt ones. Both are scored against the clean labels.
class Contrast {
 public:
  // With --corrupt, the slice carries them as its donors.
  Contrast(const Attribution& attribution, const Prompts& slice);

  const Prompts& clean() const { return clean_; }
  const Labels& labels() const { return labels_; }
  // The prompts whose run is changed, and those that lend the activations, unless vectors do.
  const Prompts& base() const { return edits_clean_ ? clean_ : corrupt_.value(); }
  const Prompts& lender() const { return edits_clean_ ? corrupt_.value() : clean_; }
  // For each prompt, how many first tokens have the same activations in both runs.
  std::vector<Index> shared_tokens() const;

  // At the senders' hooks, in the shapes of the base. Any metric goes into `effects`.
  std::vector<Tensor> lent_activations(const NodePoints& senders, Effects& effects) const;
  void score_base(const Predictions& predictions, Effects& effects) const;
  std::vector<CellScore> scores(const Predictions& predictions) const;
  // That of the metric, for Inspector::observe.
  Slope slope() const;

 private:
  Tensor vectors_at(const NodePoints& senders, Index point) const;

  const Attribution& attribution_;
  Prompts clean_;
  std::optional<Prompts> corrupt_;
  Labels labels_;
  bool edits_clean_;
};

// How much a point counts in its prompt's metric.
double share_of_point(const Labels& labels, Index prompt, Index position);

// The hooks of the sites' senders, and those of their receivers or else of the senders again.
NodePoints sender_points(const Graph& graph, std::span<const EffectSite> sites);
NodePoints receiver_points(const Graph& graph, std::span<const EffectSite> sites);

// The methods, each in a file of its own.
Effects patched_effects(const Attribution& attribution, const Contrast& contrast,
                        std::span<const EffectSite> sites);
Effects estimated_effects(const Attribution& attribution, const Contrast& contrast,
                          std::span<const EffectSite> sites);
Effects direct_effects(const Attribution& attribution, const Contrast& contrast,
                       std::span<const EffectSite> sites);

}  // namespace iclab

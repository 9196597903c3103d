#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "model/model.h"

namespace iclab {

// The explicit weights of a proof.
class Construction {
 public:
  virtual ~Construction() = default;
  virtual void declare(Options& options) = 0;
  // Sets the specification, the float64 weights, a task for --held-out, and as `options` those
  // that it resolved.
  virtual Model build() const = 0;
};

struct ConstructionEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Construction> (*make)();
};
std::span<const ConstructionEntry> construction_table();

// With every weight 0, in float64.
Model zero_model(Spec spec, std::string_view remedy);
// What `zero_model` checks, for a construction that has long work to do before it.
void require_room_for_model(const Spec& spec, std::string_view remedy);

// An entry of the float64 matrix `name`.weight.
double& weight_entry(Model& model, const std::string& name, Index row, Index col);

// The whole model, with its name, options and history.
Model construct(std::string_view name, const Value& settings, Precision precision = Precision::f64);
// The options, with `construction`, by which gen-model made this model or its ancestor; else null.
Value construction_of(const Model& model);

}  // namespace iclab

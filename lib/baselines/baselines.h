#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "baselines/estimator.h"

namespace iclab {

struct BaselineEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Estimator> (*make)();
};

// Every baseline that needs only the prompt. `bayes` comes from the task.
std::span<const BaselineEntry> baseline_table();
std::unique_ptr<Estimator> make_estimator(std::string_view name, const Value& settings);

// (C + lambda I)^-1 r, which at lambda = 0 is least squares of minimum norm.
std::vector<double> ridge_weights(const Examples& examples, double lambda);

}  // namespace iclab

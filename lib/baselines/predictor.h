#pragma once

#include <string>
#include <vector>

#include "baselines/predictions.h"
#include "core/thread_pool.h"

namespace iclab {

// A model or a baseline. A prediction never depends on its own label, or on a query's.
class Predictor {
 public:
  virtual ~Predictor() = default;
  virtual Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) = 0;
  // Settings to report beside a risk measured with this many examples.
  virtual Value settings_for(Index /*examples*/) const { return {}; }
};

}  // namespace iclab

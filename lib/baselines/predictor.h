#pragma once

#include <string>
#include <vector>

#include "core/thread_pool.h"
#include "io/records/prompts.h"

namespace iclab {

// What a predictor says about a block: [prompts, positions from `first` on, outputs].
struct Predictions {
  Predictions(const Prompts& block, Coverage coverage, Index output_count, bool logits)
      : first(coverage == Coverage::all ? 0 : block.positions() - block.queries()),
        positions(block.positions() - first),
        outputs(output_count),
        are_logits(logits),
        values(block.count() * positions * outputs) {}

  double* at(Index prompt, Index position) { return &values[offset(prompt, position)]; }
  const double* at(Index prompt, Index position) const { return &values[offset(prompt, position)]; }
  Index offset(Index prompt, Index position) const {
    return (prompt * positions + position - first) * outputs;
  }

  Index first;
  Index positions;
  Index outputs;
  bool are_logits;  // of classes; otherwise estimates of the label
  std::vector<double> values;
};

// A model or a baseline. A prediction never depends on its own label, or on a query's.
class Predictor {
 public:
  virtual ~Predictor() = default;
  virtual Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) = 0;
  // Settings to report beside a risk measured with this many examples.
  virtual Value settings_for(Index /*examples*/) const { return {}; }
};

}  // namespace iclab

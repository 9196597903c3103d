#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "io/records/prompt_views.h"

namespace iclab {

// All that most scores need of one point's logits, which may be 50,000 numbers.
struct LogitSummary {
  Index best = -1;         // the first of the largest; -1 if there is a NaN
  double largest = NAN;    // its logit
  double log_total = NAN;  // the logarithm of the sum of exp(logit - largest)
  double mean = NAN;
  double label = NAN;  // the logit of the right class
  double foil = NAN;   // and of the wrong one

  double cross_entropy() const { return log_total + (largest - label); }
};

// T is float or double. A label or foil that is not a class leaves its field NaN.
template <class T>
LogitSummary summarise_logits(std::span<const T> logits, double label = -1, Index foil = -1);

// The first of the largest; -1 if there is a NaN.
Index best_class(std::span<const double> logits);

// Whether a classifier's predictions keep every logit, or only their summary.
enum class Detail { outputs, summary };

// What a predictor says about a block: [prompts, positions from `first` on, outputs].
struct Predictions {
  Predictions(const Prompts& block, Coverage coverage, Index output_count, bool logits);
  // As a model gives them: of token prompts, there are only the points that are scored.
  static Predictions of_scored(const Prompts& block, Coverage coverage, Index output_count,
                               bool logits, Detail detail);

  double* at(Index prompt, Index position) { return &values[offset(prompt, position)]; }
  const double* at(Index prompt, Index position) const { return &values[offset(prompt, position)]; }
  Index offset(Index prompt, Index position) const { return slot(prompt, position) * outputs; }
  // How many points are held before this one.
  Index slot(Index prompt, Index position) const {
    const Index place = prompt * positions + position - first;
    return slots ? (*slots)[place] : place;
  }
  LogitSummary summary(Index prompt, Index position, double label, Index foil) const;

  // From predictions of the same shape.
  void copy_prompt(const Predictions& from, Index prompt);
  // Adds those for the next prompts of the block.
  void append(const Predictions& more);

  Index first;
  Index positions;
  Index outputs;
  bool are_logits;  // of classes; otherwise estimates of the label
  Detail detail = Detail::outputs;
  std::vector<double> values;
  std::vector<LogitSummary> summaries;  // in place of the values
  std::shared_ptr<const std::vector<Index>>
      slots;  // for each point and the end; null if all are held
};

}  // namespace iclab

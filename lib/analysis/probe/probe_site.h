#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "analysis/probe/probe_targets.h"
#include "analysis/probe/readouts.h"
#include "analysis/prompt_mean.h"

namespace iclab {

// One token's activation, and the point that it stands for.
struct ProbeSample {
  Index prompt;
  Index row;
  Index point;
  Index table_row = -1;
};

// Of the values that a target with gaps was fitted to.
struct FittedValues {
  void add(const FittedValues& other) {
    has_minus_one = has_minus_one || other.has_minus_one;
    least = std::min(least, other.least);
    greatest = std::max(greatest, other.greatest);
  }
  bool look_like_signs() const { return has_minus_one && least == greatest; }

  bool has_minus_one = false;  // which was left out
  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
};

// The probes of every target at one hook and kind of token. Targets without gaps share one
// ridge fit.
class ProbeSite {
 public:
  ProbeSite(const ProbeTargets& targets, Index width, double penalty, Index most_class_rows)
      : targets_(targets),
        width_(width),
        penalty_(penalty),
        most_class_rows_(most_class_rows),
        probes_(targets.all().size()) {}

  // `captured` is [B, tokens, ..], and the samples are in the order of their prompts.
  void learn(const Tensor& captured, std::span<const ProbeSample> samples,
             std::span<const TargetValues> values);
  // Of the rows that its logistic probes have kept so far.
  double kept_bytes() const;
  const FittedValues& fitted_values(std::size_t target) const { return probes_[target].fitted; }
  void solve();
  void score(const Tensor& captured, std::span<const ProbeSample> samples,
             std::span<const TargetValues> values);
  // The fields of a row for each target and metric.
  std::vector<Value> rows() const;

 private:
  struct Probe {
    Index first_output = 0;  // in the shared ridge map
    Index outputs = 0;
    std::vector<double> x;  // a logistic probe keeps its rows
    std::vector<Index> classes;
    FittedValues fitted;
    std::optional<RidgeFit> own_fit;  // of numbers with gaps
    std::optional<AffineMap> own_map;
    PromptMean error;  // mse or accuracy
    PromptMean relative_error;
    bool has_size = false;  // a target that is always 0 has no relative error
  };
  bool is_class(std::size_t target) const {
    return targets_.all()[target].type == TargetType::classes;
  }
  bool has_gaps(std::size_t target) const { return targets_.all()[target].has_gaps(); }
  void learn_alone(std::size_t target, std::span<const double> x,
                   std::span<const ProbeSample> samples, const TargetValues& values);
  std::vector<double> gather(const Tensor& captured, std::span<const ProbeSample> samples) const;
  void require_same_widths(std::span<const TargetValues> values);
  void score_prompt(std::size_t target, std::span<const ProbeSample> samples,
                    const TargetValues& values, const double* outputs, Index stride);

  const ProbeTargets& targets_;
  Index width_;
  double penalty_;
  Index most_class_rows_;
  std::vector<Probe> probes_;
  std::optional<RidgeFit> fit_;
  std::optional<AffineMap> ridge_;
};

}  // namespace iclab

#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "analysis/tuning/baseline_set.h"

namespace iclab {

enum class TargetType { numbers, classes };
inline std::vector<std::string> names_of(TargetType /*unused*/) { return {"numbers", "classes"}; }

// One target's values for a block.
struct TargetValues {
  Tensor values;  // float64, [B, positions or 1, width]

  Index width() const { return values.shape()[2]; }
  std::span<const double> at(Index prompt, Index point) const {
    const Index positions = values.shape()[1];
    return values.values<double>().subspan(
        (prompt * positions + (positions > 1 ? point : 0)) * width(), width());
  }
};

// What probes try to read: arrays of the prompts, statistics of their examples, and baselines'
// predictions.
class ProbeTargets {
 public:
  struct Target {
    std::string name;
    TargetType type;
    Predictor* baseline = nullptr;
    bool skips_minus_one = false;  // it marks a point without a value
    bool is_answer = false;        // of token prompts, and so NaN wherever it is not scored

    bool has_gaps() const { return skips_minus_one || is_answer; }
    bool is_gap(double value) const {
      return std::isnan(value) || (skips_minus_one && value == -1);
    }
  };

  // Unless `type` says, an array of one integer for each point or prompt is classes.
  ProbeTargets(const std::vector<std::string>& names, std::optional<TargetType> type,
               const BaselineOptions& baselines, const PairingOptions& pairing,
               const Prompts& first, const Model& model);

  const std::vector<Target>& all() const { return targets_; }
  std::vector<TargetValues> values(const Prompts& block, ThreadPool& pool) const;

 private:
  BaselineSet baselines_;
  std::vector<Target> targets_;
};

}  // namespace iclab

#pragma once

#include "analysis/tuning/tuning.h"
#include "core/options.h"

namespace iclab {

// Ridge regression with one penalty on the summed loss at every position, so that a prompt needs
// one factorisation. It can run on the array `features` instead of x.
class SequentialBaseline : public TunablePredictor {
 public:
  enum class Kind { feature_ridge, feature_ols, raw_ridge };
  struct Entry {
    std::string_view name;
    std::string_view summary;
    Kind kind;

    std::unique_ptr<SequentialBaseline> make() const {
      return std::make_unique<SequentialBaseline>(kind);
    }
  };
  static std::span<const Entry> table();

  explicit SequentialBaseline(Kind kind) : kind_(kind) {}
  void declare(Options& options);

  bool needs_tuning() const override { return kind_ != Kind::feature_ols && !penalty_; }
  // The penalty is tuned at the first prediction, for the least squared error over all positions.
  void set_tuning_prompts(const std::vector<Prompts>& blocks) override { tuning_ = blocks; }

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override;
  Value settings_for(Index examples) const override;

 private:
  Tensor inputs_of(const Prompts& block) const;  // float64, [B, N, size]
  Predictions predict_with(double penalty, const Prompts& block, Coverage coverage,
                           ThreadPool& pool) const;
  double tuning_error(double penalty, ThreadPool& pool) const;
  void tune(ThreadPool& pool);

  Kind kind_;
  std::optional<double> penalty_;
  std::optional<Index> network_;
  bool is_tuned_ = false;
  std::vector<Prompts> tuning_;
};

}  // namespace iclab

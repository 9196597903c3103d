#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "baselines/estimator.h"

namespace iclab {

class TunablePredictor : public Predictor {
 public:
  virtual bool needs_tuning() const = 0;
  virtual void set_tuning_prompts(const std::vector<Prompts>& blocks) = 0;
  // A few tuning prompts can favour a rate at which descent blows up on one of these. Only their
  // examples are looked at.
  virtual void keep_stable_on(const std::vector<Prompts>& /*blocks*/) {}
};

// A baseline whose missing settings are tuned, separately for each number of examples, for the
// least squared error on prompts that are not scored.
class TunedBaseline : public TunablePredictor {
 public:
  TunedBaseline(std::string name, Value settings);

  bool needs_tuning() const override;
  void set_tuning_prompts(const std::vector<Prompts>& blocks) override;
  void keep_stable_on(const std::vector<Prompts>& blocks) override;

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override;
  Value settings_for(Index examples) const override;

 private:
  using Exponents = std::vector<Index>;  // of each knob's ratio
  struct Tuned {
    Exponents exponents;
    std::unique_ptr<Estimator> estimator;
  };

  std::unique_ptr<Estimator> estimator_at(const Exponents& exponents) const;
  double risk(const Estimator& estimator, Index examples, ThreadPool& pool) const;
  bool blows_up(const Estimator& estimator, Index examples, ThreadPool& pool) const;
  Exponents climb(Exponents from, const Exponents& highest, Index examples, ThreadPool& pool) const;
  const Estimator& estimator_for(Index examples, ThreadPool& pool);

  std::string name_;
  Value settings_;
  std::unique_ptr<Estimator> as_given_;
  std::vector<Knob> knobs_;
  std::vector<PromptViews<double>> storage_;
  std::vector<Prompt<double>> prompts_, guarded_;
  std::map<Index, Tuned> tuned_;
};

}  // namespace iclab

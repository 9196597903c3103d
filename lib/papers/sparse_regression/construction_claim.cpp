#include "baselines/baselines.h"
#include "core/error.h"
#include "core/text.h"
#include "model/runner.h"
#include "papers/claim.h"
#include "papers/construction.h"
#include "papers/largest.h"

namespace iclab {
namespace {

// The largest difference between a model and the baseline of the same name and settings. It is
// relative to max(1, the largest prediction in the prompt), since a fixed rate diverges on some.
class Agreement : public Measurement {
 public:
  Agreement(Checking& checking, const Model& model, const Prompts& first)
      : checking_(checking),
        model_(make_model_predictor(model)),
        tolerance_(model.precision == Precision::f64 ? 1e-10 : 1e-4) {
    const Value made = construction_of(model);
    if (made.is_null())
      throw UsageError("{}: was not made by gen-model, so it has no algorithm to equal",
                       model.origin);
    const std::string& name = made.at("construction").as_string();
    if (name != "gd" && name != "pre-gd") {
      throw UsageError(
          "{}: this claim is about gd and pre-gd, not {}; bound-check lists the others",
          model.origin, excerpt(name));
    }
    algorithm_ = as_predictor(make_estimator(
        name, Value::object({{"steps", made.at("steps")}, {"rate", made.at("rate")}})));
    fields_ = Value::object({{"method", name}}).fill(row_fields_of(model, first));
  }

  void add(const Prompts& block) override {
    const Predictions ours = model_->predict(block, Coverage::queries, checking_.pool);
    const Predictions direct = algorithm_->predict(block, Coverage::queries, checking_.pool);
    for (Index p = 0; p < block.count(); ++p) {
      const std::span expected(direct.at(p, direct.first), direct.positions);
      if (!(scale_of(expected) < kDiverged)) continue;
      ++compared_;
      largest_.add({ours.at(p, ours.first), expected.size()}, expected);
    }
    prompts_ += block.count();
  }

  void finish() override {
    const Value fields =
        Value::object({{"prompts", compared_}, {"diverged", prompts_ - compared_}}).fill(fields_);
    if (compared_ == 0)
      throw UsageError("the algorithm itself diverges on all {} prompts; lower its --rate",
                       prompts_);
    checking_.report_bound("largest_difference", largest_.value, tolerance_, fields);
  }

 private:
  Checking& checking_;
  std::unique_ptr<Predictor> model_;
  std::unique_ptr<Predictor> algorithm_;
  double tolerance_;
  Value fields_;
  LargestGap largest_;
  Index prompts_ = 0;
  Index compared_ = 0;
};

class ConstructionClaim : public Claim {
  void declare(Options& options) override { pairing_.declare(options); }

  void check(Checking& checking) const override {
    checking.measure(pairing_, measure_each_model([&](const Model& model, const Prompts& first) {
                       return std::make_unique<Agreement>(checking, model, first);
                     }));
  }

  PairingOptions pairing_;
};

}  // namespace

std::unique_ptr<Claim> make_construction_claim() { return std::make_unique<ConstructionClaim>(); }

}  // namespace iclab

#include <cmath>

#include "core/error.h"
#include "model/runner.h"
#include "papers/claim.h"
#include "papers/construction.h"
#include "papers/largest.h"
#include "papers/representations/descent_plan.h"

namespace iclab {
namespace {

// A decoder against the descent and the ridge that it was built from.
class DecoderCheck : public Measurement {
 public:
  DecoderCheck(Checking& checking, const Model& model, const Prompts& first)
      : checking_(checking),
        model_(make_model_predictor(model)),
        rounding_(model.precision == Precision::f64 ? 1e-9 : 1e-4),
        made_(construction_of(model)),
        fields_(row_fields_of(model, first)) {
    if (made_.get("construction") != "ridge-decoder")
      throw UsageError("{}: was not made by gen-model ridge-decoder", model.origin);
    plan_.is_dynamical = made_.get("task") == "dynamics";
    Options::of(plan_).apply_known(made_, "");
    RepresentationOptions task{plan_.is_dynamical ? std::optional(kDefaultWindow) : std::nullopt};
    Options::of(task).apply_known(made_, "");
    network_ = task.networks(made_.at("world-seed").as_integer()).front();
    if (first.dim() != task.dim || first.label_dim() != task.outputs()) {
      throw UsageError("the prompts have {}, but the decoder was built for {}", first.inputs_text(),
                       inputs_text(task.dim, task.outputs()));
    }
  }

  void add(const Prompts& block) override {
    const Predictions ours = model_->predict(block, Coverage::all, checking_.pool);
    const PromptViews<double> prompts(block);
    std::vector<Gaps> gaps(prompts.size());
    checking_.pool.run(prompts.size(), [&](Index i, Index /*thread*/) {
      gaps[i] = compare(prompts[i], ours.at(i, 0));
    });
    for (const Gaps& own : gaps) {
      ++prompts_;
      diverged_ += own.has_diverged ? 1 : 0;
      if (own.has_diverged) continue;
      keep_largest(largest_.to_descent, own.to_descent);
      keep_largest(largest_.to_ridge, own.to_ridge);
      if (own.is_safe) keep_largest(largest_.over_bound, own.over_bound);
      if (own.is_within_bounds) keep_largest(largest_within_bounds_, own.to_ridge);
      safe_ += own.is_safe ? 1 : 0;
      within_bounds_ += own.is_within_bounds ? 1 : 0;
    }
  }

  void finish() override {
    if (diverged_ == prompts_)
      throw UsageError("descent itself diverges on all {} prompts; lower its --rate", prompts_);
    const Value compared =
        Value::object({{"prompts", prompts_ - diverged_}, {"diverged", diverged_}}).fill(fields_);
    checking_.report_bound("distance_to_descent", largest_.to_descent, rounding_, compared);
    checking_.report("distance_to_ridge", largest_.to_ridge, compared);
    report_under_premises("error_over_bound", largest_.over_bound, 1, safe_,
                          "the penalty is 0, or the rate is too large for their features");
    if (made_.has("error")) {
      report_under_premises("error_within_bounds", largest_within_bounds_,
                            made_.at("error").as_number(), within_bounds_,
                            "their features or weights pass the decoder's bounds");
    }
  }

 private:
  struct Gaps {
    double to_descent = 0;  // relative to the scale of the prompt's predictions
    double to_ridge = 0;    // absolute, like the bound
    double over_bound = 0;
    bool has_diverged = false;
    bool is_safe = false;
    bool is_within_bounds = false;
  };

  Gaps compare(const Prompt<double>& p, const double* ours) const {
    const std::vector<double> features = network_.along(p.x, p.length, p.dim);
    const std::vector<double> direct = descend_directly(plan_, features, p);
    const RidgeSolution ridge = solve_ridge(plan_, features, p);
    const double size = scale_of(direct);
    Gaps gaps;
    for (std::size_t i = 0; i < direct.size(); ++i) {
      keep_largest(gaps.to_descent, std::abs(ours[i] - direct[i]) / size);
      keep_largest(gaps.to_ridge, std::abs(ours[i] - ridge.predictions[i]));
    }
    const double contraction = plan_.contraction(p.examples);
    const double start = ridge.feature_norm * ridge.weight_norm;
    gaps.over_bound =
        gaps.to_ridge / (start * std::pow(1 - contraction, plan_.steps) + rounding_ * size);
    gaps.is_safe = contraction > 0 && plan_.is_safe(ridge.feature_norm, p.examples);
    // Past this, descent only amplifies its own rounding.
    gaps.has_diverged =
        !plan_.is_safe(ridge.feature_norm, p.examples) && !(size < 1e3 * (start + 1));
    gaps.is_within_bounds = ridge.feature_norm <= made_.at("feature-bound").as_number() &&
                            ridge.weight_norm <= made_.at("weight-bound").as_number();
    return gaps;
  }

  // One row for the prompts that meet the theorem's premises, and one for those that do not.
  void report_under_premises(const std::string& quantity, double value, double bound, Index covered,
                             const char* reason) {
    if (covered > 0)
      checking_.report_bound(quantity, value, bound,
                             Value::object({{"prompts", covered}}).fill(fields_));
    if (covered == prompts_) return;
    const std::string note = fmt::format("{} says nothing of these prompts: {}", quantity, reason);
    checking_.report("prompts_outside_premises", static_cast<double>(prompts_ - covered),
                     Verdict::inconclusive,
                     Value::object({{"prompts", prompts_}, {"note", note}}).fill(fields_));
  }

  Checking& checking_;
  std::unique_ptr<Predictor> model_;
  double rounding_;
  Value made_;
  Value fields_;
  DescentPlan plan_;
  FeatureMap network_;
  Gaps largest_;
  double largest_within_bounds_ = 0;
  Index prompts_ = 0;
  Index diverged_ = 0;
  Index safe_ = 0;
  Index within_bounds_ = 0;
};

class DecoderClaim : public Claim {
  void declare(Options& options) override { pairing_.declare(options); }

  void check(Checking& checking) const override {
    checking.measure(pairing_, measure_each_model([&](const Model& model, const Prompts& first) {
                       return std::make_unique<DecoderCheck>(checking, model, first);
                     }));
  }

  PairingOptions pairing_;
};

}  // namespace

std::unique_ptr<Claim> make_decoder_claim() { return std::make_unique<DecoderClaim>(); }

}  // namespace iclab

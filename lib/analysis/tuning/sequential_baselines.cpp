#include "analysis/tuning/sequential_baselines.h"

#include <array>
#include <cmath>
#include <map>

#include "analysis/latents.h"
#include "baselines/linear/sequential_ridge.h"
#include "core/error.h"

namespace iclab {

std::span<const SequentialBaseline::Entry> SequentialBaseline::table() {
  static constexpr auto kTable = std::to_array<Entry>({
      {"feature-ridge", "(F'F + penalty I)^-1 F'y on the prompts' `features`", Kind::feature_ridge},
      {"feature-ols", "least squares of minimum norm on them", Kind::feature_ols},
      {"raw-ridge", "the same ridge on x, with an intercept", Kind::raw_ridge},
  });
  return kTable;
}

void SequentialBaseline::declare(Options& options) {
  if (kind_ != Kind::feature_ols)
    options.add("penalty", penalty_, {0, 1e100}, "on the summed loss");
  if (kind_ != Kind::raw_ridge)
    options.add("network", network_, kSizeOrZero, "this member of a mixture; unset, the true one");
}

Tensor SequentialBaseline::inputs_of(const Prompts& block) const {
  const std::string name = kind_ == Kind::raw_ridge ? "x" : network_ ? "all_features" : "features";
  return at_place(block.record().origin, [&] {
    if (!block.is_per_position(name)) throw UsageError("'{}' is not listed in per_position", name);
    return latent_values(block, {name, network_});
  });
}

Predictions SequentialBaseline::predict_with(double penalty, const Prompts& block,
                                             Coverage coverage, ThreadPool& pool) const {
  const Tensor inputs = inputs_of(block);
  const Index size = inputs.shape()[2];
  const PromptViews<double> prompts(block);
  Predictions predictions(block, coverage, block.label_dim(), false);
  pool.run(prompts.size(), [&](Index i, Index /*thread*/) {
    const Prompt<double>& p = prompts[i];
    // The intercept is a constant input, so large that its penalty is below 1e-10.
    std::vector<double> f(size + (kind_ == Kind::raw_ridge ? 1 : 0),
                          1e5 * std::sqrt(penalty + 1e-10));
    std::vector<double> unused(p.label_dim);
    SequentialRidge ridge(std::ssize(f), p.label_dim, penalty);
    for (Index t = 0; t < p.length; ++t) {
      std::copy_n(&inputs.values<double>()[(i * p.length + t) * size], size, f.begin());
      ridge.predict(f.data(), t < predictions.first ? unused.data() : predictions.at(i, t));
      if (t < p.examples) ridge.add_last(p.y + t * p.label_dim);
    }
  });
  return predictions;
}

double SequentialBaseline::tuning_error(double penalty, ThreadPool& pool) const {
  double sum = 0;
  for (const Prompts& block : tuning_) {
    const Predictions predictions = predict_with(penalty, block, Coverage::all, pool);
    const PromptViews<double> prompts(block);
    const double* predicted = predictions.values.data();
    for (const Prompt<double>& p : prompts.all()) {
      const double* labels = p.y_clean != nullptr ? p.y_clean : p.y;
      for (Index j = 0; j < p.length * p.label_dim; ++j)
        sum += p.weight_at(j / p.label_dim) * std::pow(*predicted++ - labels[j], 2);
    }
  }
  return std::isfinite(sum) ? sum : HUGE_VAL;
}

// Over powers of 2, from the mean square of an input, in strides that shrink.
void SequentialBaseline::tune(ThreadPool& pool) {
  const Tensor inputs = inputs_of(tuning_.at(0));
  double square = 0;
  for (const double value : inputs.values<double>()) square += value * value;
  const int start =
      std::ilogb(std::clamp(square / static_cast<double>(inputs.size()), 1e-60, 1e60));
  std::map<int, double> errors;
  const auto error_at = [&](int exponent) {
    if (std::abs(exponent - start) > 32) return HUGE_VAL;
    if (!errors.contains(exponent)) errors[exponent] = tuning_error(std::ldexp(1, exponent), pool);
    return errors[exponent];
  };
  int best = start;
  for (const int stride : {4, -4, 2, -2, 1, -1}) {
    while (error_at(best + stride) < (1 - 1e-4) * error_at(best)) best += stride;
  }
  penalty_ = std::ldexp(1, best);
  is_tuned_ = true;
  tuning_.clear();
}

Predictions SequentialBaseline::predict(const Prompts& block, Coverage coverage, ThreadPool& pool) {
  if (needs_tuning()) tune(pool);
  return predict_with(penalty_.value_or(0), block, coverage, pool);
}

Value SequentialBaseline::settings_for(Index /*examples*/) const {
  Value settings = Value::object();
  if (penalty_) settings.set("penalty", *penalty_);
  if (network_) settings.set("network", *network_);
  if (is_tuned_) settings.set("tuned", true).set("tuned_settings", "penalty");
  return settings;
}

}  // namespace iclab

#include "analysis/tuning/tuning.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "baselines/baselines.h"
#include "core/text.h"

namespace iclab {
namespace {

Index exponent_of(double value, const Knob& knob) {
  return std::lround(std::log(value) / std::log(knob.ratio));
}

// Through base 2, so that whole powers of two come out exact.
double value_at(Index exponent, const Knob& knob) {
  return std::exp2(static_cast<double>(exponent) / std::round(1 / std::log2(knob.ratio)));
}

DataScale scale_of(const std::vector<Prompt<double>>& prompts) {
  const auto mean_square = [&](const double* Prompt<double>::*array, Index Prompt<double>::*width) {
    double sum = 0;
    double count = 0;
    for (const auto& prompt : prompts) {
      const Index size = prompt.length * prompt.*width;
      sum = std::inner_product(prompt.*array, prompt.*array + size, prompt.*array, sum);
      count += static_cast<double>(size);
    }
    return sum > 0 ? std::clamp(sum / count, 1e-60, 1e60) : 1.0;
  };
  using View = Prompt<double>;
  return {mean_square(&View::x, &View::dim), mean_square(&View::y, &View::label_dim)};
}

}  // namespace

TunedBaseline::TunedBaseline(std::string name, Value settings)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      as_given_(make_estimator(name_, settings_)),
      knobs_(as_given_->knobs({})) {}

bool TunedBaseline::needs_tuning() const { return !knobs_.empty(); }

void TunedBaseline::set_tuning_prompts(const std::vector<Prompts>& blocks) {
  if (!needs_tuning()) return;
  for (const auto& block : blocks) {
    const auto views = storage_.emplace_back(block).all();
    prompts_.insert(prompts_.end(), views.begin(), views.end());
  }
  knobs_ = as_given_->knobs(scale_of(prompts_));
}

void TunedBaseline::keep_stable_on(const std::vector<Prompts>& blocks) {
  if (std::ranges::count(knobs_, "rate", &Knob::name) == 0) return;
  for (const auto& block : blocks) {
    const auto views = storage_.emplace_back(block).all();
    guarded_.insert(guarded_.end(), views.begin(), views.end());
  }
}

// Whether it fits some prompt's own examples a hundred times worse than 0 does.
bool TunedBaseline::blows_up(const Estimator& estimator, Index examples, ThreadPool& pool) const {
  std::atomic<bool> found = false;
  pool.run(std::ssize(guarded_), [&](Index i, Index /*thread*/) {
    const Prompt<double>& prompt = guarded_[i];
    if (prompt.examples < examples) return;
    ExampleWalk walk(prompt);
    std::vector<double> fitted(examples);
    double excess = 0;
    for (Index output = 0; output < prompt.label_dim; ++output) {
      const Examples& seen = walk.after(examples, output);
      estimator.predict(seen, seen.x, fitted);
      for (Index j = 0; j < examples; ++j)
        excess += std::pow(fitted[j] - seen.y[j], 2) - 100 * seen.y[j] * seen.y[j];
    }
    if (!(excess <= 0)) found = true;
  });
  return found;
}

std::unique_ptr<Estimator> TunedBaseline::estimator_at(const Exponents& exponents) const {
  Value settings = settings_;
  for (std::size_t k = 0; k < knobs_.size(); ++k)
    settings.set(knobs_[k].name, value_at(exponents[k], knobs_[k]));
  return make_estimator(name_, settings);
}

// A tuning prompt with fewer examples counts only if none has enough.
double TunedBaseline::risk(const Estimator& estimator, Index examples, ThreadPool& pool) const {
  const Index seen =
      std::min(examples, std::ranges::max(prompts_, {}, &Prompt<double>::examples).examples);
  std::vector<double> errors(prompts_.size());
  pool.run(std::ssize(prompts_), [&](Index i, Index /*thread*/) {
    const Prompt<double>& prompt = prompts_[i];
    if (prompt.examples < seen) return;
    const Index count = seen == prompt.examples ? prompt.length - seen : 1;
    std::vector<double> predictions(count * prompt.label_dim);
    ExampleWalk(prompt).predict(estimator, seen, count, predictions.data());
    const double* labels =
        (prompt.y_clean != nullptr ? prompt.y_clean : prompt.y) + seen * prompt.label_dim;
    for (Index j = 0; j < std::ssize(predictions); ++j) {
      errors[i] +=
          prompt.weight_at(seen + j / prompt.label_dim) * std::pow(predictions[j] - labels[j], 2);
    }
  });
  const double sum = std::accumulate(errors.begin(), errors.end(), 0.0);
  return std::isfinite(sum) ? sum : HUGE_VAL;
}

// Moves one knob at a time, by one or two notches, while that helps. Equal risks mean a plateau
// (all weights zero, or divergence), and the way off it is down.
TunedBaseline::Exponents TunedBaseline::climb(Exponents from, const Exponents& highest,
                                              Index examples, ThreadPool& pool) const {
  constexpr double kLeastGain = 1e-4;
  std::map<Exponents, double> risks;
  const auto risk_at = [&](const Exponents& exponents) {
    const auto [entry, is_new] = risks.try_emplace(exponents);
    if (is_new) entry->second = risk(*estimator_at(exponents), examples, pool);
    return entry->second;
  };
  const auto try_move = [&](std::size_t k, Index notches) {
    Exponents to = from;
    to[k] += notches;
    if (to[k] < exponent_of(knobs_[k].low, knobs_[k]) || to[k] > highest[k]) return false;
    const bool helps = risk_at(to) < (1 - kLeastGain) * risk_at(from) ||
                       (notches < 0 && risk_at(to) == risk_at(from));
    if (helps) from = to;
    return helps;
  };
  for (bool moved = true; std::exchange(moved, false);) {
    for (std::size_t k = 0; k < knobs_.size(); ++k) {
      while (try_move(k, -1) || try_move(k, 1) || try_move(k, -2) || try_move(k, 2)) moved = true;
    }
  }
  return from;
}

const Estimator& TunedBaseline::estimator_for(Index examples, ThreadPool& pool) {
  if (!needs_tuning() || examples == 0) return *as_given_;
  const auto nearest = tuned_.lower_bound(examples);
  if (nearest != tuned_.end() && nearest->first == examples) return *nearest->second.estimator;
  Exponents start;
  Exponents highest;
  for (const Knob& knob : knobs_) {
    start.push_back(exponent_of(knob.start, knob));
    highest.push_back(exponent_of(knob.high, knob));
  }
  Exponents best =
      climb(nearest != tuned_.end() ? nearest->second.exponents : start, highest, examples, pool);
  const std::size_t rate = std::ranges::find(knobs_, "rate", &Knob::name) - knobs_.begin();
  while (!guarded_.empty() && best[rate] > exponent_of(knobs_[rate].low, knobs_[rate]) &&
         blows_up(*estimator_at(best), examples, pool)) {
    highest[rate] = --best[rate];
    best = climb(best, highest, examples, pool);
  }
  return *(tuned_[examples] = {best, estimator_at(best)}).estimator;
}

Predictions TunedBaseline::predict(const Prompts& block, Coverage coverage, ThreadPool& pool) {
  return predict_by_estimator(block, coverage, pool, [&](Index examples) -> const Estimator& {
    return estimator_for(examples, pool);
  });
}

Value TunedBaseline::settings_for(Index examples) const {
  const auto found = tuned_.find(examples);
  if (found == tuned_.end()) return Options::of(*as_given_).values();
  return Options::of(*found->second.estimator)
      .values()
      .set("tuned", true)
      .set("tuned_settings", join(names_in(knobs_), ","));
}

}  // namespace iclab

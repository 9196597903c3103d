#include "analysis/probe/probe_targets.h"

#include <algorithm>

#include "analysis/latents.h"
#include "core/error.h"
#include "core/text.h"
#include "core/warn_once.h"

namespace iclab {
namespace {

bool is_statistic(const Prompts& block, const std::string& name) {
  return (name == "rhat" || name == "rhat-x") && block.find(name) == nullptr &&
         !block.has_tokens() && block.label_dim() == 1;
}

// rhat = the mean of y x over the examples, and rhat-x = rhat o x at each point.
Tensor statistic(const Prompts& block, bool times_x) {
  const PromptViews<double> prompts(block);
  const Index positions = times_x ? block.positions() : 1;
  Tensor result = Tensor::zeros(DType::f64, {block.count(), positions, block.dim()});
  double* next = result.values<double>().data();
  for (const auto& prompt : prompts.all()) {
    const auto r = prompt.examples > 0 ? ExampleWalk(prompt).after(prompt.examples).correlation
                                       : std::vector<double>(prompt.dim);
    for (Index i = 0; i < positions * prompt.dim; ++i)
      *next++ = r[i % prompt.dim] * (times_x ? prompt.x[i] : 1);
  }
  return result;
}

Latent latent_named(const Prompts& block, const std::string& name) {
  return block.find(name) != nullptr ? Latent{name} : Latent::parse(name);
}

bool is_answer(const Prompts& block, const std::string& array) {
  return block.has_tokens() &&
         (array == "y_clean" || array == (block.find("targets") != nullptr ? "targets" : "label"));
}

// Answers [B, positions or 1, 1], with NaN for each that comes from a point that is not scored.
// A -1 stays where it is a gap already, so that signs can be noticed.
Tensor scored_answers(const Prompts& block, const ProbeTargets::Target& target,
                      const Tensor& answers) {
  const PromptViews<double> prompts(block);
  const Index lag = latent_named(block, target.name).lag;
  const Index positions = answers.shape()[1];
  Tensor scored(DType::f64, answers.shape());
  for (Index i = 0; i < answers.size(); ++i) {
    const auto& prompt = prompts[i / positions];
    const Index source = positions > 1 ? i % positions - lag : prompt.length - 1;
    const double answer = answers.values<double>()[i];
    const bool stays = target.is_gap(answer) || (source >= 0 && prompt.weight[source] != 0);
    scored.values<double>()[i] = stays ? answer : NAN;
  }
  return scored;
}

Tensor array_values(const Prompts& block, const std::string& name) {
  if (is_statistic(block, name)) return statistic(block, name == "rhat-x");
  const Latent latent = latent_named(block, name);
  require_not_text(block, latent.name);
  if (block.find(latent.name) == nullptr) {
    auto valid = tensor_names(block.record().tensors);
    if (is_statistic(block, "rhat")) valid.insert(valid.end(), {"rhat", "rhat-x"});
    fail_unknown("target", latent.name, valid);
  }
  return at_place(block.record().origin, [&] { return latent_values(block, latent); });
}

}  // namespace

ProbeTargets::ProbeTargets(const std::vector<std::string>& names, std::optional<TargetType> type,
                           const BaselineOptions& baselines, const PairingOptions& pairing,
                           const Prompts& first, const Model& model)
    : baselines_(baselines, pairing, first, &model) {
  if (baselines_.needs_input_for_tuning()) {
    throw UsageError(
        "on prompts of your own, a baseline to probe for needs its settings, as in "
        "ridge:lambda=0.1");
  }
  for (const auto& name : names) {
    const bool is_scalar = array_values(first, name).shape()[2] == 1;
    const std::string array = latent_named(first, name).name;
    const bool is_integer = first.find(array) != nullptr && !is_floating(first.at(array).dtype()) &&
                            array != "x" && array != "y" && array != "y_clean";
    const std::string advice = per_position_advice(first, array);
    if (type == TargetType::classes && !is_scalar) {
      throw UsageError("'{}' has several numbers at a point, so it cannot be a class{}", name,
                       advice);
    }
    if (!advice.empty())
      warn_once(fmt::format("'{}' is probed as one vector for the whole prompt{}", array, advice));
    const TargetType chosen =
        type.value_or(is_scalar && is_integer ? TargetType::classes : TargetType::numbers);
    targets_.push_back({.name = name,
                        .type = chosen,
                        .skips_minus_one = chosen == TargetType::classes ||
                                           (first.has_tokens() && array == "targets"),
                        .is_answer = is_answer(first, array)});
  }
  for (std::size_t i = 0; i < baselines.baselines.size(); ++i) {
    if (first.has_tokens())
      throw UsageError(
          "--baseline needs vector prompts here; on tokens, probe for --target targets");
    targets_.push_back(
        {baselines.baselines[i], TargetType::numbers, baselines_.entries()[i].predictor.get()});
  }
}

std::vector<TargetValues> ProbeTargets::values(const Prompts& block, ThreadPool& pool) const {
  std::vector<TargetValues> all;
  for (const Target& target : targets_) {
    if (target.baseline == nullptr) {
      const Tensor values = array_values(block, target.name);
      all.push_back({target.is_answer ? scored_answers(block, target, values) : values});
    } else {
      const Predictions predictions = target.baseline->predict(block, Coverage::all, pool);
      all.push_back({Tensor::of({block.count(), block.positions(), predictions.outputs},
                                predictions.values)});
    }
  }
  return all;
}

}  // namespace iclab

#include "analysis/probe_targets.h"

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

// A weight of 0 leaves a token's target unscored, as -1 does.
Prompts with_unscored_targets_marked(const Prompts& block) {
  if (!block.has_tokens() || block.find("targets") == nullptr || block.find("weight") == nullptr)
    return block;
  const Tensor targets = block.at("targets").converted(DType::f64);
  const Tensor weight = block.at("weight").converted(DType::f64);
  const Tensor marked(DType::f64, targets.shape());
  std::ranges::transform(targets.values<double>(), weight.values<double>(),
                         marked.values<double>().begin(),
                         [](double target, double w) { return w == 0 ? -1 : target; });
  Record record = block.record();
  record.tensors["targets"] = marked;
  return Prompts(std::move(record));
}

Tensor array_values(const Prompts& block, const std::string& name) {
  if (is_statistic(block, name)) return statistic(block, name == "rhat-x");
  const Latent latent = block.find(name) != nullptr ? Latent{name} : Latent::parse(name);
  require_not_text(block, latent.name);
  if (block.find(latent.name) == nullptr) {
    auto valid = tensor_names(block.record().tensors);
    if (is_statistic(block, "rhat")) valid.insert(valid.end(), {"rhat", "rhat-x"});
    fail_unknown("target", latent.name, valid);
  }
  return at_place(block.record().origin, [&] {
    return latent_values(latent.name == "targets" ? with_unscored_targets_marked(block) : block,
                         latent);
  });
}

}  // namespace

ProbeTargets::ProbeTargets(const std::vector<std::string>& names, std::optional<TargetType> type,
                           const BaselineOptions& baselines, const PairingOptions& pairing,
                           const Prompts& first)
    : baselines_(baselines, pairing, first) {
  if (baselines_.needs_input_for_tuning()) {
    throw UsageError(
        "on prompts of your own, a baseline to probe for needs its settings, as in "
        "ridge:lambda=0.1");
  }
  for (const auto& name : names) {
    const bool is_scalar = array_values(first, name).shape()[2] == 1;
    const std::string array = first.find(name) != nullptr ? name : Latent::parse(name).name;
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
    targets_.push_back(
        {.name = name,
         .type = chosen,
         .has_gaps = chosen == TargetType::classes || (first.has_tokens() && array == "targets")});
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
      all.push_back({array_values(block, target.name)});
    } else {
      const Predictions predictions = target.baseline->predict(block, Coverage::all, pool);
      all.push_back({Tensor::of({block.count(), block.positions(), predictions.outputs},
                                predictions.values)});
    }
  }
  return all;
}

}  // namespace iclab

#include "analysis/tuning/baseline_settings.h"

#include <algorithm>

#include "analysis/tuning/sequential_baselines.h"
#include "baselines/baselines.h"
#include "baselines/token_counts.h"
#include "core/text.h"

namespace iclab {
namespace {

std::vector<BaselineSetting> declared_settings() {
  std::vector<BaselineSetting> settings;
  const auto add = [&](std::string_view method, const Options& options,
                       const std::vector<std::string>& tunable) {
    for (const Option& option : options.list()) {
      auto found = std::ranges::find(settings, option.name, &BaselineSetting::name);
      if (found == settings.end()) found = settings.insert(found, {option.name});
      found->methods.emplace_back(method);
      found->is_tunable = found->is_tunable || std::ranges::count(tunable, option.name) > 0;
    }
  };
  for (const auto& entry : baseline_table()) {
    const auto estimator = entry.make();
    add(entry.name, Options::of(*estimator), names_in(estimator->knobs({})));
  }
  for (const auto& entry : SequentialBaseline::table())
    add(entry.name, Options::of(*entry.make()), {"penalty"});
  for (const auto& entry : TokenCounts::table()) add(entry.name, Options::of(*entry.make()), {});
  BayesOptions bayes;
  add("bayes", Options::of(bayes), {});
  return settings;
}

}  // namespace

std::span<const BaselineSetting> baseline_settings() {
  static const std::vector<BaselineSetting> settings = declared_settings();
  return settings;
}

bool is_tunable_setting(std::string_view name) {
  return std::ranges::any_of(baseline_settings(), [&](const BaselineSetting& setting) {
    return setting.is_tunable && setting.name == name;
  });
}

bool is_setting_of(std::string_view method, std::string_view name) {
  return std::ranges::any_of(baseline_settings(), [&](const BaselineSetting& setting) {
    return setting.name == name && std::ranges::count(setting.methods, method) > 0;
  });
}

bool was_tuned(std::string_view setting, const Value& tuned, const Value& tuned_settings) {
  if (tuned != true || !is_tunable_setting(setting)) return false;
  return tuned_settings.is_null() ||
         std::ranges::count(split(tuned_settings.text(), ','), setting) > 0;
}

}  // namespace iclab

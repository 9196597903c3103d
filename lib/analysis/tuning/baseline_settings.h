#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/value.h"

// The settings that baselines declare, which become fields of their rows.
#include "core/options.h"

namespace iclab {

enum class BayesOf { prompts, trained };
inline std::vector<std::string> names_of(BayesOf /*unused*/) { return {"prompts", "trained"}; }

struct BayesOptions {
  void declare(Options& options) {
    options.add("of", of, "the rule of the prompts' task, or of the model's training task");
  }
  BayesOf of = BayesOf::prompts;
};

struct BaselineSetting {
  std::string name;
  std::vector<std::string> methods{};  // the baselines that have it
  bool is_tunable = false;  // by any of them. In a row that says `tuned`, it may be a result
};

std::span<const BaselineSetting> baseline_settings();
bool is_tunable_setting(std::string_view name);
bool is_setting_of(std::string_view method, std::string_view name);

// Whether a row with these two fields has that setting as a result of tuning. A row that says only
// `tuned` may have tuned any that is tunable.
bool was_tuned(std::string_view setting, const Value& tuned, const Value& tuned_settings);

}  // namespace iclab

#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The settings that baselines declare, which become fields of their rows.
namespace iclab {

struct BaselineSetting {
  std::string name;
  std::vector<std::string> methods{};  // the baselines that have it
  bool is_tunable = false;  // by any of them. In a row that says `tuned`, it may be a result
};

std::span<const BaselineSetting> baseline_settings();
bool is_tunable_setting(std::string_view name);

}  // namespace iclab

#include "tokenizer/field_rules.h"

#include <algorithm>

#include "core/error.h"

namespace iclab {
namespace {

bool is_off(const Value& value) {
  return value.is_null() || value == Value(false) || value == Value("") ||
         value == Value(Value::Array()) || value == Value::object();
}

bool is_among(const std::string& key, const Names& globs) {
  return std::ranges::any_of(globs, [&](const auto& glob) { return matches_glob(glob, key); });
}

}  // namespace

FieldRules FieldRules::operator+(const FieldRules& more) const {
  FieldRules all = *this;
  std::ranges::copy(more.honoured, std::back_inserter(all.honoured));
  std::ranges::copy(more.harmless, std::back_inserter(all.harmless));
  std::ranges::copy(more.usual, std::back_inserter(all.usual));
  return all;
}

void FieldRules::check(const Value& object) const {
  for (const auto& [key, values] : usual) {
    const Value& value = object.get(key);
    if (value.is_null() || std::ranges::count(values, value) > 0) continue;
    Names supported;
    for (const Value& other : values) supported.push_back(excerpt(other.text()));
    throw UsageError("{} is {}, and only {} is supported", key, excerpt(value.text()),
                     join(supported, " or "));
  }
  for (const auto& [key, value] : object.as_object()) {
    const bool has_rule = is_among(key, honoured) || is_among(key, harmless) ||
                          std::ranges::count(usual, key, &decltype(usual)::value_type::first) > 0;
    if (has_rule || is_off(value)) continue;
    throw UsageError("the field {} is {}, which is not supported and may change results",
                     excerpt(key), excerpt(value.text()));
  }
}

}  // namespace iclab

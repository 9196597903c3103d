#pragma once

#include <optional>
#include <unordered_map>

#include "core/text.h"
#include "core/value.h"

namespace iclab {

// Finds one file's name for a column, category or class among those of another. An exact match
// wins. Otherwise it is the only one that differs in case, in its gaps, or as 1.0 does from 1.
class NameIndex {
 public:
  explicit NameIndex(const Names& names);
  std::optional<Index> find(const std::string& name) const;
  // Those of `names` that are not found.
  Names lacks(const Names& names) const;

 private:
  std::unordered_map<std::string, Index> exact_;
  std::unordered_map<std::string, std::optional<Index>> loose_;  // unset where several are alike
};

// From an array of strings, or from null for none.
Names names_from(const Value& stored);

}  // namespace iclab

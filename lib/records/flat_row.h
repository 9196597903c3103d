#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "core/value.h"

namespace iclab {

// {"model":{"width":64}} becomes {"model.width":64}, and back.
Value flattened(const Value& row);
Value unflattened(const Value& flat);

// Names in the order of their first appearance. A row may have a million, so they are hashed.
class Columns {
 public:
  // A new name goes last.
  std::size_t place_of(const std::string& name);
  void add_names_of(const Value& flat);
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::unordered_map<std::string, std::size_t> places_;
};

}  // namespace iclab

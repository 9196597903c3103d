#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/value.h"

namespace iclab::plot {

// The conditions of --where. Different keys must all match, each with any of its values.
class Filter {
 public:
  explicit Filter(const std::vector<std::string>& conditions);

  bool accepts(const Value& flat_row);
  // Throws if a key was in no row, or if no row was accepted; the message lists what there is.
  void require_match() const;

 private:
  struct Condition {
    std::vector<Value> wanted;
    std::set<std::string> seen;  // the first few values
    bool has_matched = false;
  };

  std::map<std::string, Condition> conditions_;
  std::set<std::string> columns_;
  bool has_accepted_ = false;
};

}  // namespace iclab::plot

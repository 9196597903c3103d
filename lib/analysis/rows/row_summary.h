#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/rows/mean_of_runs.h"
#include "io/records/record.h"

namespace iclab {

// `value`, or for rows of those kinds `loss` or `prediction`.
std::string averaged_field(const Value& row);
// The values of the columns that are never averaged across.
Value::Array identity_of(const Value& flat_row);

// The mean of one field over groups of rows. Rows of different kinds, methods, given settings,
// metrics, claims or quantities are never averaged together, whatever the keys.
class RowSummary {
 public:
  // Keys are flattened names such as "model.width". An empty `field` means averaged_field.
  RowSummary(std::vector<std::string> keys, std::string field);

  void add(const Record& row);
  // One for each group, in order of appearance, with the fields on which its rows agree.
  std::vector<Value> rows() const;

 private:
  struct Group {
    Value shared;
    std::string field;
    MeanOfRuns mean{};
    Index failed = 0;
    std::map<std::string, Value::Array> settings_at{};  // of tuned rows, by task and examples
  };
  void note_tuning(const Value& row, Group& group);

  std::vector<std::string> keys_;
  std::string field_;
  std::set<std::string> columns_;
  std::map<std::string, std::size_t> group_numbers_;
  std::vector<Group> groups_;
  std::set<std::string> mixed_methods_;
};

}  // namespace iclab

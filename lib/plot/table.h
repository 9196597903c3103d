#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/value.h"

namespace iclab::plot {

using Row = std::size_t;
using Rows = std::vector<Row>;
using Columns = std::vector<std::string>;

// Flattened rows, by column. Each distinct value is stored once, since most fields repeat.
class Table {
 public:
  using Code = std::uint32_t;  // 0 is null; the others count distinct values as they appear

  void add(const Value& flat_row);
  // Makes one cell null.
  void clear(Row row, const std::string& column);
  Rows all_rows() const;
  const Columns& columns() const { return names_; }  // as they appear

  Code code(Row row, const std::string& column) const;
  const Value& at(Row row, const std::string& column) const;
  // Throws an error that lists the columns, unless this is one of them.
  void require(const std::string& column, std::string_view option) const;

  bool any_has(const Rows& rows, const std::string& column) const;
  // Whether the column is there, and holds only numbers.
  bool is_numeric(const Rows& rows, const std::string& column) const;
  // The rows that agree in all these columns. Numbers are in order, and others as they appear.
  std::vector<Rows> group(const Rows& rows, const Columns& columns) const;

 private:
  struct Column {
    std::vector<Value> values{Value()};
    std::unordered_map<std::string, Code> code_of_text;
    std::vector<Code> codes;  // by row; it ends at the last row that has the column
  };

  std::map<std::string, Column> columns_;
  Columns names_;
  std::size_t size_ = 0;
};

}  // namespace iclab::plot

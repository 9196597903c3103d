#pragma once

#include "tasks/tables/table_column.h"
#include "tasks/trained_data.h"

namespace iclab {

// Makes the key of a table's row from some of its columns. The key does not depend on their order,
// on how numbers and gaps are written, or on the options that say what the cells mean.
class RowKeyMaker {
 public:
  // `used` tells the decimal marks of the file.
  RowKeyMaker(Names columns, const Names& header, const std::vector<TableColumn>& used);

  RowKey key_of(const std::vector<std::string>& cells);

 private:
  struct Part {
    Index place;
    DecimalMark mark;
  };
  std::vector<Part> parts_;
  std::string content_;
};

}  // namespace iclab

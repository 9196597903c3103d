#include "io/csv/csv_writer.h"

#include <set>

#include "core/error.h"
#include "io/csv/csv_cells.h"
#include "io/files/input_file.h"
#include "io/files/text_encoding.h"
#include "io/records/flat_row.h"
#include "io/records/json.h"
#include "io/records/ndjson.h"
#include "io/records/prompts.h"

namespace iclab {
namespace {

// A vector becomes the columns name.0, name.1, ..
void set_columns(Value& row, const std::string& name, const Value& value) {
  if (!value.is_array()) {
    row.set(name, value);
    return;
  }
  Index i = 0;
  for (const auto& item : value.as_array()) set_columns(row, fmt::format("{}.{}", name, i++), item);
}

// Prompts::is_per_position searches the field `per_position`, so that is done here once for all.
std::set<std::string> per_position_arrays(const Prompts& block) {
  Record record = block.record();
  std::set<std::string> listed;
  if (const Value list = record.fields.take("per_position"); list.is_array()) {
    for (const Value& name : list.as_array()) listed.insert(name.text());
  }
  const Prompts unlisted(std::move(record));
  std::set<std::string> names;
  for (const auto& [name, tensor] : block.record().tensors) {
    const bool fits = tensor.rank() > 1 && tensor.shape()[1] == block.positions();
    if (unlisted.is_per_position(name) || (fits && listed.contains(name))) names.insert(name);
  }
  return names;
}

}  // namespace

void CsvWriter::add(const Record& record) {
  if (record.is_row()) {
    add_row(record.fields);
  } else if (record.kind() == "prompts") {
    add_prompts(record);
  } else {
    add_elements(record);
  }
}

void CsvWriter::add_row(const Value& row) {
  const Value flat = flattened(row);
  add_columns_of(flat, header_);
  const std::string text = to_json(flat);
  is_ascii_ = is_ascii_ && is_ascii(text);
  rows_.add(text);
}

void CsvWriter::add_prompts(const Record& record) {
  const Prompts block(record);
  const std::set<std::string> per_position = per_position_arrays(block);
  for (Index i = 0; i < block.count(); ++i, ++prompts_) {
    Value arrays = Value::object();
    for (const auto& [name, tensor] : record.tensors) {
      arrays.set(name, nested_arrays(tensor.slice(i, 1)).as_array().front());
    }
    for (Index t = 0; t < block.positions(); ++t) {
      Value row = Value::object({{"prompt", prompts_}, {"position", t}});
      if (!block.has_tokens()) row.set("query", t >= block.positions() - block.queries());
      for (const auto& [name, array] : arrays.as_object()) {
        set_columns(row, name, per_position.contains(name) ? array.as_array()[t] : array);
      }
      add_row(row);
    }
  }
}

void CsvWriter::add_elements(const Record& record) {
  for (const auto& [name, tensor] : record.tensors) {
    const Tensor elements = tensor.reshaped({tensor.size()});
    for (Index i = 0; i < tensor.size(); ++i) {
      const Value element = nested_arrays(elements.slice(i, 1)).as_array().front();
      Value row = Value::object({{"tensor", name}, {"value", element}});
      Index stride = tensor.size();
      for (Index axis = 0; axis < tensor.rank(); ++axis) {
        stride /= tensor.shape()[axis];
        row.set(fmt::format("axis{}", axis), i / stride % tensor.shape()[axis]);
      }
      add_row(row);
    }
  }
}

void CsvWriter::finish(OutputFile& output) {
  if (header_.empty()) return;
  // Without the mark, Excel takes UTF-8 for the system's old code page.
  if (!is_ascii_) output.write(kByteOrderMark);
  const auto write_row = [&](const Value& row) {
    std::vector<std::string> cells;
    for (const auto& column : header_) cells.push_back(spreadsheet_cell(row.get(column.first)));
    output.write(csv_line(cells));
  };
  write_row(header_);
  rows_.replay([&](std::string_view text) { write_row(parse_json(text)); });
}

}  // namespace iclab

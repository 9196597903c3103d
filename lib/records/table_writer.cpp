#include "records/table_writer.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/options.h"
#include "core/text.h"
#include "records/flat_row.h"

namespace iclab {
namespace {

constexpr std::size_t kRowsPerFlush = 4096;
constexpr std::size_t kLineWidth = 100;

std::string cell_text(const Value& value) {
  if (!value.is_number() || value.is_integer()) return one_line(value.text());
  const double number = value.as_number();
  return std::abs(number) >= 1e4 && std::abs(number) < 1e9 ? fmt::format("{:.0f}", number)
                                                           : fmt::format("{:.4g}", number);
}

// "label: key=value ..", folded.
std::string labelled_line(const std::string& label, const Value& value) {
  if (!value.is_object()) return fmt::format("{}: {}\n", one_line(label), cell_text(value));
  std::string text = one_line(label) + ":";
  std::size_t line_start = 0;
  const Value flat = flattened(value);
  for (const auto& [key, item] : flat.as_object()) {
    const std::string word = one_line(key) + "=" + cell_text(item);
    if (text.size() - line_start + word.size() >= kLineWidth) {
      line_start = text.size() + 1;
      text += "\n ";
    }
    text += " " + word;
  }
  return text + "\n";
}

std::string tensor_line(const std::string& name, const Tensor& tensor, std::size_t name_width) {
  std::string line = fmt::format("  {:<{}}  {:<4} {:<14}", one_line(name), name_width,
                                 name_of(tensor.dtype()), shape_text(tensor.shape()));
  if (tensor.size() == 0) return line + "\n";
  const Tensor numbers = tensor.converted(DType::f64);
  const auto values = numbers.values<double>();
  const auto count = static_cast<double>(values.size());
  double mean = 0;
  double variance = 0;
  for (const double value : values) mean += value / count;
  for (const double value : values) variance += (value - mean) * (value - mean) / count;
  const auto [least, most] = std::ranges::minmax(values);
  return line + fmt::format(" mean {:<10.3g} sd {:<9.3g} {:.3g}..{:.3g}\n", mean,
                            std::sqrt(variance), least, most);
}

std::string summary(const Record& record) {
  Value scalars = Value::object();
  std::string nested;
  for (const auto& [key, value] : record.fields.as_object()) {
    if (key == "kind" || key == "architecture" || key == "history") continue;  // see --describe
    if (!value.is_object()) {
      scalars.set(key, value);
    } else if (!value.as_object().empty()) {
      nested += labelled_line(key, value);
    }
  }
  std::string text = labelled_line(std::string(record.kind()), scalars) + nested;
  std::size_t name_width = 0;
  for (const auto& entry : record.tensors) name_width = std::max(name_width, entry.first.size());
  for (const auto& [name, tensor] : record.tensors) text += tensor_line(name, tensor, name_width);
  return text;
}

// The value of a task's or model's column if all the rows that have the owner agree, else null.
Value shared_value(const std::vector<Value>& rows, const std::string& column) {
  const std::string owner = column.substr(0, column.find('.') + 1);
  if (owner != "task." && owner != "model.") return {};
  const Value* shared = nullptr;
  for (const auto& row : rows) {
    const auto is_owned = [&](const auto& member) { return member.first.starts_with(owner); };
    if (std::ranges::none_of(row.as_object(), is_owned)) continue;
    if (shared != nullptr && *shared != row.get(column)) return {};
    shared = &row.get(column);
  }
  return *shared;
}

}  // namespace

void TableWriter::add(const Record& record, OutputFile& output) {
  if (!pending_.empty() && (!record.is_row() || pending_.size() == kRowsPerFlush ||
                            pending_.front().get("kind") != record.fields.get("kind"))) {
    flush(output);
  }
  if (record.is_row()) {
    pending_.push_back(flattened(record.fields));
    return;
  }
  if (std::exchange(wrote_something_, true)) output.write("\n");
  output.write(summary(record));
  columns_.clear();
}

void TableWriter::flush(OutputFile& output) {
  if (pending_.empty()) return;
  Columns all_columns;
  for (const auto& row : pending_) all_columns.add_names_of(row);
  Value caption = Value::object();
  std::vector<std::string> columns;
  for (const auto& column : all_columns.names()) {
    if (Value shared = shared_value(pending_, column); !shared.is_null()) {
      caption.set(column, std::move(shared));
    } else if (column != "kind") {
      columns.push_back(column);
    }
  }
  const bool goes_on = caption == captioned_ && std::ranges::all_of(columns, [&](const auto& name) {
                         return std::ranges::count(columns_, name) > 0;
                       });
  if (!goes_on) {
    columns_ = columns;
    captioned_ = caption;
    widths_.assign(columns_.size(), 0);
    if (std::exchange(wrote_something_, true)) output.write("\n");
    const Value owners = unflattened(caption);
    for (const auto& [owner, fields] : owners.as_object())
      output.write(labelled_line(owner, fields));
    Value header = Value::object();
    for (const auto& column : columns_) header.set(column, column);
    pending_.insert(pending_.begin(), header);
  }
  std::vector<bool> is_numeric(columns_.size());
  for (std::size_t c = 0; c < columns_.size(); ++c) {
    for (const auto& row : pending_) {
      widths_[c] = std::max(widths_[c], cell_text(row.get(columns_[c])).size());
      if (row.get(columns_[c]).is_number()) is_numeric[c] = true;
    }
  }
  for (const auto& row : pending_) {
    std::string line;
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      const std::string cell = cell_text(row.get(columns_[c]));
      line += is_numeric[c] ? fmt::format("{:>{}}  ", cell, widths_[c])
                            : fmt::format("{:<{}}  ", cell, widths_[c]);
    }
    output.write(line.substr(0, line.find_last_not_of(' ') + 1) + "\n");
  }
  pending_.clear();
}

}  // namespace iclab

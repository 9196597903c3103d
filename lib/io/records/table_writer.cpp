#include "io/records/table_writer.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/options.h"
#include "core/text.h"
#include "io/records/flat_row.h"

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

// The columns of the task or the model on which all the rows that have that owner agree.
Value shared_columns(const std::vector<Value>& rows) {
  Value::Object shared;
  for (const std::string_view owner : {"task.", "model."}) {
    const auto is_owned = [&](const Value::Member& cell) { return cell.first.starts_with(owner); };
    bool is_first = true;
    for (const Value& row : rows) {
      if (std::ranges::none_of(row.as_object(), is_owned)) continue;
      if (std::exchange(is_first, false)) {
        for (const auto& cell : row.as_object()) {
          if (is_owned(cell)) shared[cell.first] = cell.second;
        }
      }
      shared.erase_if([&](const Value::Member& cell) {
        return is_owned(cell) && cell.second != row.get(cell.first);
      });
    }
  }
  return shared;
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
  header_ = {};
}

void TableWriter::flush(OutputFile& output) {
  if (pending_.empty()) return;
  Value::Object header;
  for (const auto& row : pending_) add_columns_of(row, header);
  const Value shared = shared_columns(pending_);
  Value caption = Value::object();
  for (const auto& column : header) {
    if (shared.has(column.first)) caption.set(column.first, shared.get(column.first));
  }
  header.erase_if(
      [&](const auto& column) { return column.first == "kind" || caption.has(column.first); });

  const auto is_shown = [&](const auto& column) { return header_.find(column.first) != nullptr; };
  if (caption != captioned_ || !std::ranges::all_of(header, is_shown))
    begin_table(std::move(header), std::move(caption), output);
  write_pending(output);
}

void TableWriter::begin_table(Value::Object header, Value caption, OutputFile& output) {
  header_ = std::move(header);
  captioned_ = std::move(caption);
  widths_.assign(header_.size(), 0);
  if (std::exchange(wrote_something_, true)) output.write("\n");
  const Value owners = unflattened(captioned_);
  for (const auto& [owner, fields] : owners.as_object()) output.write(labelled_line(owner, fields));
  pending_.insert(pending_.begin(), header_);
}

void TableWriter::write_pending(OutputFile& output) {
  const auto cell = [&](const Value& row, std::size_t c) -> const Value& {
    return row.get(header_.begin()[c].first);
  };
  std::vector<bool> is_numeric(widths_.size());
  for (const auto& row : pending_) {
    for (std::size_t c = 0; c < widths_.size(); ++c) {
      widths_[c] = std::max(widths_[c], cell_text(cell(row, c)).size());
      if (cell(row, c).is_number()) is_numeric[c] = true;
    }
  }
  for (const auto& row : pending_) {
    std::string line;
    for (std::size_t c = 0; c < widths_.size(); ++c) {
      const std::string text = cell_text(cell(row, c));
      line += is_numeric[c] ? fmt::format("{:>{}}  ", text, widths_[c])
                            : fmt::format("{:<{}}  ", text, widths_[c]);
    }
    output.write(line.substr(0, line.find_last_not_of(' ') + 1) + "\n");
  }
  pending_.clear();
}

}  // namespace iclab

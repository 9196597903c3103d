#include "analysis/predictions/prediction_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "analysis/predictions/prediction_file.h"
#include "core/error.h"
#include "core/text.h"
#include "io/csv/csv_cells.h"
#include "io/csv/csv_layout.h"
#include "io/files/text_encoding.h"
#include "io/folded_name.h"

namespace iclab {
namespace {

// An empty cell, and what NumPy and R write for a number that they lack, count as NaN.
std::optional<double> number_in_cell(const std::string& cell, char separator) {
  if (const auto number = parse_number(cell)) return number;
  const Value value = cell_value(cell, separator == '\t' ? ';' : separator);
  if (value.is_number()) return value.as_number();
  if (value.is_bool()) return value.as_bool() ? 1 : 0;
  const std::string word = folded_name(cell);
  if (word.empty() || word == "nan" || word == "na") return NAN;
  if (word.ends_with("inf") || word.ends_with("infinity"))
    return cell.starts_with('-') ? -HUGE_VAL : HUGE_VAL;
  return std::nullopt;
}

// After the last line end that is outside quotes; 0 if there is none.
std::size_t end_of_whole_lines(std::string_view text) {
  std::size_t end = 0;
  bool is_quoted = false;
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    is_quoted = is_quoted != (text[i] == '"');
    if (!is_quoted && (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'))) end = i + 1;
  }
  return end;
}

}  // namespace

PredictionTable::PredictionTable(InputFile& input) : input_(input) {
  if (input.peek(4).find('\0') != std::string_view::npos) {  // UTF-16 cannot be cut at a byte
    piece_ = input.read_all();
  } else {
    read_piece();
  }
  piece_ = file_as_utf8(std::move(piece_));
  if (piece_.starts_with("# ")) piece_.erase(0, 2);  // numpy.savetxt's header
  const CsvLayout layout = find_csv_layout(piece_, {});
  separator_ = layout.separator;
  // numpy.savetxt parts numbers by blanks, unless it is told otherwise.
  if (piece_.find_first_of(",;|\t\"") == std::string::npos) separator_ = ' ';
  rows_ = CsvRows(piece_, separator_, layout.header_offset);
  read_header();
}

bool PredictionTable::read_piece() {
  constexpr std::size_t kPieceBytes = 1 << 18;
  line_ += count_line_ends(std::string_view(piece_).substr(std::exchange(counted_, 0)));
  piece_ = std::exchange(unread_, {});
  for (std::size_t end = 0; end == 0 && !input_.peek(1).empty();) {
    const std::size_t start = piece_.size();
    if (start > kMaxHeaderBytes)
      throw UsageError("a line is longer than {}, or a quote is not closed",
                       bytes_text(kMaxHeaderBytes));
    piece_.resize(start + kPieceBytes);
    piece_.resize(start + input_.read(std::as_writable_bytes(std::span(piece_).subspan(start))));
    end = input_.peek(1).empty() ? piece_.size() : end_of_whole_lines(piece_);
    if (end == 0) continue;
    unread_ = piece_.substr(end);
    piece_.resize(end);
  }
  rows_ = CsvRows(piece_, separator_);
  return !piece_.empty();
}

bool PredictionTable::read_cells() {
  while (!rows_.next(cells_)) {
    if (!read_piece()) return false;
  }
  line_ += count_line_ends(std::string_view(piece_).substr(counted_, rows_.offset() - counted_));
  counted_ = rows_.offset();
  if (separator_ == ' ') std::erase(cells_, "");
  return true;
}

// pandas names the columns of an array 0, 1, 2, .., after an empty cell if it writes its index.
bool PredictionTable::starts_with_header() const {
  const auto is_name = [&](const std::string& cell) { return !number_in_cell(cell, separator_); };
  if (std::ranges::any_of(cells_, is_name)) return true;
  const std::size_t index = cells_[0].empty() ? 1 : 0;
  for (std::size_t c = index; c < cells_.size(); ++c) {
    if (cells_[c] != std::to_string(c - index)) return false;
  }
  std::vector<std::string> below;
  CsvRows(rows_).next(below);
  return index == 1 || std::ranges::any_of(below, [](const std::string& cell) {
           return cell.find_first_of(".e") != std::string::npos;
         });
}

void PredictionTable::read_header() {
  has_cells_ = read_cells();
  if (!has_cells_ || !starts_with_header()) return;
  has_cells_ = false;
  header_ = cells_;
  for (std::string& name : header_) name = folded_name(name);
  names_predictions_ = std::ranges::any_of(
      header_, [](const std::string& name) { return predicted_by_name(name).has_value(); });
  Names columns = header_;
  std::erase_if(columns, [](const std::string& name) { return name.empty() || name == "prompt"; });
  const auto stem = [](const std::string& name) {
    return name.substr(0, name.find_last_not_of("0123456789") + 1);
  };
  const auto is_alike = [&](const std::string& name) { return stem(name) == stem(columns[0]); };
  if (names_predictions_) return;
  // Sorted as text, p10 would come before p2.
  order_.resize(header_.size());
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::stable_sort(order_, {}, [&](std::size_t c) {
    return parse_integer(header_[c].substr(stem(header_[c]).size()));
  });
  if (std::ranges::all_of(columns, is_alike)) return;
  throw UsageError("has no column 'prediction', nor numbered columns such as p0, p1, but {}",
                   excerpt(join(cells_)));
}

Record PredictionTable::named_row() const {
  Record row;
  for (std::size_t c = 0; c < header_.size(); ++c) {
    const std::string& name = header_[c];
    const bool is_prediction = predicted_by_name(name).has_value();
    const bool is_list = is_prediction && cells_[c].find_first_of("[ ") != std::string::npos;
    if (is_list)
      throw UsageError("{} is not one number; give each its own column", excerpt(cells_[c]));
    const bool is_number = is_prediction || name == "prompt" || name == "position" ||
                           name == "output" || name == "y" || name == "mean" || name == "step";
    const bool is_word = name == "kind" || name == "method" || name == "intervention" ||
                         name == "where" || name == "error";
    if ((cells_[c].empty() && !is_prediction) || (!is_number && !is_word)) continue;
    const auto number = is_number ? number_in_cell(cells_[c], separator_) : std::nullopt;
    row.fields.set(name, number ? Value(*number) : Value(cells_[c]));
  }
  return row;
}

Record PredictionTable::list_row() const {
  Record row;
  std::vector<double> numbers;
  for (std::size_t k = 0; k < cells_.size(); ++k) {
    const std::size_t c = header_.empty() ? k : order_[k];
    if (!header_.empty() && header_[c].empty()) continue;  // the index of pandas or R
    const auto number = number_in_cell(cells_[c], separator_);
    if (!number) throw UsageError("{} is not a number", excerpt(cells_[c]));
    if (!header_.empty() && header_[c] == "prompt") {
      row.tensors["prompt"] = Tensor::of({}, std::vector{*number});
    } else {
      numbers.push_back(*number);
    }
  }
  row.tensors["list"] = Tensor::of({std::ssize(numbers)}, numbers);
  return row;
}

std::optional<Record> PredictionTable::next() {
  if (!std::exchange(has_cells_, false) && !at_place(input_.name(), [&] { return read_cells(); }))
    return std::nullopt;
  const std::string origin = fmt::format("{}: line {}", input_.name(), line_);
  Record row = at_place(origin, [&] {
    if (!header_.empty() && cells_.size() != header_.size())
      throw UsageError("has {} cells where the header has {}", cells_.size(), header_.size());
    return names_predictions_ ? named_row() : list_row();
  });
  row.origin = origin;
  return row;
}

}  // namespace iclab

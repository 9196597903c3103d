#include "io/csv/csv.h"

#include <algorithm>
#include <set>
#include <span>

#include "core/error.h"
#include "core/text.h"
#include "io/csv/written_number.h"
#include "io/files/text_encoding.h"
#include "io/folded_name.h"

namespace iclab {

CsvReader::CsvReader(std::string_view text, std::string name, const CsvHints& hints)
    : text_(without_byte_order_mark(text)),
      name_(std::move(name)),
      may_have_titles_(hints.may_have_titles) {
  if (const auto nul = text_.find('\0'); nul != std::string_view::npos) {
    throw UsageError("{}: holds a NUL byte, so it is damaged or not text; save it as UTF-8 CSV",
                     place_of(static_cast<Index>(nul)));
  }
  const CsvLayout layout = at_place(name_, [&] { return find_csv_layout(text_, hints); });
  rows_ = CsvRows(text_, layout.separator, layout.header_offset);
  if (!read_row(rows_, header_))
    throw UsageError("{}: is empty; a table needs a header line", name_);
  has_header_ = layout.has_header;
  if (!has_header_) {
    rows_ = CsvRows(text_, layout.separator, layout.header_offset);
    for (std::size_t c = 0; c < header_.size(); ++c) header_[c] = std::to_string(c + 1);
    if (hints.header_line) return;
    notes_.push_back(
        fmt::format("has no header, so its columns are named 1 to {}; if it has one, give "
                    "--header-line 1",
                    header_.size()));
    return;
  }
  if (layout.header_looks_like_data) {
    notes_.emplace_back(
        "the first line looks like data, but is taken as the header; if there is none, give "
        "--header-line 0 and number the columns from 1");
  }
  if (layout.skipped_rows > 0) {
    notes_.push_back(
        fmt::format("the header is line {}, and what is above it is left out", line_of(offset())));
  }
  std::set<std::string> seen;
  for (const auto& column : header_) {
    if (column.empty() || seen.insert(column).second) continue;
    if (!hints.column.empty() && parse_number(column)) {
      throw UsageError(
          "{}: holds numbers, and not the names of columns; add a header line, or give "
          "--header-line 0 and number the columns from 1",
          place());
    }
    throw UsageError("{}: the header names {} twice", place(), excerpt(column));
  }
}

Index CsvReader::line_of(Index offset) const {
  if (offset < known_offset_) {
    known_offset_ = 0;
    known_line_ = 1;
  }
  known_line_ += count_line_ends(text_.substr(known_offset_, offset - known_offset_));
  known_offset_ = offset;
  return known_line_;
}

std::string CsvReader::place_of(Index offset) const {
  return fmt::format("{}: line {}", name_, line_of(offset));
}

bool CsvReader::read_row(CsvRows& rows, std::vector<std::string>& cells) const {
  try {
    return rows.next(cells);
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", place_of(rows.offset()), error.what());
  }
}

// A row of totals, or a text that stands alone where the header has several columns.
bool CsvReader::is_footer(const std::vector<std::string>& cells) const {
  if (header_.size() == 1) return false;
  const auto is_filled = [](const std::string& cell) { return !cell.empty(); };
  const std::string& label = *std::ranges::find_if(cells, is_filled);
  const bool is_alone = (cells.size() == 1 || header_.size() > 2) && is_filled(cells[0]) &&
                        std::none_of(cells.begin() + 1, cells.end(), is_filled);
  if (is_alone) return !read_written_number(label).is_number();
  // Every word for a total starts with one of these, so nearly every row skips folded_name.
  if (label.find_first_of("TtSsGg") != 0) return false;
  static const auto totals = split("total,totals,total:,grand total,sum,summe,gesamt", ',');
  return std::ranges::count(totals, folded_name(label)) > 0;
}

bool CsvReader::only_footers_follow() const {
  constexpr int kMostFooters = 16;
  CsvRows ahead = rows_;
  std::vector<std::string> cells;
  for (int count = 0; count < kMostFooters; ++count) {
    if (!read_row(ahead, cells)) return true;
    if (!is_footer(cells)) return false;
  }
  return false;
}

bool CsvReader::next(std::vector<std::string>& cells) {
  do {
    if (!read_row(rows_, cells)) return false;
  } while (may_have_titles_ && has_header_ && cells == header_);
  if (may_have_titles_ && is_footer(cells) && only_footers_follow()) {
    notes_.push_back(fmt::format("line {} and any below it are totals or notes, and are left out",
                                 line_of(offset())));
    return false;
  }
  // A separator at the end of a line adds an empty cell, to a row or to the header.
  const auto& longer = cells.size() > header_.size() ? cells : header_;
  const auto surplus = std::span(longer).subspan(std::min(cells.size(), header_.size()));
  if (std::ranges::count(surplus, "") == std::ssize(surplus)) {
    cells.resize(header_.size());
    return true;
  }
  throw UsageError(
      "{}: has {} cells where the header has {}; {}", place(), cells.size(), header_.size(),
      cells.size() < header_.size()
          ? "was the file cut? A row needs a separator for each column"
          : "name every column, and quote cells that hold the separator, such as a decimal comma");
}

void CsvReader::read_at(Index offset, std::vector<std::string>& cells) const {
  CsvRows(text_, separator(), offset).next(cells);
  cells.resize(header_.size());
}

}  // namespace iclab

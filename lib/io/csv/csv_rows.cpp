#include "io/csv/csv_rows.h"

#include <algorithm>

#include "core/error.h"
#include "core/options.h"
#include "core/text.h"

namespace iclab {

void CsvRows::read_cell(std::string& cell) {
  cell.clear();
  while (rest_.starts_with(' ')) rest_.remove_prefix(1);
  const bool is_quoted = rest_.starts_with('"');
  while (rest_.starts_with('"')) {
    const auto close = rest_.find('"', 1);
    if (close == std::string_view::npos) throw UsageError("a quote is never closed");
    cell += rest_.substr(1, close - 1);
    rest_.remove_prefix(close + 1);
    if (rest_.starts_with('"')) cell += '"';  // a doubled quote
  }
  const auto ends_cell = [&](char c) { return c == separator_ || c == '\n' || c == '\r'; };
  std::string_view bare(rest_.begin(), std::ranges::find_if(rest_, ends_cell));
  rest_.remove_prefix(bare.size());
  const auto is_blank = [](char c) { return c == ' ' || c == '\t'; };
  if (!bare.empty() && (is_blank(bare.front()) || is_blank(bare.back()))) bare = trim(bare);
  if (is_quoted && !bare.empty()) throw UsageError("{} follows a closing quote", excerpt(bare));
  cell += bare;
}

bool CsvRows::next(std::vector<std::string>& cells) {
  constexpr auto kMostCells = static_cast<std::size_t>(kSize.high);
  while (!rest_.empty()) {
    offset_ = rest_.data() - text_.data();
    std::size_t count = 0;  // the strings of the last row are reused
    for (bool goes_on = true; goes_on;) {
      if (count == kMostCells)
        throw UsageError("the row has more cells than the limit of {}", kMostCells);
      read_cell(count < cells.size() ? cells[count] : cells.emplace_back());
      ++count;
      goes_on = rest_.starts_with(separator_);
      if (goes_on) rest_.remove_prefix(1);
    }
    cells.resize(count);
    if (rest_.starts_with('\r')) rest_.remove_prefix(1);
    if (rest_.starts_with('\n')) rest_.remove_prefix(1);
    if (!std::ranges::all_of(cells, [](const auto& cell) { return cell.empty(); })) return true;
  }
  return false;
}

Index count_line_ends(std::string_view text) {
  Index count = std::ranges::count(text, '\n');
  for (std::size_t at = 0; (at = text.find('\r', at)) != std::string_view::npos;)
    count += text.substr(++at).starts_with('\n') ? 0 : 1;
  return count;
}

}  // namespace iclab

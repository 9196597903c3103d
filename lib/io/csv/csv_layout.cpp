#include "io/csv/csv_layout.h"

#include <algorithm>
#include <span>
#include <tuple>

#include "core/error.h"
#include "core/text.h"
#include "io/csv/csv_rows.h"
#include "io/csv/written_number.h"
#include "io/folded_name.h"

namespace iclab {
namespace {

struct SampledRow {
  Index offset;
  std::vector<std::string> cells;

  Index filled() const { return std::ssize(cells) - std::ranges::count(cells, ""); }
  bool has_number() const {
    return std::ranges::any_of(cells, [](const auto& c) { return parse_number(c).has_value(); });
  }
  bool has_name(const std::string& folded) const {
    return std::ranges::any_of(cells, [&](const auto& c) { return folded_name(c) == folded; });
  }
};

std::vector<SampledRow> sample_rows(std::string_view text, char separator, Index start) {
  constexpr std::size_t kMostRows = 64;
  std::vector<SampledRow> sample;
  CsvRows rows(text, separator, start);
  try {
    for (std::vector<std::string> cells; sample.size() < kMostRows && rows.next(cells);)
      sample.push_back({rows.offset(), cells});
  } catch (const UsageError&) {
    // A wrong separator breaks the quotes. With the right one, the reader reports this row.
    sample.push_back({rows.offset(), {}});
  }
  return sample;
}

// The header's place in the sample, and whether it has the name.
std::pair<Index, bool> find_header(const std::vector<SampledRow>& sample, const CsvHints& hints) {
  const std::string name = folded_name(hints.column);
  if (!hints.may_have_titles || hints.header_line)
    return {0, !name.empty() && sample[0].has_name(name)};
  // The median, which neither a title nor a broken row moves.
  std::vector<Index> fills;
  std::ranges::transform(sample, std::back_inserter(fills), &SampledRow::filled);
  std::ranges::sort(fills);
  const auto is_full = [&](const SampledRow& row) {
    const bool is_index_and_name = row.cells.size() == 2 && row.cells[0].empty();
    return 2 * row.filled() > fills[fills.size() / 2] || is_index_and_name;
  };
  const auto first = std::ranges::find_if(sample, is_full);
  auto best = sample.end();
  for (auto row = first; row != sample.end() && !name.empty(); ++row) {
    const bool has_rival = best != sample.end();
    // Numbers below a likely header are data, in which the name is only a value.
    const bool is_data =
        row != first && row->has_number() && (has_rival || row->filled() <= first->filled());
    const bool is_fuller = has_rival ? row->filled() > best->filled() : is_full(*row);
    if (is_fuller && !is_data && row->has_name(name)) best = row;
  }
  if (best != sample.end()) return {best - sample.begin(), true};
  return {first == sample.end() || first->has_number() ? 0 : first - sample.begin(), false};
}

// pandas names the columns of an array 0, 1, 2, .., after an empty cell for its index.
bool counts_columns(std::span<const std::string> cells) {
  if (cells[0].empty()) cells = cells.subspan(1);
  const Index start = !cells.empty() && cells[0] == "0" ? 0 : 1;
  for (Index c = 0; c < std::ssize(cells); ++c) {
    if (cells[c] != std::to_string(start + c)) return false;
  }
  return true;
}

// Whether the first row has a number, or a word that recurs below it, and no name over numbers.
bool starts_with_data(std::span<const SampledRow> sample) {
  const auto& first = sample[0].cells;
  if (first.empty() || counts_columns(first)) return false;
  bool has_evidence = false;
  for (std::size_t c = 0; c < first.size(); ++c) {
    const std::string folded = folded_name(first[c]);
    if (folded.empty() || folded == "na" || folded == "n/a" || folded == "nan" || folded == "?")
      continue;
    Index numbers = 0;
    bool recurs = false;
    for (const SampledRow& row : sample.subspan(1)) {
      if (c >= row.cells.size() || row.cells == first) continue;
      numbers += read_written_number(row.cells[c]).is_number() ? 1 : 0;
      recurs = recurs || row.cells[c] == first[c];
    }
    const WrittenNumber number = read_written_number(first[c]);
    if (!number.is_number() && !recurs && 2 * numbers >= std::ssize(sample)) return false;
    has_evidence = has_evidence || recurs || (number.is_number() && number.unit.empty());
  }
  return has_evidence;
}

Index start_of_line(std::string_view text, Index line) {
  std::size_t at = 0;
  for (Index passed = 1; passed < line && at < text.size(); ++passed) {
    at = std::min(text.find_first_of("\r\n", at), text.size() - 1);
    at += text.substr(at).starts_with("\r\n") ? 2 : 1;
  }
  if (at == text.size()) throw UsageError("has no line {}", line);
  return static_cast<Index>(at);
}

}  // namespace

CsvLayout find_csv_layout(std::string_view text, const CsvHints& hints) {
  const bool has_sep_line = text.starts_with("sep=") && text.find_first_of("\r\n") == 5;
  std::string candidates =
      has_sep_line ? std::string(1, text[4]) : "\t;,|";  // ties go to the first
  if (hints.separator) candidates = *hints.separator;
  Index start = has_sep_line ? 5 : 0;
  if (hints.header_line > 0) start = start_of_line(text, *hints.header_line);

  CsvLayout best{candidates.size() == 1 ? candidates[0] : ',', start};
  std::tuple<bool, bool, Index> best_score{false, false, -1};
  for (const char separator : candidates) {
    const auto sample = sample_rows(text, separator, start);
    if (sample.empty()) continue;
    const auto [place, has_name] = find_header(sample, hints);
    const auto& header = sample[place].cells;
    if (header.size() < 2) continue;
    const bool cuts_quotes = std::ranges::any_of(
        header, [](const auto& cell) { return cell.find('"') != std::string::npos; });
    const Index alike = std::count_if(sample.begin() + place, sample.end(), [&](const auto& row) {
      return row.cells.size() == header.size();
    });
    const std::tuple score{has_name, !cuts_quotes, alike};
    if (score <= best_score) continue;
    best_score = score;
    best = {separator, sample[place].offset, place};
  }
  best.has_header = hints.header_line != 0;
  if (!hints.may_lack_header || hints.header_line) return best;

  const auto sample = sample_rows(text, best.separator, start);
  if (sample.empty() || !starts_with_data(sample)) return best;
  const Index number = parse_integer(hints.column).value_or(0);
  if (number >= 1 && number <= std::ssize(sample[0].cells))
    return {.separator = best.separator, .header_offset = start, .has_header = false};
  best.header_looks_like_data = best.skipped_rows == 0 && parse_number(hints.column).has_value();
  return best;
}

}  // namespace iclab

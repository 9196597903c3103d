#include <algorithm>
#include <array>
#include <filesystem>

#include "core/error.h"
#include "core/text.h"
#include "io/csv/csv.h"
#include "io/folded_name.h"
#include "tasks/tables/name_index.h"
#include "tasks/text/corpus.h"

namespace iclab {
namespace {

enum class GlueSet { cola, mrpc, sts_b, rte };
std::vector<std::string> names_of(GlueSet /*unused*/) { return {"cola", "mrpc", "sts-b", "rte"}; }

using GlueRow = std::vector<std::string>;

struct GlueColumns {
  Index first, second, label, count;  // `second` is -1 for single sentences
};

struct GlueLayout {
  const char* folder;
  GlueColumns without_header;
  std::vector<std::string> metrics;
  Names labels;  // as Hugging Face's copies name the classes
};

GlueLayout layout_of(GlueSet set) {
  const std::array<GlueLayout, 4> layouts{
      {{"CoLA", {3, -1, 1, 4}, {"matthews"}, {"unacceptable", "acceptable"}},
       {"MRPC", {3, 4, 0, 5}, {"f1"}, {"not_equivalent", "equivalent"}},
       {"STS-B", {0, 1, 2, 3}, {"pearson", "spearman"}, {}},
       {"RTE", {1, 2, 3, 4}, {}, {"entailment", "not_entailment"}}}};
  return layouts[static_cast<int>(set)];
}

// By the names of the official files and of Hugging Face's copies. Null if the row is no header.
std::optional<GlueColumns> columns_named_in(const GlueRow& row, bool has_pairs) {
  const auto find = [&](std::initializer_list<std::string_view> names) -> Index {
    const auto found = std::ranges::find_first_of(
        row, names, [](auto& cell, auto name) { return folded_name(cell) == folded_name(name); });
    return found != row.end() ? found - row.begin() : -1;
  };
  const GlueColumns columns{find({"sentence", "sentence1", "#1 String"}),
                            has_pairs ? find({"sentence2", "#2 String"}) : -1,
                            find({"label", "score", "Quality"}), std::ssize(row)};
  if (columns.first < 0 || columns.label < 0 || (has_pairs && columns.second < 0)) return {};
  return columns;
}

struct PlacedRow {
  std::string place;
  GlueRow cells;
};

// The text of a cell as a CSV writer quotes it; null if its quotation marks cannot be a writer's.
std::optional<std::string> unquoted_cell(std::string_view cell) {
  if (cell.find('"') == std::string_view::npos) return std::string(cell);
  if (cell.size() < 2 || cell.front() != '"' || cell.back() != '"') return {};
  std::string text;
  for (std::size_t i = 1; i + 1 < cell.size(); ++i) {
    if (cell[i] == '"' && (cell[++i] != '"' || i + 1 == cell.size())) return {};
    text += cell[i];
  }
  return text;
}

// In the official TSV files a quotation mark is an ordinary character. A copy that pandas or R has
// saved is known by having no mark that is not a writer's.
std::vector<PlacedRow> unquoted_if_saved_so(const std::vector<PlacedRow>& rows) {
  std::vector<PlacedRow> unquoted = rows;
  for (PlacedRow& row : unquoted) {
    for (std::string& cell : row.cells) {
      const auto text = unquoted_cell(cell);
      if (!text) return rows;
      cell = *text;
    }
  }
  return unquoted;
}

// Four sets of the GLUE benchmark. The test split is the dev set, whose labels are public.
class Glue : public Corpus {
 public:
  Glue() { length_ = 128; }

 private:
  void declare(Options& options) override {
    options.add("set", set_, "which of them");
    declare_corpus(options, "the folder that holds CoLA/, MRPC/, STS-B/ and RTE/, or one of those");
  }

  void read(const Reading& reading) override {
    const GlueLayout layout = layout_of(set_);
    labels_ = layout.labels;
    const NameIndex known(reading.class_names);
    is_swapped_ = labels_.size() == 2 && known.find(labels_[0]) == 1 && known.find(labels_[1]) == 0;
    if (is_swapped_) std::swap(labels_[0], labels_[1]);
    for (const Split split : {Split::train, Split::test}) {
      const std::string path = find_file(layout, split == Split::train ? "train" : "dev");
      const auto rows = read_rows(path);
      if (rows.size() < 2) throw UsageError("{}: holds no sentences", path);
      const auto named = columns_named_in(rows[0].cells, layout.without_header.second >= 0);
      for (const auto& row : std::span(rows).subspan(named ? 1 : 0)) {
        add(at_place(row.place,
                     [&] { return text_of(row, named.value_or(layout.without_header)); }),
            split, reading.tokenizer);
      }
    }
    targets_ = Targets::label;
    if (set_ != GlueSet::sts_b) fields_.set("classes", 2);
    if (!layout.metrics.empty()) fields_.set("metrics", Value::array_of(layout.metrics));
  }

  std::string find_file(const GlueLayout& layout, const std::string& stem) const {
    const std::filesystem::path root(data_);
    for (const auto& folder : {root / layout.folder, root / name_of(set_), root}) {
      for (const char* ending : {".tsv", ".csv", ".tsv.gz", ".csv.gz"}) {
        std::error_code ignored;
        if (std::filesystem::exists(folder / (stem + ending), ignored))
          return folder / (stem + ending);
      }
    }
    throw UsageError("{}: has no {}/{}.tsv or .csv; name the folder of the GLUE data", data_,
                     layout.folder, stem);
  }

  std::vector<PlacedRow> read_rows(const std::string& path) {
    const std::string contents = read_text_file(path);
    std::vector<PlacedRow> rows;
    if (path.ends_with(".csv") || path.ends_with(".csv.gz")) {
      CsvReader reader(contents, path);
      rows.push_back({path + ": line 1", reader.header()});
      for (GlueRow cells; reader.next(cells);) rows.push_back({reader.place(), cells});
      return rows;
    }
    Index number = 0;
    for (const std::string_view line : lines_of(contents)) {
      ++number;
      if (!trim(line).empty())
        rows.push_back({fmt::format("{}: line {}", path, number), split(line, '\t')});
    }
    return unquoted_if_saved_so(rows);
  }

  Text text_of(const PlacedRow& row, const GlueColumns& columns) const {
    if (std::ssize(row.cells) != columns.count) {
      throw UsageError("has {} columns where {} has {}; is this the right --set?", row.cells.size(),
                       layout_of(set_).folder, columns.count);
    }
    Text text{row.place, row.cells[columns.first], {}, label_of(trim(row.cells[columns.label]))};
    if (is_swapped_) text.label = 1 - text.label;
    if (columns.second >= 0) text.second = row.cells[columns.second];
    return text;
  }

  double label_of(std::string_view word) const {
    if (set_ == GlueSet::rte && word == "entailment") return 0;
    if (set_ == GlueSet::rte && word == "not_entailment") return 1;
    const double label = parse_number(word).value_or(-1);
    const bool is_score = set_ == GlueSet::sts_b;
    if (is_score ? label >= 0 && label <= 5 : label == 0 || label == 1) return label;
    throw UsageError("the label {} is not {}; is this the right --set?", excerpt(word),
                     is_score ? "a score from 0 to 5" : "0 or 1");
  }

  GlueSet set_ = GlueSet::mrpc;
  bool is_swapped_ = false;  // the model numbers the two classes the other way
};

}  // namespace

std::unique_ptr<Task> make_glue() { return std::make_unique<Glue>(); }

}  // namespace iclab

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/error.h"
#include "core/text.h"
#include "io/csv/csv.h"
#include "io/csv/csv_cells.h"
#include "io/files/gzip.h"
#include "io/files/text_encoding.h"
#include "tasks/tables/column_choice.h"
#include "tasks/tables/name_index.h"
#include "tasks/text/corpus.h"
#include "tasks/text/scored_tokens.h"
#include "tasks/text/text_labels.h"

namespace iclab {
namespace {

enum class TextUnit { line, paragraph, file };
std::vector<std::string> names_of(TextUnit /*unused*/) { return {"line", "paragraph", "file"}; }

// With a decimal comma made a point.
std::string label_text(const std::string& cell, char separator) {
  const Value value = cell_value(cell, separator);
  return value.is_number() ? value.text() : cell;
}

// A user's own texts: plain, or in the columns of a table.
class UserTexts : public Corpus {
  void declare(Options& options) override {
    declare_corpus(options, "the file, if it is not named after the task or has moved");
    options.add("unit", unit_, "what makes a prompt; in a line, a tab parts a pair");
    options.add("text", text_, "instead, read a table and take this column").shown_as("COLUMN");
    options.add("pair", pair_, "the column with the second text").shown_as("COLUMN");
    options.add("target", target_, "the column with a class or a number").shown_as("COLUMN");
    scoring_.declare(options);
    options.add("test-share", test_share_, {0, 1}, "of the texts, kept for --split test");
    declare_split_by(options, split_by_);
    declare_not_missing(options, rules_.not_missing);
    declare_header_line(options, header_line_);
  }

  bool survives_changes() const override { return split_by_ == SplitBy::content; }

  void read(const Reading& reading) override {
    const Tokenizer& tokenizer = reading.tokenizer;
    check_options(tokenizer);
    const std::string contents = read_text_file(data_);
    check_unit(reading.trained.task);
    std::vector<Text> texts =
        text_.empty() ? plain_texts(contents) : table_texts(contents, reading);
    std::vector<RowKey> keys;
    std::ranges::transform(texts, std::back_inserter(keys), key_of);
    has_keys_ = true;
    const RowSplit sides = choose_sides(texts, keys, reading);

    for (const Split split : {Split::train, Split::test}) {
      for (const RowNumber row : split == Split::train ? sides.train : sides.test) {
        Text& text = texts[row];
        scoring_.set_blanks(text.first, text.second);
        Item& item = add(text, split, tokenizer);
        item.key = keys[row];
        if (!predicts_tokens(tokenizer)) continue;
        item.first_target = at_place(text.place, [&] {
          return scoring_.first_target(text.first, text.second, item.encoding, tokenizer);
        });
      }
    }
    if (!scoring_.note().empty()) notes_.push_back(scoring_.note());
    if (!target_.empty()) targets_ = Targets::label;
    if (predicts_tokens(tokenizer)) {
      targets_ = Targets::tokens;
      fields_.set("classes", tokenizer.size());
    }
    if (scoring_.scores_answers()) fields_.set("answers", true);
  }

  bool predicts_tokens(const Tokenizer& tokenizer) const {
    return target_.empty() && !tokenizer.frames();
  }

  static RowKey key_of(const Text& text) {
    return row_key_of(fmt::format("{}\t{}", trim(text.first), trim(text.second.value_or(""))));
  }

  RowSplit choose_sides(const std::vector<Text>& texts, const std::vector<RowKey>& keys,
                        const Reading& reading) {
    RowSplit sides = split_texts(keys, reading.world_seed);
    for (auto* side : {&sides.train, &sides.test})
      std::erase_if(*side, [&](RowNumber row) { return std::isnan(texts[row].label); });
    if (reading.trained.rows.empty()) note_crossing_copies(sides, keys);
    std::vector<bool> is_trained(keys.size());
    for (std::size_t row = 0; row < keys.size(); ++row)
      is_trained[row] = reading.trained.has_row(keys[row]);
    seen_rows_ = keep_from_test(sides, is_trained);
    if (seen_rows_ > 0 && sides.train.empty() && sides.test.empty())
      throw UsageError("{}: the model was trained on all of these texts", data_);
    return sides;
  }

  RowSplit split_texts(const std::vector<RowKey>& keys, Index world_seed) const {
    if (split_by_ == SplitBy::content) return split_by_content(keys, world_seed, test_share_);
    std::vector<Split> splits(keys.size(), Split::train);
    std::fill_n(splits.begin(), std::llround(test_share_ * static_cast<double>(keys.size())),
                Split::test);
    Random(random_streams(world_seed, Purpose::row_split, 0)).shuffle(std::span(splits));
    RowSplit sides;
    for (RowNumber row = 0; row < splits.size(); ++row)
      (splits[row] == Split::train ? sides.train : sides.test).push_back(row);
    return sides;
  }

  void note_crossing_copies(const RowSplit& sides, const std::vector<RowKey>& keys) {
    if (sides.test.empty()) return;
    std::unordered_set<RowKey> training;
    for (const RowNumber row : sides.train) training.insert(keys[row]);
    const Index copies = std::ranges::count_if(
        sides.test, [&](RowNumber row) { return training.contains(keys[row]); });
    if (copies == 0) return;
    notes_.push_back(
        fmt::format("{} of the {} test texts are copies of training texts; --split-by "
                    "content keeps copies on one side",
                    copies, sides.test.size()));
  }

  // A model knows whole texts by their keys, and so would not know the lines of a paragraph.
  void check_unit(const Value& trained) const {
    const Value& unit = trained.get("unit");
    if (trained.get("hash") != hash() || unit.is_null() || unit == name_of(unit_)) return;
    throw UsageError(
        "the model was trained on this file with --unit {}, so another unit would test it on its "
        "training text",
        unit.text());
  }

  void check_options(const Tokenizer& tokenizer) const {
    if (text_.empty() && (!pair_.empty() || !target_.empty()))
      throw UsageError("--pair and --target name columns, so they need --text COLUMN");
    if (text_.empty() && without_gzip_ending(data_).ends_with(".csv"))
      throw UsageError("{}: is a table; name its column of texts with --text", data_);
    if (!text_.empty() && unit_ != TextUnit::line)
      throw UsageError("--unit does not apply with --text, where each row is a prompt");
    scoring_.check(predicts_tokens(tokenizer));
    if (target_.empty() && !rules_.not_missing.empty())
      throw UsageError("--not-missing applies only to the labels of --target");
    if (text_.empty() && header_line_)
      throw UsageError("--header-line applies only with --text COLUMN");
  }

  // Blanks within a text are kept, since GPT-2 has tokens for them.
  std::vector<Text> plain_texts(std::string_view contents) const {
    std::vector<Text> texts;
    Index number = 0;
    Index breaks = 0;  // since the last line with text
    for (const std::string_view line : lines_of(contents)) {
      ++number;
      ++breaks;
      if (trim(line).empty()) continue;
      const bool goes_on = unit_ == TextUnit::file || (unit_ == TextUnit::paragraph && breaks == 1);
      if (goes_on && !texts.empty()) {
        texts.back().first.append(breaks, '\n').append(line);
      } else {
        texts.push_back({fmt::format("{}: line {}", data_, number), std::string(line)});
        if (unit_ == TextUnit::line) part_pair(texts.back());
      }
      breaks = 0;
    }
    return texts;
  }

  static void part_pair(Text& text) {
    auto parts = split(text.first, '\t');
    std::erase_if(parts, [](const std::string& part) { return trim(part).empty(); });
    if (parts.size() > 2) {
      throw UsageError(
          "{}: has {} parts between tabs, and a pair has two; for a table with a header, give "
          "--text COLUMN",
          text.place, parts.size());
    }
    text.first = parts[0];
    if (parts.size() == 2) text.second = parts[1];
  }

  // A row without a label keeps its place, with NaN, so that it does not move the split.
  std::vector<Text> table_texts(std::string_view contents, const Reading& reading) {
    // In a file of one column, a title line looks like a sentence, so none is looked for.
    CsvReader reader(contents, data_,
                     {.header_line = header_line_,
                      .may_have_titles = !pair_.empty() || !target_.empty(),
                      .column = text_,
                      .may_lack_header = !reading.facts.has("hash")});
    if (!reader.has_header()) header_line_ = 0;
    const auto column = [&](const std::string& name) {
      return name.empty() ? 0
                          : at_place(data_, [&] { return column_named(reader.header(), name); });
    };
    const Index first = column(text_);
    const Index second = column(pair_);
    const Index target = column(target_);
    std::vector<Text> texts;
    Names labels;
    for (std::vector<std::string> cells; reader.next(cells);) {
      Text& text = texts.emplace_back(Text{reader.place(), cells[first]});
      if (!pair_.empty()) text.second = cells[second];
      if (!target_.empty()) labels.push_back(label_text(cells[target], reader.separator()));
    }
    notes_ = reader.notes();
    if (!labels.empty()) set_labels(texts, labels, reading.class_names);
    return texts;
  }

  void set_labels(std::vector<Text>& texts, const Names& cells, const Names& known) {
    CellRules rules = rules_;  // a model's class is no gap
    std::ranges::copy_if(known, std::back_inserter(rules.not_missing),
                         [&](const std::string& name) { return rules_.is_missing(name); });
    Names words;
    Names places;
    std::string gap;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (rules.is_missing(cells[i])) {
        texts[i].label = NAN;
        if (gap.empty()) gap = cells[i];
      } else {
        words.push_back(cells[i]);
        places.push_back(texts[i].place);
      }
    }
    if (words.empty()) throw UsageError("{}: the target {} has no values", data_, excerpt(target_));
    if (const std::size_t gaps = texts.size() - words.size(); gaps > 0) {
      notes_.push_back(fmt::format(
          "{} {} without a target: left out{}", gaps, gaps > 1 ? "rows" : "row",
          gap.empty() ? "" : fmt::format("; --not-missing {} makes that a class", excerpt(gap))));
    }
    const TextLabels labels(words, places, target_, known);
    auto value = labels.values.begin();
    for (Text& text : texts) text.label = std::isnan(text.label) ? text.label : *value++;
    labels_ = labels.names;
    if (labels.classes > 0) fields_.set("classes", labels.classes);
    if (!labels.note.empty()) notes_.push_back(labels.note);
  }

  TextUnit unit_ = TextUnit::line;
  std::string text_, pair_, target_;
  TokenScoring scoring_;
  double test_share_ = 0;
  std::optional<SplitBy> split_by_;
  CellRules rules_;
  std::optional<Index> header_line_;
};

}  // namespace

std::unique_ptr<Task> make_text() { return std::make_unique<UserTexts>(); }

}  // namespace iclab

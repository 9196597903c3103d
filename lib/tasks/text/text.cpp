#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "io/csv/csv.h"
#include "io/csv/csv_cells.h"
#include "io/files/gzip.h"
#include "io/files/text_encoding.h"
#include "tasks/tables/column_choice.h"
#include "tasks/text/corpus.h"

namespace iclab {
namespace {

enum class TextUnit { line, paragraph, file };
std::vector<std::string> names_of(TextUnit /*unused*/) { return {"line", "paragraph", "file"}; }

enum class ScoredTokens { all, last };
std::vector<std::string> names_of(ScoredTokens /*unused*/) { return {"all", "last"}; }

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
    options.add("score", score_, "without a target: the tokens that GPT-2 is to predict");
    options.add("test-share", test_share_, {0, 1}, "of the texts, kept for --split test");
  }

  void read(Index world_seed, const Tokenizer& tokenizer) override {
    check_options(tokenizer);
    const std::string contents = read_text_file(data_);
    const std::vector<Text> texts = text_.empty() ? plain_texts(contents) : table_texts(contents);
    std::vector<Split> splits(texts.size(), Split::train);
    std::fill_n(splits.begin(), std::llround(test_share_ * static_cast<double>(texts.size())),
                Split::test);
    Random(random_streams(world_seed, Purpose::row_split, 0)).shuffle(std::span(splits));
    for (std::size_t i = 0; i < texts.size(); ++i) add(texts[i], splits[i], tokenizer);
    if (!target_.empty()) {
      targets_ = Targets::label;
    } else if (!tokenizer.frames()) {
      targets_ = score_ == ScoredTokens::all ? Targets::next_tokens : Targets::last_token;
      fields_.set("classes", tokenizer.size());
    }
  }

  void check_options(const Tokenizer& tokenizer) const {
    if (text_.empty() && (!pair_.empty() || !target_.empty()))
      throw UsageError("--pair and --target name columns, so they need --text COLUMN");
    if (text_.empty() && without_gzip_ending(data_).ends_with(".csv"))
      throw UsageError("{}: is a table; name its column of texts with --text", data_);
    if (!text_.empty() && unit_ != TextUnit::line)
      throw UsageError("--unit does not apply with --text, where each row is a prompt");
    if (score_ != ScoredTokens::all && (tokenizer.frames() || !target_.empty()))
      throw UsageError("--score applies only to the next tokens of GPT-2, without --target");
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

  std::vector<Text> table_texts(std::string_view contents) {
    // In a file of one column, a title line looks like a sentence, so none is looked for.
    CsvReader reader(contents, data_,
                     {.may_have_titles = !pair_.empty() || !target_.empty(), .column = text_});
    const auto column = [&](const std::string& name) {
      return name.empty() ? 0
                          : at_place(data_, [&] { return column_named(reader.header(), name); });
    };
    const Index first = column(text_);
    const Index second = column(pair_);
    const Index target = column(target_);
    std::vector<Text> texts;
    std::vector<std::string> labels;
    for (std::vector<std::string> cells; reader.next(cells);) {
      Text& text = texts.emplace_back(Text{reader.place(), cells[first]});
      if (!pair_.empty()) text.second = cells[second];
      if (target_.empty()) continue;
      if (labels.emplace_back(label_text(cells[target], reader.separator())).empty())
        throw UsageError("{}: has no {}; fill it in or remove the row", text.place, target_);
    }
    notes_ = reader.notes();
    if (!labels.empty()) set_labels(texts, labels);
    return texts;
  }

  // Whole numbers from 0 are classes, other numbers are values, and words are numbered in order.
  void set_labels(std::vector<Text>& texts, const std::vector<std::string>& labels) {
    const auto is_number = [](const std::string& label) { return parse_number(label).has_value(); };
    const auto word = std::ranges::find_if_not(labels, is_number);
    if (word != labels.end() && std::ranges::any_of(labels, is_number)) {
      throw UsageError("{}: {} is {}, but in other rows it is a number",
                       texts[word - labels.begin()].place, target_, excerpt(*word));
    }
    if (word != labels.end()) {
      names_ = labels;
      std::ranges::sort(names_);
      names_.erase(std::unique(names_.begin(), names_.end()), names_.end());
    }
    bool are_classes = true;
    double largest = 1;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      const double label = texts[i].label = parse_number(labels[i]).value_or(
          static_cast<double>(std::ranges::lower_bound(names_, labels[i]) - names_.begin()));
      are_classes = are_classes && label >= 0 && label < kSize.high && std::trunc(label) == label;
      largest = std::max(largest, label);
    }
    if (are_classes) fields_.set("classes", static_cast<Index>(largest) + 1);
  }

  Value facts() const override {
    Value facts = Corpus::facts();
    return names_.empty() ? facts : facts.set("labels", Value::array_of(names_));
  }

  TextUnit unit_ = TextUnit::line;
  std::string text_, pair_, target_;
  ScoredTokens score_ = ScoredTokens::all;
  double test_share_ = 0;
  std::vector<std::string> names_;  // of the classes, where they are words
};

}  // namespace

std::unique_ptr<Task> make_text() { return std::make_unique<UserTexts>(); }

}  // namespace iclab

// Rows of a file, written through a template: some as examples, and then one as the query.
#include <algorithm>
#include <map>
#include <numeric>

#include "core/error.h"
#include "io/csv/csv.h"
#include "tasks/tables/column_choice.h"
#include "tasks/tables/row_split.h"
#include "tasks/tables/table_options.h"
#include "tasks/text/text_task.h"
#include "tasks/text/text_template.h"

namespace iclab {
namespace {

enum class ExampleOrder { random, next };
Names names_of(ExampleOrder /*unused*/) { return {"random", "next"}; }

// The prompts' token_types.
enum class ShotPart : TokenId { other, example_input, example_target, query_input, answer };

// A prompt's text, and where the file's cells stand in it.
struct ShotText {
  struct Field {
    std::size_t first, end;
    ShotPart part;
  };
  void add_field(const std::string& cell, ShotPart part) {
    // A word's token starts with the space before it.
    fields.push_back(
        {text.size() - (text.ends_with(' ') ? 1 : 0), text.size() + cell.size(), part});
    text += cell;
  }

  std::string text;
  std::vector<Field> fields{};
};

class FewShot : public TextTask {
  struct Row {
    std::string place;
    Names cells;
    RowKey question = 0;  // rows that ask the same have the same
  };

  void declare(Options& options) override {
    declare_files(options, "the CSV file, if it is not named after the task or has moved");
    options.add("input", input_name_, "the column with the questions").shown_as("COLUMN");
    options.add("target", target_name_, "the column with the answers").shown_as("COLUMN");
    options.add("foil", foil_name_, "the column with a wrong answer, for a logit difference")
        .shown_as("COLUMN");
    options.add("shots", shots_, {0, 1 << 12},
                "numbers of examples; each query is asked with each");
    options.add("template", template_text_, "how a row is written; it may name any {COLUMN}")
        .shown_as("TEXT");
    options
        .add("prefix", prefix_,
             "what a prompt starts with, such as an instruction or a first token")
        .shown_as("TEXT");
    options.add("order", order_,
                "the examples are drawn at random, or are the rows after the query");
    options.add("shuffle-labels", shuffles_, "give each example another's target, as a control");
    options.add(
        "test-share", test_share_, {0, 1},
        "of the rows, asked only by --split test and never examples; with 0, both splits ask all");
    declare_header_line(options, header_line_);
  }

  void prepare(Index world_seed, const Value& facts) override {
    tokenizer_ = open_vocabulary(facts);
    if (tokenizer_->frames())
      throw UsageError(
          "few-shot prompts are for a model that predicts next tokens, and BERT's do not");
    if (shots_.empty()) throw UsageError("--shots needs a number");
    for (const Index shots : shots_) {
      if (std::ranges::count(shots_, shots) > 1) throw UsageError("--shots has {} twice", shots);
    }
    read_rows(facts);
    require_same_files(facts);
    divide_rows(world_seed);
    for (const Row& row : rows_) at_place(row.place, [&] { return tensors_for(row, {}, {}); });
    make_paths_absolute();
  }

  void read_rows(const Value& facts) {
    const std::string contents = read_text_file(data_);
    CsvReader reader(contents, data_,
                     {.header_line = header_line_,
                      .may_have_titles = true,
                      .column = input_name_,
                      .may_lack_header = !facts.has("hash")});
    if (!reader.has_header()) header_line_ = 0;
    at_place(data_, [&] { find_columns(reader.header()); });
    for (Names cells; reader.next(cells);) {
      Row& row = rows_.emplace_back(Row{reader.place(), cells});
      for (std::string& cell : row.cells) cell = trim(cell);
      for (const auto& piece : template_.pieces()) require_cell(row, piece.column, reader.header());
      require_cell(row, foil_, reader.header());
      ShotText text;
      write(row, nullptr, text);
      row.question = row_key_of(text.text);
      longest_ = std::max(longest_, std::ssize(text.text) + std::ssize(row.cells[target_]));
    }
    if (rows_.empty()) throw UsageError("{}: has no rows under its header", data_);
    if (facts.has("hash")) return;
    for (const std::string& note : reader.notes()) warn(data_ + ": " + note);
  }

  void find_columns(const Names& header) {
    const Index input = at_place("--input", [&] { return column_named(header, input_name_); });
    target_ = at_place("--target", [&] { return column_named(header, target_name_); });
    if (input == target_) throw UsageError("--input and --target are the same column");
    if (!foil_name_.empty()) foil_ = column_named(header, foil_name_);
    template_ = at_place("--template",
                         [&] { return TextTemplate(template_text_, header, input, target_); });
  }

  static void require_cell(const Row& row, Index column, const Names& header) {
    if (column < 0 || !row.cells[column].empty()) return;
    throw UsageError("{}: {} is empty; fill it in or remove the row", row.place,
                     excerpt(header[column]));
  }

  void divide_rows(Index world_seed) {
    std::vector<std::size_t> questions;
    for (const Row& row : rows_) questions.push_back(row.question);
    sides_ = split_rows(questions, world_seed, test_share_);
    for (auto* side : {&sides_.train, &sides_.test}) std::ranges::sort(*side);
    if (test_share_ == 0) sides_.test = sides_.train;
    std::map<RowKey, Index> copies;
    Index most = 0;
    for (const RowNumber row : sides_.train) most = std::max(most, ++copies[rows_[row].question]);
    const Index others = std::ssize(sides_.train) - most;
    const Index shots = std::ranges::max(shots_);
    // A single example takes its wrong target from one more row.
    if (others >= shots + (shuffles_ && shots == 1 ? 1 : 0)) return;
    throw UsageError("{}: beside a query there are only {} rows, which are too few for --shots {}",
                     data_, others, shots);
  }

  const std::vector<RowNumber>& queries_of(Split split) const {
    return split == Split::train ? sides_.train : sides_.test;
  }

  Value facts() const override {
    return TextTask::facts()
        .set("train-prompts", std::ssize(sides_.train) * std::ssize(shots_))
        .set("test-prompts", std::ssize(sides_.test) * std::ssize(shots_));
  }
  double bytes_per_prompt() const override {
    return 3.0 * sizeof(TokenId) * static_cast<double>(longest_ * (std::ranges::max(shots_) + 1));
  }
  // Each has its own length, and the numbers of shots take turns, so that any --count has them all.
  Index alike_from(Split /*split*/, Index /*prompt*/) const override { return 1; }

  // Without a target, it stops where the answer would start.
  void write(const Row& row, const std::string* target, ShotText& text) const {
    for (const auto& [before, column, is_target] : template_.pieces()) {
      text.text += before;
      if (column < 0 || (is_target && target == nullptr)) return;
      text.add_field(is_target ? *target : row.cells[column], is_target ? ShotPart::example_target
                                                              : target != nullptr
                                                                  ? ShotPart::example_input
                                                                  : ShotPart::query_input);
    }
  }

  // Different rows, none of which asks the query's question. Fewer are the first of more.
  std::vector<const Row*> examples_for(RowNumber query, Index count, Random& random) const {
    const std::vector<RowNumber>& pool = sides_.train;
    Index next = std::ranges::upper_bound(pool, query) - pool.begin();
    std::vector<const Row*> examples;
    while (std::ssize(examples) < count) {
      const Index place =
          order_ == ExampleOrder::next ? next++ % std::ssize(pool) : random.below(std::ssize(pool));
      const Row* row = &rows_[pool[place]];
      if (row->question != rows_[query].question && std::ranges::count(examples, row) == 0)
        examples.push_back(row);
    }
    return examples;
  }

  // The wrong target of a single example. With as many tokens, the prompt keeps its length.
  const std::string& other_target(const Row& example, const Row& query, Random& random) const {
    const auto tokens = [&](const Row& row) {
      return tokenizer_->encode(" " + row.cells[target_]).ids.size();
    };
    const Row* found = &example;
    const Index size = std::ssize(sides_.train);
    for (Index i = 0, first = random.below(size); i < size; ++i) {
      const Row& row = rows_[sides_.train[(first + i) % size]];
      if (row.question == query.question || row.cells[target_] == example.cells[target_]) continue;
      found = &row;
      if (tokens(row) == tokens(example)) break;
    }
    return found->cells[target_];
  }

  Record draw(const Draw& draw) const override {
    const std::vector<RowNumber>& queries = queries_of(draw.split);
    if (queries.empty())
      throw UsageError("{}: the {} split has no rows; see --test-share", data_,
                       name_of(draw.split));
    const Index shots = shots_[draw.first % std::ssize(shots_)];
    const Index number = draw.first / std::ssize(shots_);
    const RowNumber query = queries[number % std::ssize(queries)];
    Random random(Draw{draw.seed, draw.split, number}.streams(Purpose::choices));
    const std::vector<const Row*> examples = examples_for(query, shots, random);
    Names targets;
    for (Index i = 0; i < shots; ++i)
      targets.push_back(examples[(i + (shuffles_ ? 1 : 0)) % shots]->cells[target_]);
    if (shuffles_ && shots == 1) targets[0] = other_target(*examples[0], rows_[query], random);
    return {
        Value::object({{"task", Value::object({{"shots", shots}})},
                       {"vocab", tokenizer_->size()},
                       {"classes", tokenizer_->size()},
                       {"answers", true}}),
        at_place(rows_[query].place, [&] { return tensors_for(rows_[query], examples, targets); })};
  }

  // How many of these tokens the text has too. One may straddle its end.
  Index tokens_within(std::string_view text, const TokenIds& ids) const {
    return std::ranges::mismatch(ids, tokenizer_->encode(text).ids).in1 - ids.begin();
  }

  TensorMap tensors_for(const Row& query, std::span<const Row* const> examples,
                        const Names& example_targets) const {
    ShotText shot{unescaped(prefix_)};
    for (std::size_t i = 0; i < examples.size(); ++i)
      write(*examples[i], &example_targets[i], shot);
    write(query, nullptr, shot);
    const std::string question = shot.text;
    shot.add_field(query.cells[target_], ShotPart::answer);
    const TokenIds ids = tokenizer_->encode(shot.text).ids;
    const Index length = std::ssize(ids);
    TokenIds types(length);
    Index first = 0;  // in the end, of the answer
    for (const auto& field : shot.fields) {
      const std::string_view text = shot.text;
      first = tokens_within(text.substr(0, field.first), ids);
      const Index end = std::max(first, tokens_within(text.substr(0, field.end), ids));
      std::fill(types.begin() + first, types.begin() + end, static_cast<TokenId>(field.part));
    }
    if (first == 0 || first == length)
      throw UsageError("its question and answer run into one token; put a space between them");
    TokenIds targets(length, -1);
    std::copy(ids.begin() + first, ids.end(), targets.begin() + first - 1);
    TensorMap tensors{{"tokens", Tensor::of({1, length}, ids)},
                      {"targets", Tensor::of({1, length}, targets)},
                      {"token_types", Tensor::of({1, length}, types)},
                      {"row_keys", Tensor::of({1}, std::vector{query.question})}};
    if (foil_ < 0) return tensors;
    const TokenIds wrong = tokenizer_->encode(question + query.cells[foil_]).ids;
    for (const auto& [column, tokens] : {std::pair{target_, length}, {foil_, std::ssize(wrong)}}) {
      if (tokens == first + 1 &&
          (column == target_ || std::equal(ids.begin(), ids.begin() + first, wrong.begin())))
        continue;
      throw UsageError("{} is not one token, as a logit difference needs; remove the row or --foil",
                       excerpt(query.cells[column]));
    }
    if (wrong == ids)
      throw UsageError("its foil is its answer, so there is no difference to score");
    tensors["foil"] = Tensor::of({1}, TokenIds{wrong.back()});
    return tensors;
  }

  std::string input_name_ = "input";
  std::string target_name_ = "target";
  std::string foil_name_;
  std::vector<Index> shots_{5};
  std::string template_text_ = R"({input}: {target}\n)";
  std::string prefix_;
  ExampleOrder order_ = ExampleOrder::random;
  bool shuffles_ = false;
  double test_share_ = 0;
  std::optional<Index> header_line_;

  std::unique_ptr<Tokenizer> tokenizer_;
  TextTemplate template_;
  Index target_ = 0;
  Index foil_ = -1;
  std::vector<Row> rows_;
  Index longest_ = 0;  // bytes of a row's text
  RowSplit sides_;
};

}  // namespace

std::unique_ptr<Task> make_few_shot() { return std::make_unique<FewShot>(); }

}  // namespace iclab

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "core/error.h"
#include "core/hash.h"
#include "core/text.h"
#include "io/files/input_file.h"
#include "io/files/text_encoding.h"
#include "tasks/source.h"
#include "tasks/tables/name_index.h"
#include "tasks/tables/seen_rows.h"
#include "tasks/tables/table_features.h"
#include "tasks/task.h"

namespace iclab {
namespace {

constexpr Index kMostDescribed = 1 << 15;  // inputs, so that `columns` fits in a record's header

// Where each number of a point comes from. Padding counts as columns of zeros after the others.
struct Arrangement {
  Arrangement(Index dim, Index class_count)
      : columns(dim), signs(dim + 1, 1), classes(class_count) {
    std::iota(columns.begin(), columns.end(), 0);
    std::iota(classes.begin(), classes.end(), 0);
  }

  void scramble(Random random) {
    random.shuffle(std::span(columns));
    std::ranges::generate(signs, [&] { return random.sign(); });
    random.shuffle(std::span(classes));
  }

  std::vector<Index> columns;
  std::vector<float> signs;    // the last is the label's
  std::vector<float> classes;  // the label of each
};

// Prompts of rows from a CSV file, drawn without replacement from one side of a fixed split.
class Table : public Task {
  void declare(Options& options) override {
    options.add("data", path_, "the CSV file, if it is not named after the task or has moved");
    reading_.declare_columns(options);
    options.add("examples", examples_, kSizeOrZero, "labelled points in a prompt");
    options.add("queries", queries_, kSize, "points after them, whose labels no model sees");
    options.add("scramble", scramble_,
                "in each prompt, permute the columns and any classes, and flip the signs of the "
                "columns and the label");
    options.add("dim", padded_dim_, kSize, "pad the inputs with zeros to this many numbers");
    options.add("label-sd", label_sd_, {1e-6, 1e6},
                "the standard deviation that a numeric label is given; unset, 1");
    options.add("test-share", test_share_, {0, 1},
                "of the rows, kept for --split test; unset, 0.2");
    declare_split_by(options, split_by_);
    reading_.declare_reading(options);
  }

  void prepare(Index world_seed, const Value& facts) override {
    prepare_for({}, world_seed, facts);
  }

  void prepare_for(const TrainedData& trained, Index world_seed, const Value& facts) override {
    const bool is_stored = facts.has("hash");
    reading_.may_lack_header = !is_stored;
    reading_.gaps_end_counts = is_stored && !facts.has("columns");
    if (!is_stored) inherit_options(trained.task);
    // A model that was trained with --scramble expects no particular columns.
    const Value& earlier = is_stored || trained.task.get("scramble") == true ? facts : trained.task;
    const TableSchema known = TableSchema::of_task(earlier);
    std::string text = read_file(facts);
    reading_.missing_by_value =
        !compared_gaps_as_text(is_stored ? facts : trained.task, trained.task);
    table_.emplace(std::move(text), path_, reading_, known);
    if (!table_->has_header()) reading_.header_line = 0;
    split_ =
        table_->split(split_by_.value_or(SplitBy::position), world_seed, test_share_.value_or(0.2));
    if (!trained.rows.empty()) keep_training_rows_from_test(trained);
    if (test_share_ && split_.train.empty() && !table_->has_known_columns()) {
      throw UsageError("{}: --test-share leaves no training rows to standardise with; lower it",
                       path_);
    }
    features_.emplace(*table_, split_.train, known);
    choose_class_shares(earlier.get("class-shares"));
    reading_.target = table_->columns().back().name;
    if (features_->label_sd() == 0) {
      throw UsageError("{}: the target {} is the same in all training rows", path_,
                       excerpt(reading_.target));
    }
    if (features_->dim() > dim()) {
      throw UsageError(
          "{}: its columns make {} inputs, more than the {} of --dim or the model; leave some out "
          "with --ignore: {}",
          path_, features_->dim(), dim(), input_names());
    }
    // A stored hash means that the file was read before, so its warnings are not repeated.
    for (const auto& note : table_->notes()) {
      if (facts.get("hash") != hash_) warn(path_ + ": " + note);
    }
    warn_of_changes(known, facts);
    if (path_ != "-") path_ = std::filesystem::absolute(path_).lexically_normal();
  }

  // Whether an earlier run read this file with the same --missing, and matched no other spelling.
  bool compared_gaps_as_text(const Value& run, const Value& trained) const {
    return run.get("hash") == hash_ && !run.has("missing-by-value") &&
           (trained.get("hash") != hash_ || names_from(trained.get("missing")) == reading_.missing);
  }

  void keep_training_rows_from_test(const TrainedData& trained) {
    std::optional<PromptSource> original;
    const SeenRows seen = find_seen_rows(*table_, trained, [&]() -> const NumericTable* {
      if (trained.task.get("name") != "table") return nullptr;
      try {
        if (!original) original = PromptSource::stored(trained.task);
      } catch (const UsageError&) {
        return nullptr;  // it has gone or changed
      }
      const auto& table = dynamic_cast<const Table&>(original->task()).table_;
      return table ? &*table : nullptr;
    });
    seen_rows_ = keep_from_test(split_, seen.is_trained);
    if (!seen.lacking.empty()) {
      warn(
          fmt::format("{}: without values in {}, the model's training rows cannot all be "
                      "recognised, so it may have been trained on these test rows",
                      path_, excerpt(join(seen.lacking))));
    } else if (table_->has_known_columns() && !test_share_ &&
               std::ranges::count(seen.is_trained, true) == 0) {
      warn(
          fmt::format("{}: the model has seen none of these {} rows, and the test side is {} of "
                      "them; --test-share 1 takes them all",
                      path_, seen.is_trained.size(), split_.test.size()));
    }
  }

  // A model's classes keep their shares in its training rows, as a number keeps its mean.
  void choose_class_shares(const Value& known) {
    class_shares_ = features_->class_shares();
    if (!table_->has_known_columns() || !known.is_array() ||
        known.as_array().size() != class_shares_.size())
      return;
    std::ranges::transform(known.as_array(), class_shares_.begin(),
                           [](const Value& share) { return share.as_number(); });
  }

  void inherit_options(const Value& task) {
    if (task.get("name") != "table") return;
    if (reading_.target.empty()) reading_.target = task.get("target").text();
    if (!NameIndex({task.get("target").text()}).find(reading_.target)) return;
    if (reading_.missing.empty()) reading_.missing = names_from(task.get("missing"));
    if (reading_.not_missing.empty()) reading_.not_missing = names_from(task.get("not-missing"));
    if (!reading_.header_line && task.get("header-line") == 0) reading_.header_line = 0;
  }

  void warn_of_changes(const TableSchema& known, const Value& facts) const {
    if (facts.has("hash") && facts.get("hash") != hash_)
      warn(path_ + ": has changed; its old rows keep their sides, as it is split by content");
    const bool is_new_table = !known.empty() && !table_->has_known_columns();
    Names inputs = names_in(table_->columns());
    inputs.pop_back();
    if (is_new_table && NameIndex(inputs).lacks(known.input_names()).empty()) {
      warn(fmt::format(
          "{}: the model predicts {}, and here the target is {}; its inputs are found by name",
          path_, excerpt(known.target().name), excerpt(reading_.target)));
    } else if (is_new_table) {
      warn(fmt::format(
          "{}: the model predicts {} from {}, and here gets other columns by position: {}; a "
          "renamed column must keep its place for a training row to be recognised",
          path_, excerpt(known.target().name), excerpt(join(known.input_names())),
          excerpt(input_names())));
    }
    if (seen_rows_ > 0) {
      warn(
          fmt::format("{}: the model was trained on {} of the test rows; the test side is now {} "
                      "rows that it has not seen",
                      path_, seen_rows_, split_.test.size()));
    }
  }

  std::vector<RowKey> row_keys(const Draw& draw) const override {
    std::vector<RowKey> keys;
    for (const RowNumber row : draw.split == Split::train ? split_.train : split_.test)
      keys.push_back(table_->keys()[row]);
    return keys;
  }

  std::string read_file(const Value& facts) {
    if (path_.empty()) throw UsageError("name the file: gen-task table FILE --target COLUMN");
    std::error_code ignored;
    if (facts.has("hash") && (path_ == "-" || !std::filesystem::exists(path_, ignored))) {
      throw UsageError("the table {} has gone; say where it is now with --data FILE", path_);
    }
    std::string bytes = InputFile(path_).read_all();
    hash_ = Hash().add(bytes).digest();
    if (facts.has("hash") && facts.get("hash") != hash_ && split_by_ != SplitBy::content) {
      throw UsageError(
          "the table {} has changed since these prompts or this model were made, so its "
          "test rows would differ; name the original with --data FILE, or test on unseen rows with "
          "gen-task table FILE --like MODEL",
          path_);
    }
    return at_place(path_, [&] { return file_as_utf8(std::move(bytes)); });
  }

  std::string input_names() const {
    std::vector<std::string> names;
    for (const TableColumn& column : table_->columns()) {
      const auto count = column.categories.size();
      names.push_back(count > 2 ? fmt::format("{} ({})", column.name, count) : column.name);
    }
    names.pop_back();
    return join(names);
  }

  Index dim() const { return padded_dim_.value_or(features_->dim()); }
  Index classes() const { return std::ssize(features_->class_shares()); }

  // `target-sd` is what a label of 1 stands for. Scrambled classes are equally likely.
  Value facts() const override {
    const auto only_if = [](bool applies, const Value& value) { return applies ? value : Value(); };
    return Value::object(
        {{"hash", hash_},
         {"target-mean", only_if(classes() == 0, features_->label_mean())},
         {"target-sd", only_if(classes() == 0, features_->label_sd() / label_sd_.value_or(1))},
         {"class-names",
          only_if(classes() > 0, Value::array_of(table_->columns().back().categories))},
         {"class-shares", only_if(classes() > 0 && !scramble_, Value::array_of(class_shares_))},
         {"missing-by-value", only_if(table_->has_respelled_gaps(), true)},
         {"seen-rows", only_if(seen_rows_ > 0, seen_rows_)},
         {"columns", features_->dim() <= kMostDescribed ? features_->schema().stored() : Value()}});
  }

  double bytes_per_prompt() const override {
    return static_cast<double>(Index{sizeof(float)} * (examples_ + queries_) * (dim() + 1));
  }

  void write_point(const float* row, const Arrangement& order, float* x, float* y) const {
    const Index width = features_->dim();
    for (Index c = 0; c < std::ssize(order.columns); ++c)
      x[c] = order.columns[c] < width ? order.signs[c] * row[order.columns[c]] : 0;
    *y = classes() > 0
             ? order.classes[static_cast<Index>(row[width])]
             : order.signs.back() * row[width] * static_cast<float>(label_sd_.value_or(1));
  }

  Record draw(const Draw& draw) const override {
    const Index points = examples_ + queries_;
    const auto& side = draw.split == Split::train ? split_.train : split_.test;
    if (points > std::ssize(side)) {
      throw UsageError("{}: a prompt needs {} rows and the {} side has {}; lower --examples", path_,
                       points, name_of(draw.split), side.size());
    }
    Record record{Value::object({{"queries", queries_}}),
                  {{"x", Tensor(DType::f32, {draw.count, points, dim()})},
                   {"y", Tensor(DType::f32, {draw.count, points})}}};
    float* x = record.tensors["x"].values<float>().data();
    float* y = record.tensors["y"].values<float>().data();
    std::vector<Index> rows(points);
    std::vector<RowKey> keys;
    std::vector<float> label_signs;
    std::vector<float> class_labels;
    TableFeatures::Scratch scratch;
    for (Index i = 0; i < draw.count; ++i) {
      Random(draw.streams(Purpose::choices), i).draw_distinct(std::ssize(side), rows);
      Arrangement order(dim(), classes());
      if (scramble_) order.scramble(Random(draw.streams(Purpose::scramble), i));
      label_signs.push_back(order.signs.back());
      class_labels.insert(class_labels.end(), order.classes.begin(), order.classes.end());
      for (const Index r : rows) {
        write_point(features_->row(side[r], scratch), order, std::exchange(x, x + dim()), y++);
        keys.push_back(table_->keys()[side[r]]);
      }
    }
    record.tensors["row_keys"] = Tensor::of({draw.count, points}, keys);
    record.fields.set("per_position", Value::Array{"row_keys"});
    if (classes() > 0) record.fields.set("classes", classes());
    if (scramble_ && classes() > 0)
      record.tensors["class_labels"] = Tensor::of({draw.count, classes()}, class_labels);
    if (scramble_ && classes() == 0)
      record.tensors["label_sign"] = Tensor::of({draw.count}, label_signs);
    return record;
  }

  std::string path_;
  TableOptions reading_;
  Index examples_ = 32;
  Index queries_ = 1;
  bool scramble_ = false;
  std::optional<Index> padded_dim_;
  std::optional<double> label_sd_;
  std::optional<double> test_share_;
  std::optional<SplitBy> split_by_;

  std::string hash_;
  std::optional<NumericTable> table_;
  RowSplit split_;
  Index seen_rows_ = 0;  // that were taken off the test side
  std::optional<TableFeatures> features_;
  std::vector<double> class_shares_;
};

}  // namespace

std::unique_ptr<Task> make_table() { return std::make_unique<Table>(); }

}  // namespace iclab

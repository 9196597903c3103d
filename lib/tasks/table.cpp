#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "core/error.h"
#include "core/hash.h"
#include "core/text.h"
#include "records/input_file.h"
#include "tasks/numeric_table.h"
#include "tasks/task.h"

namespace iclab {
namespace {

// Prompts of rows from a CSV file, drawn without replacement from one side of a fixed split.
class Table : public Task {
  void declare(Options& options) override {
    options.add("data", path_, "the CSV file, if it is not named after the task or has moved");
    options.add("target", target_, "the column to predict").shown_as("COLUMN");
    options.add("ignore", ignored_, "a column to leave out").shown_as("COLUMN");
    options.add("examples", examples_, kSizeOrZero, "labelled points in a prompt");
    options.add("queries", queries_, kSize, "points after them, whose labels no model sees");
    options.add("scramble", scramble_,
                "in each prompt, permute the columns and flip their signs and the label's");
  }

  void prepare(Index world_seed, const Value& facts) override {
    const NumericTable table = parse_numeric_table(read_file(facts), path_, target_, ignored_);
    if (path_ != "-") path_ = std::filesystem::absolute(path_).lexically_normal();
    dim_ = table.width() - 1;
    split_ = split_rows(table, world_seed);
    standardise(table);
    if (target_sd_ == 0) {
      throw UsageError("{}: the target {} is the same in all training rows", path_,
                       excerpt(target_));
    }
  }

  std::string read_file(const Value& facts) {
    if (path_.empty()) throw UsageError("name the file: gen-task table FILE --target COLUMN");
    std::error_code ignored;
    if (facts.has("hash") && (path_ == "-" || !std::filesystem::exists(path_, ignored))) {
      throw UsageError("the table {} has gone; say where it is now with --data FILE", path_);
    }
    std::string text = InputFile(path_).read_all();
    hash_ = Hash().add(text).digest();
    if (facts.has("hash") && facts.get("hash") != hash_) {
      throw UsageError(
          "the table {} has changed since these prompts or this model were made, so its "
          "test rows would differ; name the original with --data FILE",
          path_);
    }
    return text;
  }

  // With the mean and standard deviation of the training rows. A constant column becomes 0.
  void standardise(const NumericTable& table) {
    const auto count = static_cast<double>(split_.train.size());
    values_.resize(table.values.size());
    for (Index c = 0; c <= dim_; ++c) {
      const double origin = table.row(split_.train.front())[c];  // keeps a constant column exact
      double mean = 0;
      double variance = 0;
      for (const Index r : split_.train) mean += (table.row(r)[c] - origin) / count;
      mean += origin;
      for (const Index r : split_.train) variance += std::pow(table.row(r)[c] - mean, 2) / count;
      const double sd = std::sqrt(variance);
      for (Index r = 0; r < table.rows(); ++r) {
        values_[r * (dim_ + 1) + c] =
            sd > 0 ? static_cast<float>((table.row(r)[c] - mean) / sd) : 0;
      }
      target_mean_ = mean;  // the target is the last column
      target_sd_ = sd;
    }
  }

  Value facts() const override {
    return Value::object(
        {{"hash", hash_}, {"target-mean", target_mean_}, {"target-sd", target_sd_}});
  }

  double bytes_per_prompt() const override {
    return static_cast<double>(Index{sizeof(float)} * (examples_ + queries_) * (dim_ + 1));
  }

  Record draw(const Draw& draw) const override {
    const Index points = examples_ + queries_;
    const auto& side = draw.split == Split::train ? split_.train : split_.test;
    if (points > std::ssize(side)) {
      throw UsageError("{}: a prompt needs {} rows and the {} side has {}; lower --examples", path_,
                       points, name_of(draw.split), side.size());
    }
    Record record{Value::object({{"queries", queries_}}),
                  {{"x", Tensor(DType::f32, {draw.count, points, dim_})},
                   {"y", Tensor(DType::f32, {draw.count, points})}}};
    float* x = record.tensors["x"].values<float>().data();
    float* y = record.tensors["y"].values<float>().data();
    std::vector<Index> rows(points);
    std::vector<Index> columns(dim_);
    std::vector<float> signs(dim_ + 1, 1);
    std::vector<float> label_signs;
    for (Index i = 0; i < draw.count; ++i) {
      Random(draw.streams(Purpose::choices), i).draw_distinct(std::ssize(side), rows);
      std::iota(columns.begin(), columns.end(), 0);
      if (scramble_) {
        Random random(draw.streams(Purpose::scramble), i);
        random.shuffle(std::span(columns));
        std::ranges::generate(signs, [&] { return random.sign(); });
        label_signs.push_back(signs[dim_]);
      }
      for (const Index r : rows) {
        const float* row = &values_[side[r] * (dim_ + 1)];
        for (Index c = 0; c < dim_; ++c) *x++ = signs[c] * row[columns[c]];
        *y++ = signs[dim_] * row[dim_];
      }
    }
    if (scramble_) record.tensors["label_sign"] = Tensor::of({draw.count}, label_signs);
    return record;
  }

  std::string path_;
  std::string target_;
  std::vector<std::string> ignored_;
  Index examples_ = 32;
  Index queries_ = 1;
  bool scramble_ = false;

  std::string hash_;
  Index dim_ = 0;
  RowSplit split_;
  std::vector<float> values_;  // [rows, dim + 1], standardised
  double target_mean_ = 0;
  double target_sd_ = 0;
};

}  // namespace

std::unique_ptr<Task> make_table() { return std::make_unique<Table>(); }

}  // namespace iclab

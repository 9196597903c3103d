#pragma once

#include <functional>
#include <memory>

#include "io/records/reader.h"

// Another program's predictions, a prompt at a time, whatever the format of their file.
namespace iclab {

// What the name of an array or a column says that its numbers are.
enum class Predicted { unnamed, values, logits, probabilities };
std::optional<Predicted> predicted_by_name(std::string_view name);

// What a file says about one prompt.
struct PromptPrediction {
  std::string origin;
  Predicted what = Predicted::unnamed;
  Tensor values{};                // float64, without an axis of prompts
  std::optional<Index> number{};  // of the prompt
  TensorMap copies{};             // of the prompt's own arrays, such as x, in float64

  // Only from a row for each position. Axis 0 of the values then goes with these.
  std::vector<Index> positions{};
  std::vector<double> labels{};  // the rows' `y`
  bool in_own_units = false;     // those of a table's target, as eval-risk writes them
};

class PredictionFile {
 public:
  explicit PredictionFile(const std::string& path);

  const std::string& name() { return reader_.input().name(); }
  // Null at the end. The result lasts until `pop`.
  const PromptPrediction* peek();
  void pop() { next_.reset(); }

 private:
  // Gives a line of text, or one prompt's part of a block of arrays.
  using Lines = std::function<std::optional<Record>()>;
  Lines open_lines();
  std::optional<Record> next_line();
  PromptPrediction gather_positions(Record first);

  FileReader reader_;
  Lines lines_;
  std::optional<Record> read_ahead_;
  std::optional<Value> method_;  // the fields that name it, in the first line
  std::optional<PromptPrediction> next_;
};

}  // namespace iclab

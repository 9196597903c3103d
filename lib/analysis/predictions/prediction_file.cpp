#include "analysis/predictions/prediction_file.h"

#include <algorithm>
#include <cmath>

#include "analysis/predictions/prediction_table.h"
#include "core/error.h"
#include "core/text.h"
#include "io/files/spool.h"
#include "io/folded_name.h"
#include "io/npy/npy.h"
#include "io/npy/npz.h"
#include "io/records/binary.h"
#include "io/records/json.h"
#include "io/records/ndjson.h"

namespace iclab {
namespace {

using NextLine = std::function<std::optional<Record>()>;

bool is_array_of_prompts(std::string_view name) {
  return name == "x" || name == "tokens" || name == "y" || name == "targets" || name == "label";
}

Tensor without_first_axis(const Tensor& tensor) {
  return tensor.converted(DType::f64).reshaped({tensor.shape().begin() + 1, tensor.shape().end()});
}

std::string place_of_entry(const std::string& file, Index entry) {
  return fmt::format("{}: entry {}", file, entry);
}

// Which of these names has the predictions: the one that says most, or else the only one.
std::string name_of_predictions(const Names& names) {
  if (names.size() == 1 && names[0] == "y") return names[0];
  Names others;
  std::ranges::copy_if(names, std::back_inserter(others), [](const std::string& name) {
    return !is_array_of_prompts(folded_name(name)) && name != "prompt";
  });
  const bool is_alone = std::ssize(names) - std::ranges::count(names, "prompt") == 1;
  const auto best = std::ranges::max_element(others, {}, predicted_by_name);
  if (best != others.end() && (predicted_by_name(*best) || is_alone)) return *best;
  throw UsageError("has no 'prediction', 'logits' or 'probabilities'{}",
                   names.empty() ? "" : ", but only " + excerpt(join(names)));
}

// The predictions of a block, and what may tell their order.
Names arrays_to_read(const std::map<std::string, Shape>& shapes) {
  Names names;
  for (const auto& entry : shapes) names.push_back(entry.first);
  const std::string predictions = name_of_predictions(names);
  const Shape& shape = shapes.at(predictions);
  std::erase_if(names, [&](const std::string& name) {
    return name != predictions && name != "prompt" && !is_array_of_prompts(folded_name(name));
  });
  for (const std::string& name : names) {
    if (!shapes.at(name).empty() && !shape.empty() && shapes.at(name)[0] == shape[0]) continue;
    throw UsageError("{} is {}, but axis 0 of each array must count the prompts", excerpt(name),
                     shape_text(shapes.at(name)));
  }
  return names;
}

NextLine npy_lines(InputFile& input) {
  const auto rows = std::make_shared<NpyRows>(input);
  arrays_to_read({{"the array", rows->shape()}});
  return [rows, &input, entry = Index{0}]() mutable -> std::optional<Record> {
    const auto row = at_place(input.name(), [&] { return rows->next(); });
    if (!row && !input.peek(1).empty())
      throw UsageError("{}: holds more than its one array; join them", input.name());
    if (!row) return std::nullopt;
    return Record{.tensors = {{"", without_first_axis(*row)}},
                  .origin = place_of_entry(input.name(), entry++)};
  };
}

// An archive has one array after another, so each waits in a temporary file.
NextLine npz_lines(InputFile& input) {
  const auto spools = std::make_shared<std::map<std::string, Spool>>();
  std::map<std::string, Shape> shapes;
  for_npz_arrays(input, [&](const std::string& name, InputFile& array) {
    NpyRows rows(array);
    shapes[name] = rows.shape();
    if (element_count(rows.shape()) == 0) return;
    while (const auto row = rows.next()) {
      const Tensor numbers = row->converted(DType::f64);
      (*spools)[name].add(
          {reinterpret_cast<char*>(numbers.bytes().data()), numbers.bytes().size()});
    }
  });
  return [spools, shapes, names = arrays_to_read(shapes), file = input.name(),
          entry = Index{0}]() mutable -> std::optional<Record> {
    Record line{.origin = place_of_entry(file, entry++)};
    for (const std::string& name : names) {
      const auto bytes = (*spools)[name].take();
      if (!bytes) return std::nullopt;
      const Shape& shape = shapes.at(name);
      line.tensors[name] =
          Tensor::copy_of(DType::f64, {shape.begin() + 1, shape.end()}, bytes->data());
    }
    return line;
  };
}

// Safetensors files end to end. They are read as weights are, so a large one is mapped.
NextLine safetensors_lines(InputFile& input) {
  return [&input, block = Record(), names = Names(), count = Index{0}, done = Index{0},
          entry = Index{0}]() mutable -> std::optional<Record> {
    while (done == count) {
      if (input.peek(1).empty()) return std::nullopt;
      at_place(input.name(), [&] {
        if (!binary_record_follows(input)) throw UsageError("other data follow its safetensors");
        block = read_binary(input, Contents::weights);
        if (block.kind() == "model") throw UsageError("is a model; name it without --predictions");
        std::map<std::string, Shape> shapes;
        for (const auto& [name, tensor] : block.tensors) shapes[name] = tensor.shape();
        names = arrays_to_read(shapes);
      });
      count = block.tensors.at(names[0]).shape()[0];
      done = 0;
    }
    Record line{.origin = place_of_entry(input.name(), entry++)};
    for (const std::string& name : names)
      line.tensors[name] = without_first_axis(block.tensors.at(name).slice(done, 1));
    ++done;
    return line;
  };
}

// Lines such as [0.5, 1.5].
NextLine list_lines(InputFile& input) {
  return [&input, number = Index{0}]() mutable -> std::optional<Record> {
    while (const auto text = input.read_line(kMaxHeaderBytes)) {
      const std::string origin = fmt::format("{}: line {}", input.name(), ++number);
      const std::string_view list = trim(without_byte_order_mark(*text));
      if (list.empty()) continue;
      Record line = at_place(origin, [&] {
        return parse_ndjson(to_json(Value::object({{"list", parse_json(list)}})));
      });
      line.origin = origin;
      return line;
    }
    return std::nullopt;
  };
}

NextLine object_lines(FileReader& reader) {
  return [&reader]() -> std::optional<Record> {
    auto line = reader.next();
    if (!line || line->kind() != "prompts") return line;
    for (auto& entry : line->tensors) entry.second = without_first_axis(entry.second);
    return line;
  };
}

// A field or a tensor, as float64.
Tensor numbers_named(const Record& line, const std::string& name) {
  if (const auto found = line.tensors.find(name); found != line.tensors.end())
    return found->second.converted(DType::f64);
  const Value& value = line.fields.get(name);
  if (value.is_number()) return Tensor::of({}, std::vector{value.as_number()});
  const Record parsed = parse_ndjson(to_json(Value::object({{name, Value::Array{value}}})));
  if (parsed.tensors.empty())
    throw UsageError("{} is {}, not numbers", excerpt(name), excerpt(to_json(value)));
  return without_first_axis(parsed.tensors.begin()->second);
}

bool line_has(const Record& line, std::string_view name) {
  return line.fields.has(name) || line.tensors.contains(name);
}

std::optional<Index> index_named(const Record& line, const std::string& name) {
  if (!line_has(line, name)) return std::nullopt;
  const Tensor number = numbers_named(line, name);
  const double value = number.size() == 1 ? number.values<double>()[0] : -1;
  if (!(value >= 0 && value <= kMaxCount) || std::trunc(value) != value)
    throw UsageError("'{}' must be one whole number, from 0", name);
  return static_cast<Index>(value);
}

PromptPrediction prediction_in(const Record& line) {
  if (line.fields.has("error"))
    throw UsageError("has no prediction, but the error {}",
                     excerpt(line.fields.get("error").text()));
  if (line.kind() == "risk") throw UsageError("is a risk; predictions are written by --per-prompt");
  Names names = tensor_names(line.tensors);
  for (const auto& member : line.fields.as_object()) {
    if (member.first != "kind") names.push_back(member.first);
  }
  const std::string name = name_of_predictions(names);
  PromptPrediction result{.origin = line.origin,
                          .what = predicted_by_name(name).value_or(Predicted::unnamed),
                          .values = numbers_named(line, name),
                          .number = index_named(line, "prompt"),
                          .in_own_units = line.kind() == "prediction"};
  // Of numbered states, `prediction` is only the likeliest, and the squared error is the mean's.
  if (result.in_own_units && line_has(line, "mean")) result.values = numbers_named(line, "mean");
  for (const std::string& other : names) {
    const bool is_copy =
        other != name && (is_array_of_prompts(other) || other == "X" || other == "Y");
    if (is_copy) result.copies[folded_name(other)] = numbers_named(line, other);
  }
  return result;
}

Value method_of(const Record& line) {
  Value method = Value::object();
  for (const char* key : {"method", "intervention", "where", "step"}) {
    if (line.fields.has(key)) method.set(key, line.fields.get(key));
  }
  return method;
}

// Adds a row to those of its prompt. The coordinates of a label have a row each, in order.
void add_position(const Record& row, PromptPrediction& prompt, std::vector<double>& values) {
  const PromptPrediction point = prediction_in(row);
  const auto position = index_named(row, "position");
  const Index output = index_named(row, "output").value_or(0);
  if (!position || !point.number) throw UsageError("a row needs both 'prompt' and 'position'");
  const Index size = point.values.size();
  const bool is_first = prompt.positions.empty();
  if (output == 0 && !is_first && *position <= prompt.positions.back()) {
    throw UsageError("position {} follows {} in prompt {}; sort the rows by prompt and position",
                     *position, prompt.positions.back(), *point.number);
  }
  if (output == 0) prompt.positions.push_back(*position);
  const Index earlier = std::ssize(prompt.positions) - 1;
  const Index before = std::ssize(values) - output;  // the numbers of those earlier positions
  if (size != prompt.values.size() || earlier < 0 || *position != prompt.positions.back() ||
      (earlier == 0 ? before != 0 : before % earlier != 0))
    throw UsageError("the rows of prompt {} differ in shape, or in 'output'", *point.number);
  std::ranges::copy(point.values.values<double>(), std::back_inserter(values));
  if (const auto y = point.copies.find("y"); y != point.copies.end())
    std::ranges::copy(y->second.values<double>(), std::back_inserter(prompt.labels));
}

}  // namespace

std::optional<Predicted> predicted_by_name(std::string_view name) {
  static const Names values = split("prediction,predictions,pred,preds,y pred,y hat,yhat", ',');
  const std::string folded = folded_name(name);
  if (folded == "logits") return Predicted::logits;
  if (folded == "probabilities" || folded == "probs") return Predicted::probabilities;
  return std::ranges::count(values, folded) > 0 ? std::optional(Predicted::values) : std::nullopt;
}

PredictionFile::PredictionFile(const std::string& path) : reader_(path) {}

PredictionFile::Lines PredictionFile::open_lines() {
  InputFile& input = reader_.input();
  if (npy_follows(input)) return npy_lines(input);
  if (npz_follows(input)) return npz_lines(input);
  if (binary_record_follows(input)) return safetensors_lines(input);
  // The first two signs of the text, past comments and whatever its encoding adds.
  std::string signs;
  bool is_comment = false;
  for (const char c : input.peek(4096)) {
    is_comment = c != '\n' && c != '\r' && (is_comment || c == '#' || c == '/' || c == '`');
    if (!is_comment && c > ' ' && c <= '~' && signs.size() < 2) signs += c;
  }
  if (signs.starts_with('{') || signs == "[{") return object_lines(reader_);
  if (signs.starts_with('[')) return list_lines(input);
  return std::bind_front(&PredictionTable::next, std::make_shared<PredictionTable>(input));
}

std::optional<Record> PredictionFile::next_line() {
  if (read_ahead_) return std::exchange(read_ahead_, std::nullopt);
  if (!lines_) lines_ = at_place(name(), [&] { return open_lines(); });
  auto line = lines_();
  if (!line) return line;
  const Value method = method_of(*line);
  if (!method_) method_ = method;
  if (method != *method_) {
    throw UsageError(
        "{}: has {} after {}; keep one method, as with jq 'select(.method == \"model\")'",
        line->origin, excerpt(method.text()), excerpt(method_->text()));
  }
  return line;
}

PromptPrediction PredictionFile::gather_positions(Record first) {
  PromptPrediction prompt = at_place(first.origin, [&] { return prediction_in(first); });
  prompt.copies.clear();
  const Value task = first.fields.get("task");
  std::vector<double> values;
  for (std::optional<Record> row = std::move(first); row; row = next_line()) {
    const Record& line = *row;
    const auto number = at_place(line.origin, [&] { return index_named(line, "prompt"); });
    if (number != prompt.number || line.fields.get("task") != task) {
      read_ahead_ = std::move(row);
      break;
    }
    at_place(line.origin, [&] { add_position(line, prompt, values); });
  }
  const Index count = std::ssize(prompt.positions);
  if (std::ssize(values) % count != 0)
    throw UsageError("{}: the positions of this prompt differ in their outputs", prompt.origin);
  prompt.values = Tensor::of({count, std::ssize(values) / count}, values);
  return prompt;
}

const PromptPrediction* PredictionFile::peek() {
  if (next_) return &*next_;
  auto line = next_line();
  if (!line) return nullptr;
  const Record& record = *line;
  next_ = line_has(record, "position")
              ? gather_positions(std::move(*line))
              : at_place(record.origin, [&] { return prediction_in(record); });
  return &*next_;
}

}  // namespace iclab

#include "io/records/prompts.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

Index count_field(const Value& fields, std::string_view name, Index least) {
  const Index value = at_place(name, [&] { return fields.at(name).as_integer(); });
  if (value < least || value > kMaxCount) throw UsageError("'{}' cannot be {}", name, value);
  return value;
}

Value without_place(Value fields) {
  fields.take("first");
  fields.take("total");
  return fields;
}

}  // namespace

bool is_prompts_field(std::string_view name) {
  return name == "first" || name == "total" || name == "queries" || name == "vocab" ||
         name == "classes";
}

std::string inputs_text(Index dim, Index label_dim) {
  return dim == 0 ? "tokens" : fmt::format("x [N, {}] with y [N, {}]", dim, label_dim);
}

Prompts::Prompts(Record record) : record_(std::move(record)) {
  record_.fields.set("kind", "prompts");
  at_place(record_.origin.empty() ? "prompts" : record_.origin, [&] {
    if ((find("x") != nullptr) == (find("tokens") != nullptr)) {
      throw UsageError(
          "a prompt has either 'x' and 'y' or 'tokens' and 'targets', as arrays of numbers");
    }
    for (const char* name : {"y", "y_clean", "weight", "targets", "label", "lengths"}) {
      if (record_.fields.has(name)) throw UsageError("'{}' is not made of numbers", name);
    }
    find("x") != nullptr ? check_vectors() : check_tokens();
    check_shape("weight", {count_, positions_});
    for (const auto& [name, tensor] : record_.tensors) {
      if (tensor.rank() > 0 && tensor.shape()[0] == count_) continue;
      throw UsageError("{} is {}, but axis 0 must count the {} prompts", excerpt(name),
                       shape_text(tensor.shape()), count_);
    }
    for (const char* name : {"vocab", "classes"}) {
      if (record_.fields.has(name)) count_field(record_.fields, name, 1);
    }
    if (const Value& follow = record_.fields.get("labels_follow"); !follow.is_null())
      at_place("labels_follow", [&] { return follow.as_bool(); });
    const Value& scale = record_.fields.get("label_scale");
    if (!scale.is_null() &&
        (scale != "numeric" || !record_.fields.has("classes") || label_dim_ > 1))
      throw UsageError(
          "'label_scale' can only be \"numeric\", with 'classes' and one label a point");
    if (!task().is_null() && !task().is_object()) {
      record_.fields.set("task", Value::object({{"name", task().text()}}));
    }
    place();
  });
}

void Prompts::check_shape(std::string_view name, const Shape& expected) const {
  const Tensor* tensor = find(name);
  if (tensor == nullptr || tensor->shape() == expected) return;
  const auto as_written = [&](const Shape& shape) {
    return shape_text(record_.from_text ? Shape(shape.begin() + 1, shape.end()) : shape);
  };
  throw UsageError("'{}' has the shape {}, but the inputs need {}", name,
                   as_written(tensor->shape()), as_written(expected));
}

void Prompts::check_vectors() {
  const Tensor& x = at("x");
  if (x.rank() != 3 || x.size() == 0) {
    throw UsageError("'x' must be {} and not empty",
                     record_.from_text ? "[N, d], a list of rows,"
                                       : "[B, N, d], not " + shape_text(x.shape()) + ",");
  }
  count_ = x.shape()[0];
  positions_ = x.shape()[1];
  dim_ = x.shape()[2];
  if (find("y") == nullptr) throw UsageError("'x' needs its labels, 'y'");
  if (find("lengths") != nullptr)
    throw UsageError("'lengths' applies only to tokens; write vector prompts unpadded");
  Shape labels{count_, positions_};
  if (at("y").rank() == 3) labels.push_back(label_dim_ = std::max<Index>(1, at("y").shape()[2]));
  check_shape("y", labels);
  check_shape("y_clean", labels);
  if (record_.fields.has("queries")) queries_ = count_field(record_.fields, "queries", 1);
  if (queries_ > positions_) {
    throw UsageError("'queries' is {}, but there are only {} points", queries_, positions_);
  }
  if (queries_ > 1 && record_.fields.get("labels_follow") == true)
    throw UsageError(
        "with 'labels_follow' there can be only one query, as the next would show its label");
}

void Prompts::check_tokens() {
  const Tensor& tokens = at("tokens");
  if (tokens.rank() != 2 || tokens.size() == 0) {
    throw UsageError("'tokens' must be {} and not empty",
                     record_.from_text ? "one list" : "[B, T]");
  }
  count_ = tokens.shape()[0];
  positions_ = queries_ = tokens.shape()[1];
  if ((find("targets") != nullptr) == (find("label") != nullptr)) {
    throw UsageError("'tokens' needs either 'targets' or one 'label'");
  }
  check_shape("targets", tokens.shape());
  check_shape("y_clean", tokens.shape());
  check_shape("token_types", tokens.shape());
  check_shape("label", {count_});
  check_shape("lengths", {count_});
}

const Tensor* Prompts::find(std::string_view name) const {
  const auto found = record_.tensors.find(name);
  return found == record_.tensors.end() ? nullptr : &found->second;
}

const Tensor& Prompts::at(std::string_view name) const {
  if (const Tensor* tensor = find(name)) return *tensor;
  fail_unknown("array of the prompts", name, tensor_names(record_.tensors));
}

bool Prompts::is_per_position(std::string_view name) const {
  const Shape& shape = at(name).shape();
  if (shape.size() < 2 || shape[1] != positions_) return false;
  for (const char* known : {"x", "y", "y_clean", "weight", "tokens", "targets", "token_types"}) {
    if (name == known) return true;
  }
  const Value& listed = record_.fields.get("per_position");
  return listed.is_array() && std::ranges::count(listed.as_array(), Value(name)) > 0;
}

std::optional<RunPlace> Prompts::place() const {
  const Value& fields = record_.fields;
  if (!fields.has("first") || !fields.has("total")) return std::nullopt;
  return RunPlace{count_field(fields, "first", 0),
                  fields.get("total") == "Infinity" ? kEndless : count_field(fields, "total", 1)};
}

void Prompts::set_place(std::optional<RunPlace> place) {
  if (!place) {
    record_.fields = without_place(std::move(record_.fields));
    return;
  }
  record_.fields.set("first", place->first);
  record_.fields.set("total", place->total == kEndless ? Value("Infinity") : Value(place->total));
}

Prompts Prompts::slice(Index begin, Index count) const {
  Prompts part = *this;
  part.count_ = count;
  for (auto& entry : part.record_.tensors) entry.second = entry.second.slice(begin, count);
  if (const auto whole = place()) part.set_place(RunPlace{whole->first + begin, whole->total});
  return part;
}

bool Prompts::is_like(const Prompts& other) const {
  const auto same_item = [](const auto& a, const auto& b) {
    return a.first == b.first && std::ranges::equal(std::span(a.second.shape()).subspan(1),
                                                    std::span(b.second.shape()).subspan(1));
  };
  return std::ranges::equal(record_.tensors, other.record_.tensors, same_item) &&
         without_place(record_.fields) == without_place(other.record_.fields);
}

Prompts Prompts::concatenate(std::span<const Prompts> blocks) {
  Prompts whole = blocks.front();
  whole.set_place(std::nullopt);
  for (auto& [name, tensor] : whole.record_.tensors) {
    std::vector<Tensor> parts;
    for (const auto& block : blocks) parts.push_back(block.at(name));
    tensor = Tensor::concatenate(parts);
    whole.count_ = tensor.shape()[0];
  }
  return whole;
}

std::string Prompts::inputs_text() const { return iclab::inputs_text(dim_, label_dim_); }

std::optional<Prompts> PromptGatherer::add(Prompts prompts) {
  constexpr std::size_t kMostPieces =
      1024;  // each has its own fields, which outweigh a tiny prompt
  std::optional<Prompts> full;
  if (!pending_.empty() && (bytes_ >= kBlockBytes || pending_.size() == kMostPieces ||
                            !pending_.front().is_like(prompts))) {
    full = finish();
  }
  bytes_ += prompts.record().tensor_bytes();
  pending_.push_back(std::move(prompts));
  return full;
}

std::optional<Prompts> PromptGatherer::finish() {
  if (pending_.empty()) return std::nullopt;
  Prompts block = Prompts::concatenate(pending_);
  pending_.clear();
  bytes_ = 0;
  return block;
}

}  // namespace iclab

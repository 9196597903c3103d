#include "model/alignment.h"

#include <algorithm>
#include <numeric>

#include "core/error.h"
#include "model/provenance.h"
#include "tasks/tables/name_index.h"

namespace iclab {
namespace {

bool are_same_kind(const TableSchema::Column& a, const TableSchema::Column& b) {
  return a.categories.empty() == b.categories.empty() &&
         (a.unit == b.unit || a.unit.empty() || b.unit.empty());
}

}  // namespace

Alignment::Alignment(const Model& model, const Prompts& first, bool keeps_head) {
  // With --scramble, a column or a class has no fixed place.
  if (!is_our_task(first.task()) || first.task().get("scramble") == true ||
      model.task.get("scramble") == true)
    return;
  if (keeps_head) align_classes(model, first);
  align_columns(model, first, keeps_head);
}

void Alignment::align_classes(const Model& model, const Prompts& first) {
  const Value& task = first.task();
  const Names known = class_names_of(model);
  const Names given = class_names_of_task(task);
  if (known.empty() || given.empty() || known == given) return;
  const NameIndex index(known);
  const Names unknown = index.lacks(given);
  if (unknown.size() == given.size()) {
    return warn(fmt::format(
        "{}: the model's classes are {} and the prompts' are {}; they are paired in that order",
        model.origin, excerpt(join(known)), excerpt(join(given))));
  }
  if (!unknown.empty()) {
    throw UsageError(
        "{}: the prompts have the classes {}, and the model knows only {}; rename them, or "
        "train it with --new-head",
        model.origin, excerpt(join(unknown)), excerpt(join(known)));
  }
  classes_ = std::ssize(known);
  for (const std::string& name : given) class_of_.push_back(index.find(name).value_or(0));
  task_changes_.set(task.has("labels") ? "labels" : "class-names", Value::array_of(known));
  if (!task.has("class-shares")) return;
  std::vector<double> shares(known.size());
  const Value::Array& given_shares = task.get("class-shares").as_array();
  for (std::size_t k = 0; k < std::min(given.size(), given_shares.size()); ++k)
    shares[class_of_[k]] += given_shares[k].as_number();
  task_changes_.set("class-shares", Value::array_of(shares));
}

void Alignment::align_columns(const Model& model, const Prompts& first, bool keeps_head) {
  const TableSchema known = TableSchema::of_task(model.task);
  const TableSchema given = TableSchema::of_task(first.task());
  if (known.empty() || given.empty() || known == given) return;
  std::vector<Index> starts{0};  // of each column's features
  for (const auto& column : given.columns)
    starts.push_back(starts.back() + std::ssize(column.means));
  if (starts[given.columns.size() - 1] > first.dim()) return;  // the prompts were edited

  const NameIndex index(given.input_names());
  for (const auto& column : std::span(known.columns).first(known.columns.size() - 1)) {
    const auto place = index.find(column.name);
    if (place && are_same_kind(column, given.columns[*place])) {
      add_inputs(column, given.columns[*place], starts[*place]);
      continue;
    }
    inputs_.clear();
    return warn(
        fmt::format("{}: the prompts lack the model's column {}, or hold another kind of value in "
                    "it, so it gets "
                    "the columns {} by position; draw them with gen-task --like MODEL",
                    model.origin, excerpt(column.name), excerpt(join(given.input_names()))));
  }
  if (const Names unused = NameIndex(known.names()).lacks(given.input_names()); !unused.empty()) {
    warn(fmt::format(
        "{}: the model does not use the columns {}; with gen-task --like MODEL, its training "
        "rows would be known without them",
        model.origin, excerpt(join(unused))));
  }
  inputs_.resize(std::max(model.spec.encoder.dim, std::ssize(inputs_)));

  TableSchema aligned = known;
  TableSchema::Column& target = aligned.columns.back() = given.target();
  if (!class_of_.empty()) target.categories = class_names_of(model);
  if (NameIndex({known.target().name}).find(target.name) && are_same_kind(known.target(), target)) {
    align_target(known.target(), target, first.task());
    if (model.task.has("class-shares") && target.categories == known.target().categories)
      task_changes_.set("class-shares", model.task.get("class-shares"));
  } else if (keeps_head) {
    warn(fmt::format("{}: the model predicts {}, and the prompts' target is {}", model.origin,
                     excerpt(known.target().name), excerpt(target.name)));
  }
  task_changes_.set("columns", aligned.stored());
  if (first.task().has("dim") || model.task.has("dim"))
    task_changes_.set("dim", std::ssize(inputs_));
}

// A value or an indicator is `x * sd + mean` in the prompts, and is then scaled as the model's was.
void Alignment::add_inputs(const TableSchema::Column& wanted, const TableSchema::Column& given,
                           Index start) {
  const NameIndex categories(given.categories);
  for (std::size_t f = 0; f < wanted.means.size(); ++f) {
    Affine value{start, given.sds[0], given.means[0]};
    if (!wanted.categories.empty()) {
      const auto k = categories.find(wanted.categories[wanted.categories.size() == 2 ? 1 : f]);
      if (!k) {
        value = {};
      } else if (given.categories.size() > 2) {
        value = {start + *k, given.sds[*k], given.means[*k]};
      } else if (given.categories.size() == 2 && *k == 0) {
        value = {start, -value.scale, 1 - value.shift};
      }
    }
    const double sd = wanted.sds[f];
    inputs_.push_back(
        sd > 0 ? Affine{value.source, value.scale / sd, (value.shift - wanted.means[f]) / sd}
               : Affine{});
  }
}

void Alignment::align_target(const TableSchema::Column& wanted, TableSchema::Column& given,
                             const Value& task) {
  if (!given.categories.empty()) return;
  const double size = task.has("label-sd") ? task.get("label-sd").as_number() : 1;
  label_ = {0, given.sds[0] / wanted.sds[0],
            size * (given.means[0] - wanted.means[0]) / wanted.sds[0]};
  given = wanted;
  task_changes_.set("target-mean", wanted.means[0]).set("target-sd", wanted.sds[0] / size);
}

Prompts Alignment::apply(const Prompts& block) const {
  if (class_of_.empty() && inputs_.empty()) return block;
  Record record = block.record();
  record.fields.set("task", Value(block.task()).merge(task_changes_));
  if (!class_of_.empty()) record.fields.set("classes", classes_);
  if (!class_of_.empty() || label_) {
    const char* name = block.has_tokens() ? "label" : "y";
    const Tensor given = block.at(name).converted(DType::f64);
    std::vector<double> labels;
    for (const double y : given.values<double>()) {
      if (label_) {
        labels.push_back(label_->scale * y + label_->shift);
      } else if (y >= 0 && y < static_cast<double>(class_of_.size())) {
        labels.push_back(static_cast<double>(class_of_[static_cast<Index>(y)]));
      } else {
        throw UsageError("{}: the label {} is none of its task's classes", record.origin, y);
      }
    }
    record.tensors[name] = Tensor::of(given.shape(), labels).converted(DType::f32);
  }
  if (!inputs_.empty()) {
    const Tensor given = block.at("x").converted(DType::f64);
    const Index points = block.count() * block.positions();
    std::vector<float> x;
    x.reserve(points * inputs_.size());
    for (Index p = 0; p < points; ++p) {
      const auto point = given.values<double>().subspan(p * block.dim(), block.dim());
      for (const auto& [source, scale, shift] : inputs_) {
        if (source >= block.dim())
          throw UsageError("{}: has fewer inputs than its task", record.origin);
        x.push_back(static_cast<float>(source < 0 ? shift : scale * point[source] + shift));
      }
    }
    record.tensors["x"] = Tensor::of({block.count(), block.positions(), std::ssize(inputs_)}, x);
  }
  return Prompts(std::move(record));
}

}  // namespace iclab

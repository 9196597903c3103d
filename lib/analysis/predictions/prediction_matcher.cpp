#include "analysis/predictions/prediction_matcher.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/options.h"
#include "core/warn_once.h"

namespace iclab {
namespace {

// Wide enough for numbers that went through bfloat16, or were printed with three digits.
constexpr double kRounding = 0.01;

std::vector<Index> position_range(Index first, Index end) {
  std::vector<Index> positions(end - first);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

// The positions that a list of `count` predictions stands for; empty if it fits none.
std::vector<Index> positions_for(Index count, const Prompts& block, const Prompt<double>& prompt) {
  if (count == block.positions() || count == prompt.length) return position_range(0, count);
  std::vector<Index> positions = position_range(prompt.examples, prompt.length);
  if (block.has_tokens())
    std::erase_if(positions, [&](Index t) { return prompt.weight_at(t) == 0; });
  if (std::ssize(positions) != count) positions.clear();
  return positions;
}

// The same for an array of [positions, outputs], where an axis of 1 may be left out.
std::vector<Index> positions_of(const PromptPrediction& given, Index outputs, const Prompts& block,
                                const Prompt<double>& prompt) {
  const Shape& shape = given.values.shape();
  const bool ends_in_outputs = !shape.empty() && shape.back() == outputs;
  const Index rank = std::ssize(shape) - (ends_in_outputs ? 1 : 0);
  if (rank > 1 || (!ends_in_outputs && outputs > 1)) return {};
  if (!given.positions.empty()) return given.positions;
  return positions_for(given.values.size() / outputs, block, prompt);
}

[[noreturn]] void fail_shape(const PromptPrediction& given, Index outputs, const Prompts& block,
                             const Prompt<double>& prompt) {
  Index least = prompt.length - prompt.examples;
  for (Index t = 0; block.has_tokens() && t < prompt.length; ++t)
    least -= prompt.weight_at(t) == 0 ? 1 : 0;
  const auto text = [&](Index positions) {
    return shape_text(outputs > 1 ? Shape{positions, outputs} : Shape{positions});
  };
  throw UsageError("has the shape {}, but its prompt needs {} for the {}, or {} for every position",
                   shape_text(given.values.shape()), text(least),
                   block.has_tokens() ? "scored tokens" : "queries", text(prompt.length));
}

bool is_whole(double value) { return std::trunc(value) == value; }

bool is_distribution(std::span<const double> point) {
  const double sum = std::accumulate(point.begin(), point.end(), 0.0);
  return std::ranges::min(point) >= 0 && std::abs(sum - 1) <= 2 * kRounding;
}

// Whether the labels are classes, and not also numbers.
bool has_only_classes(const Prompts& block, const PromptViews<double>& prompts) {
  const Value& fields = block.record().fields;
  if (fields.has("label_scale")) return false;
  return fields.has("classes") ||
         (block.has_tokens() && std::ranges::all_of(prompts.all(), [](const Prompt<double>& p) {
            return std::all_of(p.y, p.y + p.length, [](double y) { return y >= 0 && is_whole(y); });
          }));
}

// A name says what the numbers are. Without one, the shape and the numbers themselves do.
PredictionForm form_of(const PromptPrediction& given, const Prompts& block,
                       const PromptViews<double>& prompts) {
  if (given.what == Predicted::logits) return PredictionForm::logits;
  if (given.what == Predicted::probabilities) return PredictionForm::probabilities;
  const Value& fields = block.record().fields;
  const bool only_classes = has_only_classes(block, prompts);
  if (!only_classes && !fields.has("classes")) return PredictionForm::numbers;
  const std::span<const double> values = given.values.values<double>();
  const bool are_whole = std::ranges::all_of(
      values, [](double value) { return std::isnan(value) || is_whole(value); });
  const Index last = given.values.rank() == 0 ? 1 : given.values.shape().back();
  const bool fits_positions = !positions_of(given, 1, block, prompts[0]).empty();
  const bool fits_classes = last > 1 && (!fields.has("classes") || fields.get("classes") == last);
  if (fits_positions && are_whole && only_classes) return PredictionForm::classes;
  if (fits_positions && fits_classes && positions_for(1, block, prompts[0]).size() == 1 &&
      fields.has("classes") && !only_classes && given.what == Predicted::unnamed) {
    throw UsageError(
        "its {} numbers may be for the positions or for the classes; name them 'prediction' or "
        "'logits'",
        last);
  }
  const bool prefers_classes =
      fits_classes && only_classes && !positions_for(1, block, prompts[0]).empty();
  if (last == 1 || (fits_positions && !prefers_classes)) return PredictionForm::numbers;
  if (are_whole && only_classes && !fits_classes) return PredictionForm::classes;
  // Padding may be 0 or NaN, so one distribution among the positions decides.
  for (std::size_t start = 0; last > 0 && start < values.size(); start += last) {
    const auto point = values.subspan(start, last);
    if (std::ranges::any_of(point, [](double value) { return value < 0 || value > 1; })) break;
    if (is_distribution(point)) return PredictionForm::probabilities;
  }
  return PredictionForm::logits;
}

// `known` is the number that the prompts give, or 0. A model's vocabulary may be larger than that.
Index count_classes(const Shape& shape, const Prompts& block, Index known) {
  const Index count = shape.empty() ? 1 : shape.back();
  if (block.label_dim() > 1) throw UsageError("has classes, but the labels are vectors");
  if (count == 1) throw UsageError("has one number for a position, and needs one for each class");
  if (known > 0 && count != known && (count < known || !block.has_tokens())) {
    throw UsageError("has the shape {}, but its last axis must count the {} classes",
                     shape_text(shape), known);
  }
  return count;
}

// A table's labels are standardised, and --scramble may flip them.
struct LabelUnits {
  double origin = 0;
  double unit = 1;

  LabelUnits(const Prompts& block, Index prompt, bool in_own_units) {
    const Value& task = block.task();
    if (!in_own_units || !task.get("target-sd").is_number() || !task.get("target-mean").is_number())
      return;
    origin = task.get("target-mean").as_number();
    unit = task.get("target-sd").as_number();
    if (const Tensor* signs = block.find("label_sign"))
      unit *= signs->slice(prompt, 1).converted(DType::f64).values<double>()[0];
  }
  double standardised(double value) const { return (value - origin) / unit; }
};

[[noreturn]] void fail_order(std::string_view name) {
  throw UsageError(
      "its '{}' differs from the prompt's; the predictions are in another order, or for other "
      "prompts",
      name);
}

// A copy may have only the queries' part of an array, or lack the padding of tokens.
void check_copy(const std::string& name, const Tensor& copy, const Prompts& block, Index i) {
  const Tensor* array = block.find(name);
  if (array == nullptr) return;
  const Tensor numbers = array->slice(i, 1).converted(DType::f64);
  std::span<const double> own = numbers.values<double>();
  const std::span<const double> given = copy.values<double>();
  const bool is_queries = copy.size() * block.positions() == numbers.size() * block.queries();
  if (given.size() < own.size() && (is_queries || block.has_tokens()))
    own = is_queries ? own.last(given.size()) : own.first(given.size());
  if (given.size() != own.size()) fail_order(name);
  double largest = 0;
  for (const double value : own) largest = std::max(largest, std::abs(value));
  const bool are_ids = block.has_tokens() && std::ranges::all_of(own, is_whole);
  const double allowed = are_ids ? 0 : kRounding * std::max(largest, kRounding);
  for (std::size_t j = 0; j < own.size(); ++j) {
    const bool is_unscored = name == "targets" && own[j] == -1;
    if (!is_unscored && !(std::abs(given[j] - own[j]) <= allowed)) fail_order(name);
  }
}

void check_row_labels(const PromptPrediction& given, const Prompt<double>& prompt,
                      const LabelUnits& units) {
  if (given.positions.empty()) return;
  if (given.positions.back() >= prompt.length) {
    throw UsageError("has the position {}, but those of its prompt are 0..{}",
                     given.positions.back(), prompt.length - 1);
  }
  if (std::ssize(given.labels) != std::ssize(given.positions) * prompt.label_dim) return;
  const double* label = given.labels.data();
  for (const Index t : given.positions) {
    for (Index j = 0; j < prompt.label_dim; ++j) {
      const double own = prompt.y[t * prompt.label_dim + j];
      const double error = std::abs(units.standardised(*label++) - own);
      const double allowed = std::min(0.5, kRounding * (1 + std::abs(own)));
      if (prompt.weight_at(t) > 0 && !(error <= std::max(allowed, 1e-6 * std::abs(own))))
        fail_order("y");
    }
  }
}

}  // namespace

PredictionMatcher::PredictionMatcher(const PromptPrediction& first, const Prompts& block,
                                     std::optional<Coverage> at)
    : classes_(block.record().fields.has("classes")
                   ? block.record().fields.get("classes").as_integer()
                   : 0),
      outputs_(block.label_dim()) {
  const PromptViews<double> prompts(block);
  at_place(first.origin, [&] {
    if (first.values.size() == 0) throw UsageError("holds no numbers");
    form_ = form_of(first, block, prompts);
    if (form_ == PredictionForm::numbers && has_only_classes(block, prompts)) {
      warn_once(first.origin +
                ": the labels are classes, but these are fractions, so they get mse; for accuracy, "
                "give classes, or logits with an axis of classes");
    }
    if (form_ == PredictionForm::logits || form_ == PredictionForm::probabilities)
      outputs_ = count_classes(first.values.shape(), block, classes_);
    if (block.has_tokens()) return;
    const std::vector<Index> positions = positions_of(first, outputs_, block, prompts[0]);
    if (positions.empty()) fail_shape(first, outputs_, block, prompts[0]);
    const bool has_examples = positions[0] < prompts[0].examples;
    if (at == Coverage::all && !has_examples && prompts[0].examples > 0)
      throw UsageError("predicts only at the queries, so --at all does not apply");
    coverage_ = at.value_or(has_examples ? Coverage::all : Coverage::queries);
  });
}

std::vector<Index> PredictionMatcher::scored_positions(const Prompt<double>& prompt) const {
  std::vector<Index> positions =
      position_range(coverage_ == Coverage::all ? 0 : prompt.examples, prompt.length);
  std::erase_if(positions, [&](Index t) { return prompt.weight_at(t) == 0; });
  return positions;
}

void PredictionMatcher::check_point(std::span<double> point, double label) const {
  const auto is_nan = [](double value) { return std::isnan(value); };
  if (std::ranges::any_of(point, is_nan)) throw UsageError("is NaN, and cannot be scored");
  const auto [least, most] = std::ranges::minmax(point);
  if (std::isinf(most) || (std::isinf(least) && form_ != PredictionForm::logits))
    throw UsageError("is infinite, and cannot be scored");
  if (form_ == PredictionForm::numbers) return;
  const bool is_one_class = form_ == PredictionForm::classes;
  const double count = !is_one_class  ? static_cast<double>(outputs_)
                       : classes_ > 0 ? static_cast<double>(classes_)
                                      : kSize.high;
  if (label < 0 || label >= count || !is_whole(label))
    throw UsageError("has the classes 0..{}, but the label is {}", count - 1, label);
  if (is_one_class && (most < 0 || most >= count || !is_whole(most)))
    throw UsageError("is {}, but the file started with classes, which are 0..{}", most, count - 1);
  if (form_ != PredictionForm::probabilities) return;
  if (!is_distribution(point))
    throw UsageError("has probabilities that are negative, or do not sum to 1; are they 'logits'?");
  for (double& value : point) value = std::log(value);
}

std::vector<double> PredictionMatcher::match(const PromptPrediction& given, const Prompts& block,
                                             const Prompt<double>& prompt, Index i) const {
  const std::vector<Index> scored = scored_positions(prompt);
  const std::vector<Index> positions = positions_of(given, outputs_, block, prompt);
  if (positions.empty() && !scored.empty()) fail_shape(given, outputs_, block, prompt);
  const LabelUnits units(block, i, given.in_own_units);
  for (const auto& [name, copy] : given.copies) check_copy(name, copy, block, i);
  check_row_labels(given, prompt, units);

  std::vector<double> values;
  for (const Index t : scored) {
    const auto found = std::ranges::lower_bound(positions, t);
    if (found == positions.end() || *found != t)
      throw UsageError("has no prediction at position {}, which is scored", t);
    const auto source =
        given.values.values<double>().subspan((found - positions.begin()) * outputs_, outputs_);
    for (const double value : source)
      values.push_back(form_ == PredictionForm::numbers ? units.standardised(value) : value);
    try {
      check_point(std::span(values).last(outputs_), prompt.y[t * prompt.label_dim]);
    } catch (const UsageError& error) {
      throw UsageError("the prediction at position {} {}", t, error.what());
    }
  }
  return values;
}

}  // namespace iclab

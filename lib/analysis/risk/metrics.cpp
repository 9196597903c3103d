#include "analysis/risk/metrics.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/options.h"

namespace iclab {
namespace {

Index best_at(const Predictions& predictions, Index prompt, Index position) {
  if (predictions.detail == Detail::summary)
    return predictions.summaries[predictions.slot(prompt, position)].best;
  return best_class({predictions.at(prompt, position), std::size_t(predictions.outputs)});
}

void require_class(const char* what, double number, Index classes) {
  if (number >= 0 && number < static_cast<double>(classes) && std::trunc(number) == number) return;
  throw UsageError("the {} {} is not one of the classes 0..{}", what, number, classes - 1);
}

double class_score(Metric metric, const Predictions& predictions, Index prompt, Index position,
                   double label, Index foil) {
  require_class("label", label, predictions.outputs);
  if (counts_successes(metric)) {
    const Index best = best_at(predictions, prompt, position);
    return best < 0 ? NAN : static_cast<double>(best == static_cast<Index>(label));
  }
  const LogitSummary summary = predictions.summary(prompt, position, label, foil);
  if (metric == Metric::probability) return std::exp(-summary.cross_entropy());
  if (metric == Metric::centred_logit) return summary.label - summary.mean;
  if (metric != Metric::logit_diff) return summary.cross_entropy();
  require_class("foil", static_cast<double>(foil), predictions.outputs);
  return summary.label - summary.foil;
}

// The mean class number under the softmax.
double mean_class(std::span<const double> logits) {
  const Index best = best_class(logits);
  if (best < 0) return NAN;
  double total = 0;
  double sum = 0;
  for (Index k = 0; k < std::ssize(logits); ++k) {
    const double weight = std::exp(logits[k] - logits[best]);
    total += weight;
    sum += weight * static_cast<double>(k);
  }
  return sum / total;
}

// The sum of p log(p / q), for the softmaxes p of `from` and q of `logits`. A class that one of
// them lacks has the probability 0 there.
double kl_divergence(std::span<const double> from, std::span<const double> logits) {
  const LogitSummary p = summarise_logits(from);
  const LogitSummary q = summarise_logits(logits);
  if (p.best < 0 || q.best < 0) return NAN;
  double sum = 0;
  for (std::size_t k = 0; k < from.size(); ++k) {
    const double log_p = from[k] - p.largest - p.log_total;
    if (log_p == -HUGE_VAL) continue;
    if (k >= logits.size() || logits[k] == -HUGE_VAL) return HUGE_VAL;
    sum += std::exp(log_p) * (log_p - (logits[k] - q.largest - q.log_total));
  }
  return sum;
}

}  // namespace

bool has_foils(const Prompts& block) { return PromptViews<float>(block.slice(0, 1))[0].foil >= 0; }

bool needs_all_logits(const Prompts& block) { return block.record().fields.has("label_scale"); }

Labels::Labels(const Prompts& block, ScoringRules rules)
    : prompts_(block),
      origin_text_(block.record().origin),
      rules_(std::move(rules)),
      are_answers_(rules_.matches_answers ||
                   (block.has_tokens() && block.record().fields.get("answers") == true)),
      table_rows_(table_rows_of(block)) {
  const Value& fields = block.record().fields;
  if (fields.has("label_scale")) numeric_classes_ = fields.get("classes").as_integer();
  if (block.task().get("name") == "few-shot" && block.task().get("shots").is_integer()) {
    shots_ = block.task().get("shots").as_integer();
    const Tensor* keys = block.find("row_keys");
    if (keys != nullptr && keys->rank() == 1) query_keys_ = keys->converted(DType::i64);
  }
  if (!block.task().get("target-sd").is_number() || !block.task().get("target-mean").is_number())
    return;
  unit_ = block.task().get("target-sd").as_number();
  origin_ = block.task().at("target-mean").as_number();
  if (const Tensor* signs = block.find("label_sign")) signs_ = signs->converted(DType::f64);
}

double Labels::in_own_units(double label, Index prompt) const {
  return origin_ + unit_ * label * (prompt < signs_.size() ? signs_.values<double>()[prompt] : 1);
}

std::vector<Metric> Labels::metrics_for(const Predictions& predictions) const {
  if (rules_.matches_answers) return {Metric::exact_match};
  std::vector<Metric> metrics;
  const bool as_numbers = !predictions.are_logits || numeric_classes_ > 0;
  if (as_numbers) metrics.push_back(Metric::mse);
  if (as_numbers && prompts_[0].y_clean != nullptr) metrics.push_back(Metric::excess);
  if (predictions.are_logits || numeric_classes_ > 0) metrics.push_back(Metric::accuracy);
  if (predictions.are_logits) metrics.push_back(Metric::cross_entropy);
  metrics.insert(metrics.end(), rules_.added.begin(), rules_.added.end());
  return metrics;
}

void Labels::require_metric(Metric metric, bool of_logits) const {
  const bool needs_numbers =
      metric == Metric::mse || metric == Metric::excess || metric == Metric::prediction;
  if (needs_numbers == of_logits) {
    throw UsageError("--metric {} does not apply to a method that predicts {}", name_of(metric),
                     of_logits ? "classes" : "numbers");
  }
  if (metric == Metric::excess && prompts_[0].y_clean == nullptr)
    throw UsageError("{}: --metric excess needs the array 'y_clean'", origin_text_);
  for (Index i = 0; metric == Metric::logit_diff && i < count(); ++i) {
    const Prompt<double>& p = prompts_[i];
    if (p.foil < 0) {
      throw UsageError(
          "{}: logit_diff needs the wrong class of each prompt, as a whole number in 'foil'; see "
          "--foil of gen-task few-shot",
          origin_text_);
    }
    Index scored = 0;
    for (Index t = p.examples; t < p.length; ++t) scored += p.weight_at(t) > 0 ? 1 : 0;
    if (scored <= 1) continue;
    throw UsageError("{}: logit_diff needs an answer of one token or query, but a prompt has {}",
                     origin_text_, scored);
  }
}

Labels Labels::beside(std::span<const Predictions* const> references) const {
  Labels labels = *this;
  labels.references_ = references;
  return labels;
}

// Their places are left unset.
std::vector<Cell> Labels::cells_for(const Predictions& predictions) const {
  std::vector<Cell> cells;
  for (const Metric metric : metrics_for(predictions)) cells.push_back({.metric = metric});
  for (Index r = 0; r < std::ssize(references_); ++r) {
    const bool has_classes = references_[r]->are_logits;
    if (has_classes != predictions.are_logits && numeric_classes_ == 0) {
      throw UsageError("--distance-to: the baseline predicts {}, and the method beside it {}",
                       has_classes ? "classes" : "numbers", has_classes ? "numbers" : "classes");
    }
    const bool are_both_classes = has_classes && predictions.are_logits;
    cells.push_back(
        {.metric = are_both_classes ? Metric::kl : Metric::squared_distance, .reference = r});
  }
  return cells;
}

double Labels::distance(const Cell& cell, const Predictions& predictions, Index prompt,
                        Index position) const {
  const Predictions& reference = *references_[cell.reference];
  const std::span from(reference.at(prompt, position), reference.outputs);
  const std::span predicted(predictions.at(prompt, position), predictions.outputs);
  if (cell.metric == Metric::kl) return kl_divergence(from, predicted);
  if (reference.are_logits) return std::pow(mean_class(from) - predicted[0], 2);
  if (predictions.are_logits) return std::pow(mean_class(predicted) - from[0], 2);
  double sum = 0;
  for (std::size_t j = 0; j < from.size(); ++j)
    sum += std::pow(unit_ * (predicted[j] - from[j]), 2);
  return sum / static_cast<double>(from.size());
}

double Labels::point_score(Metric metric, const Predictions& predictions, Index prompt,
                           Index position) const {
  const Prompt<double>& p = prompts_[prompt];
  if (predictions.are_logits && metric != Metric::mse && metric != Metric::excess)
    return class_score(metric, predictions, prompt, position, p.y[position], p.foil);
  const std::span predicted(predictions.at(prompt, position), predictions.outputs);
  const double* label = (metric == Metric::excess ? p.y_clean : p.y) + position * p.label_dim;
  if (predictions.are_logits) return std::pow(mean_class(predicted) - *label, 2);
  if (metric == Metric::exact_match)  // of a generated token
    return std::isfinite(predicted[0]) ? static_cast<double>(predicted[0] == *label) : NAN;
  if (metric == Metric::accuracy) {  // of the nearest class
    const double nearest =
        std::clamp(std::round(predicted[0]), 0.0, static_cast<double>(numeric_classes_ - 1));
    return std::isfinite(predicted[0]) ? static_cast<double>(nearest == *label) : NAN;
  }
  double sum = 0;
  for (const double value : predicted) {
    sum += metric == Metric::prediction ? in_own_units(value, prompt)
                                        : std::pow(unit_ * (value - *label++), 2);
  }
  return sum / static_cast<double>(p.label_dim);
}

CellScore CellScore::operator-(const CellScore& other) const {
  CellScore difference = *this;
  difference.value -= other.value;
  for (std::size_t i = 0; i < points.size(); ++i)
    difference.points[i].score.sum -= other.points[i].score.sum;
  return difference;
}

std::span<const Index> Labels::rows_of(Index prompt) const {
  if (table_rows_.size() == 0) return {};
  return table_rows_.slice(prompt, 1).values<Index>();
}

CellScore Labels::cell_score(Cell cell, const Predictions& predictions, Index prompt, Index first,
                             Index end) const {
  CellScore total{cell};
  if (table_rows_.size() > 0) total.rows = rows_of(prompt).first(end);
  double sum = 0;
  double product = 1;
  for (Index t = first; t < end; ++t) {
    const double weight = prompts_[prompt].weight_at(t);
    if (weight == 0 || (cell.metric == Metric::logit_diff && t < examples())) continue;
    const double value = cell.reference < 0 ? point_score(cell.metric, predictions, prompt, t)
                                            : distance(cell, predictions, prompt, t);
    sum += weight * value;
    product *= value;
    total.weight += weight;
    if (!total.rows.empty()) total.points.push_back({total.rows[t], {weight * value, weight}});
  }
  total.value = sum / total.weight;
  // An answer is right if all its tokens are, and its probability is the product of theirs.
  const bool multiplies = counts_successes(cell.metric) || cell.metric == Metric::probability;
  if (are_answers_ && total.weight > 0 && !std::isnan(sum))
    total = {cell, multiplies ? product : sum, 1};
  if (query_keys_.size() > 0)
    total.points = {
        {query_keys_.values<Index>()[prompt], {total.value * total.weight, total.weight}}};
  return total;
}

CellScore Labels::score_queries(Metric metric, const Predictions& predictions, Index prompt) const {
  return cell_score({.metric = metric}, predictions, prompt, examples(), prompts_[prompt].length);
}

Index Labels::examples_before(const Prompt<double>& prompt, Index position) const {
  return shots_.value_or(std::min(position, prompt.examples));
}

std::vector<CellScore> Labels::score(const Predictions& predictions) const {
  const std::vector<Cell> cells = cells_for(predictions);
  std::vector<CellScore> scores;
  for (Index i = 0; i < prompts_.size(); ++i) {
    const Prompt<double>& prompt = prompts_[i];
    const bool apart = prompt.tokens != nullptr && rules_.tokens_apart && !are_answers_;
    for (Index first = predictions.first, end = 0; first < prompt.length; first = end) {
      end = apart || first < prompt.examples ? first + 1 : prompt.length;
      for (Cell cell : cells) {
        cell.examples = examples_before(prompt, first);
        cell.position = apart ? first : -1;
        if (scores.emplace_back(cell_score(cell, predictions, i, first, end)).weight == 0)
          scores.pop_back();
      }
    }
  }
  return scores;
}

bool Labels::scores_any(Coverage coverage) const {
  for (const Prompt<double>& p : prompts_.all()) {
    for (Index t = coverage == Coverage::all ? 0 : p.examples; t < p.length; ++t) {
      if (p.weight_at(t) > 0) return true;
    }
  }
  return false;
}

void Labels::add_outcomes(const Predictions& predictions, Index first_prompt,
                          std::vector<Outcome>& outcomes) const {
  for (Index i = 0; i < prompts_.size(); ++i) {
    const Prompt<double>& p = prompts_[i];
    if (p.label_dim > 1) throw UsageError("--metric needs one label a point, not {}", p.label_dim);
    const std::span<const Index> rows = rows_of(i);
    std::bitset<kJackknifeGroups> groups;
    for (const Index row : rows) groups.set(static_cast<std::size_t>(row) % kJackknifeGroups);
    for (Index t = p.examples; t < p.length; ++t) {
      if (p.weight_at(t) == 0) continue;
      const Index prompt = first_prompt + i;
      const Index unit = rows.empty() ? prompt : rows[t];
      if (predictions.are_logits) {
        const Index best = best_at(predictions, i, t);
        outcomes.push_back(
            {prompt, unit, groups, best < 0 ? NAN : static_cast<double>(best), p.y[t]});
      } else {
        outcomes.push_back({prompt, unit, groups, in_own_units(*predictions.at(i, t), i),
                            in_own_units(p.y[t], i)});
      }
    }
  }
}

void Labels::set_added_metrics(Value& row, const Predictions& predictions, Index prompt,
                               Index position) const {
  for (const Metric metric : rules_.added) {
    if (metric == Metric::logit_diff && position < examples()) continue;
    set_measurement(row, metric == Metric::probability ? "y_probability" : name_of(metric),
                    point_score(metric, predictions, prompt, position));
  }
}

std::vector<Value> Labels::prediction_fields(const Predictions& predictions, Index prompt) const {
  const Prompt<double>& p = prompts_[prompt];
  std::vector<Value> rows;
  for (Index t = predictions.first; t < p.length; ++t) {
    for (Index j = 0; j < p.label_dim && p.weight_at(t) > 0; ++j) {
      Value& row =
          rows.emplace_back(Value::object({{"position", t}, {"examples", examples_before(p, t)}}));
      if (p.label_dim > 1) row.set("output", j);
      if (predictions.are_logits) {
        const Index best = best_at(predictions, prompt, t);
        set_measurement(row, "prediction", best < 0 ? NAN : static_cast<double>(best));
        if (numeric_classes_ > 0)
          set_measurement(row, "mean",
                          mean_class(std::span(predictions.at(prompt, t), predictions.outputs)));
      } else {
        set_measurement(row, "prediction", in_own_units(predictions.at(prompt, t)[j], prompt));
      }
      row.set("y", in_own_units(p.y[t * p.label_dim + j], prompt));
      if (p.y_clean != nullptr)
        row.set("y_clean", in_own_units(p.y_clean[t * p.label_dim + j], prompt));
      set_added_metrics(row, predictions, prompt, t);
    }
  }
  return rows;
}

}  // namespace iclab

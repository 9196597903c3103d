#include "analysis/probe/probe_site.h"

#include <algorithm>

#include "analysis/risk/metrics.h"
#include "core/error.h"

namespace iclab {
namespace {

Index class_number(double value, const std::string& name) {
  if (value >= 0 && value < kSize.high && std::trunc(value) == value)
    return static_cast<Index>(value);
  throw UsageError("'{}' holds {}, which is not a class number; {}", name, value,
                   value == -100 ? "here -1 marks a point without one" : "use --as numbers");
}

}  // namespace

std::vector<double> ProbeSite::gather(const Tensor& captured,
                                      std::span<const ProbeSample> samples) const {
  std::vector<double> x(samples.size() * width_);
  const auto copy_from = [&](const auto* data) {
    for (Index i = 0; i < std::ssize(samples); ++i) {
      std::copy_n(data + (samples[i].prompt * captured.shape()[1] + samples[i].row) * width_,
                  width_, &x[i * width_]);
    }
  };
  captured.dtype() == DType::f32 ? copy_from(captured.values<float>().data())
                                 : copy_from(captured.values<double>().data());
  return x;
}

void ProbeSite::require_same_widths(std::span<const TargetValues> values) {
  Index outputs = 0;
  for (std::size_t t = 0; t < probes_.size(); ++t) {
    Probe& probe = probes_[t];
    if (probe.outputs > 0 && probe.outputs != values[t].width()) {
      throw UsageError(
          "'{}' has {} numbers in some prompts and {} in others; list it in per_position if it has "
          "one per point",
          targets_.all()[t].name, probe.outputs, values[t].width());
    }
    probe.first_output = outputs;
    probe.outputs = values[t].width();
    outputs += has_gaps(t) ? 0 : probe.outputs;
  }
  if (!fit_ && outputs > 0) fit_.emplace(width_, outputs);
}

void ProbeSite::learn(const Tensor& captured, std::span<const ProbeSample> samples,
                      std::span<const TargetValues> values) {
  require_same_widths(values);
  const auto x = gather(captured, samples);
  std::vector<double> y;
  for (const ProbeSample& sample : samples) {
    for (std::size_t t = 0; t < probes_.size(); ++t) {
      const auto value = values[t].at(sample.prompt, sample.point);
      if (!has_gaps(t)) y.insert(y.end(), value.begin(), value.end());
    }
  }
  if (fit_) fit_->add(x, y);
  for (std::size_t t = 0; t < probes_.size(); ++t) {
    if (has_gaps(t)) learn_alone(t, x, samples, values[t]);
  }
}

void ProbeSite::learn_alone(std::size_t target, std::span<const double> x,
                            std::span<const ProbeSample> samples, const TargetValues& values) {
  Probe& probe = probes_[target];
  std::vector<double> y;
  for (Index i = 0; i < std::ssize(samples); ++i) {
    const double value = values.at(samples[i].prompt, samples[i].point)[0];
    if (targets_.all()[target].is_gap(value)) {
      probe.fitted.add({.has_minus_one = value == -1});
      continue;
    }
    probe.fitted.add({.least = value, .greatest = value});
    if (is_class(target)) {
      const Index number = class_number(value, targets_.all()[target].name);
      if (std::ssize(probe.classes) == most_class_rows_) continue;
      probe.classes.push_back(number);
    } else {
      y.push_back(value);
    }
    probe.x.insert(probe.x.end(), x.begin() + i * width_, x.begin() + (i + 1) * width_);
  }
  if (y.empty()) return;
  if (!probe.own_fit) probe.own_fit.emplace(width_, 1);
  probe.own_fit->add(std::exchange(probe.x, {}), y);
}

double ProbeSite::kept_bytes() const {
  double bytes = 0;
  for (const Probe& probe : probes_) bytes += static_cast<double>(sizeof(double) * probe.x.size());
  return bytes;
}

void ProbeSite::solve() {
  if (fit_ && fit_->rows() > 0) ridge_ = fit_->solve(penalty_);
  for (Probe& probe : probes_) {
    if (probe.own_fit) probe.own_map = probe.own_fit->solve(penalty_);
    if (!probe.classes.empty())
      probe.own_map = fit_logistic(std::exchange(probe.x, {}), probe.classes, penalty_);
  }
}

void ProbeSite::score_prompt(std::size_t target, std::span<const ProbeSample> samples,
                             const TargetValues& values, const double* outputs, Index stride) {
  double sum = 0;
  double size = 0;
  double count = 0;
  std::vector<RowScore> errors;
  std::vector<RowScore> relative_errors;
  for (const ProbeSample& sample : samples) {
    const double* predicted = std::exchange(outputs, outputs + stride);
    const auto truth = values.at(sample.prompt, sample.point);
    if (has_gaps(target) && targets_.all()[target].is_gap(truth[0])) continue;
    double own_sum = 0;
    double own_size = 0;
    if (is_class(target)) {
      const Index number = class_number(truth[0], targets_.all()[target].name);
      const Index best = best_class({predicted, predicted + stride});
      own_sum = best < 0 ? NAN : static_cast<double>(best == number);
    } else {
      for (const double value : truth) {
        own_sum += std::pow(*predicted++ - value, 2);
        own_size += value * value;
      }
    }
    sum += own_sum;
    size += own_size;
    count += static_cast<double>(truth.size());
    if (sample.table_row < 0) continue;
    errors.push_back({sample.table_row, {own_sum, static_cast<double>(truth.size())}});
    relative_errors.push_back({sample.table_row, {own_sum, own_size}});
  }
  if (count == 0) return;
  probes_[target].error.add(sum / count, count, errors);
  if (is_class(target)) return probes_[target].error.count_successes();
  probes_[target].relative_error.add_ratio(sum, size, relative_errors);
  probes_[target].has_size = probes_[target].has_size || size > 0;
}

void ProbeSite::score(const Tensor& captured, std::span<const ProbeSample> samples,
                      std::span<const TargetValues> values) {
  require_same_widths(values);
  const auto x = gather(captured, samples);
  const auto numbers = ridge_ ? ridge_->apply(x) : std::vector<double>();
  for (std::size_t t = 0; t < probes_.size(); ++t) {
    const auto& map = has_gaps(t) ? probes_[t].own_map : ridge_;
    if (!map) continue;
    const auto own = has_gaps(t) ? map->apply(x) : std::vector<double>();
    const double* outputs = has_gaps(t) ? own.data() : numbers.data() + probes_[t].first_output;
    const Index stride = std::ssize(map->bias);
    for (Index first = 0, end = 1; first < std::ssize(samples); first = end++) {
      while (end < std::ssize(samples) && samples[end].prompt == samples[first].prompt) ++end;
      score_prompt(t, samples.subspan(first, end - first), values[t], outputs + first * stride,
                   stride);
    }
  }
}

std::vector<Value> ProbeSite::rows() const {
  std::vector<Value> rows;
  const auto add_row = [&](std::size_t target, const char* metric, const PromptMean& mean) {
    if (mean.count() == 0) return;
    mean.write_to(rows.emplace_back(
        Value::object({{"target", targets_.all()[target].name}, {"metric", metric}})));
    rows.back().set("prompts", mean.count());
  };
  for (std::size_t t = 0; t < probes_.size(); ++t) {
    if (probes_[t].has_size) add_row(t, "relative_error", probes_[t].relative_error);
    add_row(t, is_class(t) ? "accuracy" : "mse", probes_[t].error);
  }
  return rows;
}

}  // namespace iclab

#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "backend/cpu/cpu.h"

namespace iclab::cpu {

// Calls visit(offset, weight, error) for each number that the squared error counts.
template <class T, class Visit>
void for_errors(const Cpu<T>& cpu, const op::Loss& o, const Visit& visit) {
  const T share = 1 / static_cast<T>(o.cols);
  const T* const outputs = cpu(o.outputs);
  const T* const targets = cpu(o.targets);
  const T* const weights = cpu(o.weights);
  for (Index r = 0; r < o.rows; ++r) {
    if (weights[r] == 0) continue;
    for (Index i = r * o.cols; i < (r + 1) * o.cols; ++i)
      visit(i, share * weights[r], outputs[i] - targets[i]);
  }
}

// Calls visit(row, weight, offset of its target) for each row that the cross-entropy counts.
template <class T, class Visit>
void for_targets(const Cpu<T>& cpu, const op::Loss& o, const Visit& visit) {
  const T* const targets = cpu(o.targets);
  const T* const weights = cpu(o.weights);
  for (Index r = 0; r < o.rows; ++r) {
    if (weights[r] != 0) visit(r, weights[r], r * o.cols + static_cast<Index>(targets[r]));
  }
}

// For cross-entropy, `saved` gets the probabilities and then each row's log sum.
template <class T>
void run(const Cpu<T>& cpu, const op::Loss& o) {
  double sum = 0;
  if (o.kind == Loss::mse) {
    for_errors(cpu, o, [&](Index /*i*/, T weight, T error) { sum += weight * error * error; });
  } else {
    const T* const logits = cpu(o.outputs);
    T* const log_sums = cpu(o.saved) + o.rows * o.cols;
    cpu.in_parts(o.rows, o.cols, [&](Index first, Index rows) {
      cpu.math.softmax({rows, o.cols}, logits + first * o.cols, cpu(o.saved) + first * o.cols,
                       log_sums + first);
    });
    for_targets(cpu, o,
                [&](Index r, T weight, Index i) { sum += weight * (log_sums[r] - logits[i]); });
  }
  *cpu(o.loss) = static_cast<T>(sum);
}

// For cross-entropy, dlogits = weight (probabilities - one-hot target).
template <class T>
void run(const Cpu<T>& cpu, const op::LossBackward& o) {
  const op::Loss& f = o.forward;
  const T dloss = *cpu(o.dloss);
  T* const doutputs = cpu(o.doutputs);
  if (f.kind == Loss::mse) {
    return for_errors(
        cpu, f, [=](Index i, T weight, T error) { doutputs[i] += 2 * dloss * weight * error; });
  }
  T* const probabilities = cpu(f.saved);
  T* const scales = probabilities + f.rows * f.cols;
  std::fill_n(scales, f.rows, T{0});
  for_targets(cpu, f, [=](Index r, T weight, Index i) {
    scales[r] = dloss * weight;
    probabilities[i] -= 1;
  });
  cpu.in_parts(f.rows, f.cols, [&](Index first, Index rows) {
    cpu.math.scale_rows({rows, f.cols}, scales + first, probabilities + first * f.cols,
                        doutputs + first * f.cols, true);
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::AddLoss& o) {
  double& total = cpu(o.totals)->loss;
  total = (o.is_first ? 0 : total) + *cpu(o.loss);
}

// Calls work(number of the range, range). A small model's ranges are one job, which is done before
// a helper could wake.
template <class T, class Work>
void for_ranges(const Cpu<T>& cpu, DeviceSpan<WeightRange> ranges, Index size, const Work& work) {
  const Index jobs = cpu.helpers ? std::min(ranges.count, ceil_div(size, kLongestWeightRange)) : 1;
  const auto job = [&](Index part, Index /*thread*/) {
    for (Index i = ranges.count * part / jobs; i < ranges.count * (part + 1) / jobs; ++i)
      work(i, cpu(ranges)[i]);
  };
  cpu.helpers ? cpu.helpers->run(jobs, job) : job(0, 0);
}

template <class T>
void run(const Cpu<T>& cpu, const op::SumShards& o) {
  std::vector<double> squares(o.ranges.count);
  for_ranges(cpu, o.ranges, o.size, [&](Index i, WeightRange range) {
    T* const sum = cpu(o.gradients) + range.offset;
    for (Index s = 1; s < o.shards; ++s) cpu.math.add(range.size, sum, sum + s * o.size, sum);
    squares[i] = cpu.math.dot(range.size, sum, sum);
  });
  StepTotals* const totals = cpu(o.totals);
  for (Index s = 1; s < o.shards; ++s) totals->loss += totals[s].loss;
  totals->gradient_norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
}

template <class T>
void run(const Cpu<T>& cpu, const op::UpdateWeights& o) {
  const StepTotals& totals = *cpu(o.totals);
  if (!std::isfinite(totals.loss) || !std::isfinite(totals.gradient_norm)) return;
  const UpdateRule& rule = *cpu(o.rule);
  const AdamStep<T> decaying{.gradient_scale = T(rule.gradient_scale(totals.gradient_norm)),
                             .l2 = T(rule.l2),
                             .keep = T(rule.keep),
                             .one_minus_beta1 = T(1 - rule.beta1),
                             .one_minus_beta2 = T(1 - rule.beta2),
                             .step_size = T(rule.step_size),
                             .v_correction = T(rule.v_correction),
                             .eps = T(rule.eps)};
  for_ranges(
      cpu, o.ranges, o.size, [&, momentum = T(rule.momentum)](Index /*i*/, WeightRange range) {
        AdamStep<T> step = decaying;
        if (!range.decays) step.l2 = 0, step.keep = 1;
        const T* const gradient = cpu(o.gradient) + range.offset;
        T* const m = cpu(o.m) + range.offset;
        T* const weights = cpu(o.weights) + range.offset;
        if (o.v)
          return cpu.math.adam(range.size, step, gradient, m, cpu(o.v) + range.offset, weights);
        for (Index i = 0; i < range.size; ++i) {
          m[i] = momentum * m[i] + step.gradient_scale * gradient[i] + step.l2 * weights[i];
          weights[i] -= step.step_size * m[i];
        }
      });
}

}  // namespace iclab::cpu

#pragma once

#include <vector>

#include "backend/cpu/cpu.h"

namespace iclab::cpu {

// The k-th lowest of the values, from 0, by quickselect. Its partition has no branch, since those
// of std::nth_element are taken at random and cost several times as much. It overwrites both
// arrays.
template <class T>
T select_lowest(std::span<T> values, std::span<T> spare, Index k) {
  for (Index count = std::ssize(values);;) {
    const T a = values[0];
    const T b = values[count - 1];
    const T pivot = std::clamp(values[count / 2], std::min(a, b), std::max(a, b));
    Index below = 0;
    Index above = 0;
    for (Index j = 0; j < count; ++j) {
      const T value = values[j];
      values[below] = spare[above] = value;
      below += value < pivot ? 1 : 0;
      above += value > pivot ? 1 : 0;
    }
    if (k >= below && k < count - above) return pivot;
    if (k >= below) {
      k -= count - above;
      std::swap(values, spare);
      below = above;
    }
    count = below;
  }
}

// It may leave a weight at the token's own key, which the caller sets afterwards.
template <class T>
void weigh_lowest(const LowestChoice& choice, const T* scores, std::span<T> scratch, T* weights) {
  const Index end = choice.candidates;
  const bool has_own = choice.own >= 0 && choice.own < end;
  const Index others = end - (has_own ? 1 : 0);
  std::copy_n(scores, end, scratch.begin());
  if (has_own) scratch[choice.own] = scratch[others];
  const T highest = select_lowest(scratch.first(others), scratch.last(others), choice.count - 1);
  const auto each = static_cast<T>(choice.weight);

  Index ties = choice.count + (has_own && scores[choice.own] < highest ? 1 : 0);
  for (Index j = 0; j < end; ++j) {
    weights[j] = scores[j] < highest ? each : 0;
    ties -= scores[j] < highest ? 1 : 0;
  }
  for (Index j = 0; j < end && ties > 0; ++j) {
    if (scores[j] != highest || j == choice.own) continue;
    weights[j] = each;
    --ties;
  }
}

template <class T>
void run(const Cpu<T>& cpu, const op::WeighLowest& o) {
  std::vector<T> scratch(2 * o.cols);
  const T* scores = cpu(o.scores);
  T* weights = cpu(o.y);
  std::fill_n(weights, o.choices.count * o.cols, T{0});
  for (const LowestChoice& choice : cpu(o.choices)) {
    if (choice.count > 0) weigh_lowest<T>(choice, scores, scratch, weights);
    if (choice.own >= 0) weights[choice.own] = static_cast<T>(o.own_weight);
    scores += o.cols;
    weights += o.cols;
  }
}

}  // namespace iclab::cpu

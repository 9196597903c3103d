#include "nn/mixers/negatives.h"

namespace iclab {
namespace {

// The k-th lowest of the values, from 0, by quickselect. Its partition has no branch, as those of
// std::nth_element are taken at random and cost several times as much. `spare` is overwritten too.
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

// Writes one row of -beta B, from the first scores of that row but for the token's own.
template <class T>
void weigh_lowest(std::span<const T> scores, Index own, const Modifications& spec,
                  std::span<T> scratch, T* weights) {
  const Index end = std::ssize(scores);
  const Index count = end - (own < end ? 1 : 0);
  if (count == 0) return;
  std::ranges::copy(scores, scratch.begin());
  if (own < end) scratch[own] = scratch[count];
  const Index chosen = negative_count(*spec.negatives, count);
  const T highest = select_lowest(scratch.first(count), scratch.last(count), chosen - 1);
  const auto each = static_cast<T>(-*spec.beta / static_cast<double>(chosen));

  Index ties = chosen + (own < end && scores[own] < highest ? 1 : 0);
  for (Index j = 0; j < end; ++j) {
    weights[j] = scores[j] < highest ? each : 0;
    ties -= scores[j] < highest ? 1 : 0;
  }
  for (Index j = 0; j < end && ties > 0; ++j) {
    if (scores[j] != highest || j == own) continue;
    weights[j] = each;
    --ties;
  }
}

// -beta B, with `diagonal` at each token's own key.
template <class T>
Var<T> negative_weights(Pass<T>& pass, const MaskPlan& plan, const Modifications& spec,
                        Var<T> scores, T diagonal) {
  const Var<T> weights = pass.tape.result(scores->rows, scores->cols);
  std::fill_n(weights->value, weights->size(), T{0});
  const auto scratch = pass.template array<T>(2 * scores->cols);
  plan.for_score_rows([&](Index row, const TokenLayout& layout, Index token) {
    T* weight = weights->value + row * scores->cols;
    Index end = plan.prefix[row];
    if (spec.negatives_form == NegativesForm::dual && has_fixed_sides(plan.mask, layout))
      end = token < layout.labelled_tokens() ? layout.labelled_tokens() : 0;
    weigh_lowest(std::span<const T>(scores->value + row * scores->cols, end), token, spec, scratch,
                 weight);
    if (token < key_count(plan.mask, layout)) weight[token] = diagonal;
  });
  return weights;
}

}  // namespace

Index negative_count(double share, Index candidates) {
  constexpr double kRounding = 1e-9;  // so that 0.29 of 100 is 29
  return std::max<Index>(1,
                         static_cast<Index>(share * static_cast<double>(candidates) + kRounding));
}

template <class T>
Var<T> pattern_less_negatives(Pass<T>& pass, const MaskPlan& plan, const Modifications& spec,
                              Var<T> scores, Var<T> pattern) {
  return add(pass.tape, pattern, negative_weights<T>(pass, plan, spec, scores, 0));
}

template <class T>
Var<T> values_less_negatives(Pass<T>& pass, const MaskPlan& plan, const Modifications& spec,
                             Var<T> scores, Var<T> v, Index size) {
  const Var<T> for_tokens =
      mix_values(pass.tape, plan.shape, negative_weights<T>(pass, plan, spec, scores, 1), v, size);
  return kept_rows(pass.tape, for_tokens, plan.key_rows);
}

ICLAB_FOR_BOTH_TYPES(pattern_less_negatives);
ICLAB_FOR_BOTH_TYPES(values_less_negatives);

}  // namespace iclab

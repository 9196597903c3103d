#include "baselines/predictions.h"

#include <algorithm>
#include <array>

#include "math/simd/kernels.h"

namespace iclab {

namespace {

struct LargestAndSum {
  double largest = -HUGE_VAL;
  double sum = 0;
};

// In independent lanes, which the compiler turns into vectors.
template <class T>
LargestAndSum largest_and_sum(std::span<const T> numbers) {
  constexpr std::size_t kLanes = 32;
  constexpr std::size_t kRun = 32 * kLanes;  // short enough for a sum in float32
  LargestAndSum all;
  const auto add = [&all](double largest, double sum) {
    all = {std::max(all.largest, largest), all.sum + sum};
  };
  for (; numbers.size() >= kRun; numbers = numbers.subspan(kRun)) {
    std::array<T, kLanes> largest;
    std::array<T, kLanes> sums{};
    std::copy_n(numbers.begin(), kLanes, largest.begin());
    for (std::size_t first = 0; first < kRun; first += kLanes) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        const T x = numbers[first + lane];
        largest[lane] = x > largest[lane] ? x : largest[lane];
        sums[lane] += x;
      }
    }
    for (std::size_t lane = 0; lane < kLanes; ++lane) add(largest[lane], sums[lane]);
  }
  for (const T x : numbers) add(x, x);
  return all;
}

// Of the sum of exp(logit - largest), computed in the type U. The largest term is added last and in
// float64, so that a confident model's small loss keeps its digits.
template <class U, class T>
double log_total_of(std::span<const T> logits, Index best) {
  if (logits.size() == 1) return 0;
  thread_local std::vector<U> rest;
  rest.resize(logits.size());
  std::ranges::transform(logits, rest.begin(), [top = U{logits[best]}](U x) { return x - top; });
  rest[best] = rest.back();
  U log_rest = 0;
  kernels<U>().softmax({1, std::ssize(rest) - 1}, rest.data(), rest.data(), &log_rest);
  return std::log1p(std::exp(double{log_rest}));
}

}  // namespace

template <class T>
LogitSummary summarise_logits(std::span<const T> logits, double label, Index foil) {
  constexpr Index kManyClasses = 1024;  // then the exponentials cost more than float64 is worth
  const Index count = std::ssize(logits);
  const auto [largest, sum] = largest_and_sum(logits);
  if (std::isnan(sum) && std::ranges::any_of(logits, [](T x) { return std::isnan(x); })) return {};
  LogitSummary summary{.best = std::ranges::find(logits, static_cast<T>(largest)) - logits.begin(),
                       .largest = largest,
                       .mean = sum / static_cast<double>(count)};
  if (label >= 0 && label < static_cast<double>(count))
    summary.label = logits[static_cast<Index>(label)];
  if (foil >= 0 && foil < count) summary.foil = logits[foil];
  if (!std::isfinite(largest)) return summary;
  summary.log_total = count < kManyClasses ? log_total_of<double>(logits, summary.best)
                                           : log_total_of<T>(logits, summary.best);
  return summary;
}

template LogitSummary summarise_logits(std::span<const float>, double, Index);
template LogitSummary summarise_logits(std::span<const double>, double, Index);

Index best_class(std::span<const double> logits) {
  if (std::ranges::any_of(logits, [](double logit) { return std::isnan(logit); })) return -1;
  return std::ranges::max_element(logits) - logits.begin();
}

Predictions::Predictions(const Prompts& block, Coverage coverage, Index output_count, bool logits)
    : first(coverage == Coverage::all ? 0 : block.positions() - block.queries()),
      positions(block.positions() - first),
      outputs(output_count),
      are_logits(logits),
      values(block.count() * positions * outputs) {}

Predictions Predictions::of_scored(const Prompts& block, Coverage coverage, Index output_count,
                                   bool logits, Detail detail) {
  Predictions predictions(block, coverage, 0, logits);
  predictions.outputs = output_count;
  Index points = block.count() * predictions.positions;
  if (block.has_tokens()) {
    const PromptViews<float> prompts(block);
    std::vector<Index> before{0};
    for (const Prompt<float>& prompt : prompts.all()) {
      for (Index t = 0; t < block.positions(); ++t)
        before.push_back(before.back() + (prompt.weight_at(t) > 0 ? 1 : 0));
    }
    points = before.back();
    predictions.slots = std::make_shared<std::vector<Index>>(std::move(before));
  }
  if (logits) predictions.detail = detail;
  predictions.detail == Detail::summary ? predictions.summaries.resize(points)
                                        : predictions.values.resize(points * output_count);
  return predictions;
}

LogitSummary Predictions::summary(Index prompt, Index position, double label, Index foil) const {
  if (detail == Detail::summary) return summaries[slot(prompt, position)];
  return summarise_logits(std::span(at(prompt, position), outputs), label, foil);
}

void Predictions::copy_prompt(const Predictions& from, Index prompt) {
  const Index start = slot(prompt, first);
  const Index count = slot(prompt + 1, first) - start;
  if (detail == Detail::summary) {
    std::copy_n(from.summaries.begin() + start, count, summaries.begin() + start);
  } else {
    std::copy_n(from.values.begin() + start * outputs, count * outputs,
                values.begin() + start * outputs);
  }
}

void Predictions::append(const Predictions& more) {
  values.insert(values.end(), more.values.begin(), more.values.end());
  summaries.insert(summaries.end(), more.summaries.begin(), more.summaries.end());
  if (!slots) return;
  std::vector<Index> joined = *slots;
  for (const Index before : std::span(*more.slots).subspan(1))
    joined.push_back(slots->back() + before);
  slots = std::make_shared<std::vector<Index>>(std::move(joined));
}

}  // namespace iclab

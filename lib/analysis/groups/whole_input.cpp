#include "analysis/groups/whole_input.h"

#include <array>
#include <cmath>
#include <numeric>

#include "math/random.h"

namespace iclab {
namespace {

// Kruskal and Wallis's statistic for five equal stretches. It is chi-squared with 4 degrees of
// freedom if the order is random.
double difference_of_fifths(const std::vector<float>& values) {
  const Index n = std::ssize(values);
  std::vector<Index> order(n);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](Index i) { return values[i]; });
  std::array<double, 5> sums{};
  double squares = 0;
  for (Index first = 0, end = 0; first < n; first = end) {
    while (end < n && values[order[end]] == values[order[first]]) ++end;
    const double centred_rank = static_cast<double>(first + end - n) / 2;  // ties share their mean
    for (Index i = first; i < end; ++i) sums[5 * order[i] / n] += centred_rank;
    squares += static_cast<double>(end - first) * centred_rank * centred_rank;
  }
  const double between = 5 * std::inner_product(sums.begin(), sums.end(), sums.begin(), 0.0);
  return squares > 0 ? between / squares : 0;
}

}  // namespace

void WholeInput::add(const Prompts& block) {
  held_.add(block);
  const auto note = [&](const std::string& name, const auto& summary_of) {
    std::vector<float>& summary = summaries_[name];
    summary.resize(count_);
    for (Index i = 0; i < block.count(); ++i) {
      const auto value = static_cast<float>(summary_of(i));
      summary.push_back(std::isnan(value) ? 0 : value);
    }
  };
  note("positions", [&](Index /*prompt*/) { return block.positions(); });
  for (const auto& [name, tensor] : block.record().tensors) {
    const Tensor numbers = tensor.converted(DType::f64);
    const Index each = numbers.size() / block.count();
    const auto of = [&](Index i) { return numbers.values<double>().subspan(i * each, each); };
    note("sum " + name, [&](Index i) { return std::accumulate(of(i).begin(), of(i).end(), 0.0); });
    note("squares " + name, [&](Index i) {
      return std::inner_product(of(i).begin(), of(i).end(), of(i).begin(), 0.0);
    });
  }
  count_ += block.count();
}

bool WholeInput::is_ordered() const {
  constexpr double kOneInAThousand = 18.47;
  return std::ranges::any_of(summaries_, [&](const auto& entry) {
    return std::ssize(entry.second) < count_ ||
           difference_of_fifths(entry.second) > kOneInAThousand;
  });
}

std::vector<bool> WholeInput::spread_sample(Index count) const {
  std::vector<bool> chosen(count_);
  Random random(random_streams(0, Purpose::row_split, 0));
  for (Index i = 0; i < count; ++i) {
    const Index first = i * count_ / count;
    chosen[first + random.below((i + 1) * count_ / count - first)] = true;
  }
  return chosen;
}

void WholeInput::replay(const std::function<bool(Index)>& wanted, const Visit& visit) {
  Index start = 0;
  held_.replay([&](const Prompts& block) {
    std::vector<Prompts> pieces;
    std::vector<Index> places;
    for (Index first = 0, end = 0; first < block.count(); first = ++end) {
      for (; end < block.count() && wanted(start + end); ++end) places.push_back(start + end);
      if (end > first) pieces.push_back(block.slice(first, end - first));
    }
    start += block.count();
    if (!pieces.empty()) visit(Prompts::concatenate(pieces), places);
  });
}

}  // namespace iclab

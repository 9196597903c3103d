#include "baselines/nonlinear/greedy_tree.h"

#include <algorithm>
#include <numeric>

namespace iclab {

GreedyTree::GreedyTree(const Examples& examples, const double* queries, Index query_count,
                       TreeRules rules)
    : dim_(examples.dim), rules_(rules), points_(examples.x, examples.x + examples.count * dim_) {
  points_.insert(points_.end(), queries, queries + query_count * dim_);
  if (rules.at_zero) {
    for (double& entry : points_) entry = entry > 0 ? 1 : 0;
  }
  root_.queries.resize(query_count);
  std::iota(root_.queries.begin(), root_.queries.end(), examples.count);
  for (Index j = 0; j < dim_; ++j) {
    auto& order = root_.sorted.emplace_back(examples.count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](Index t) { return at(t, j); });
  }
}

// A side lowers the squared error by sum^2 / (count + penalty).
GreedyTree::Cut GreedyTree::best_cut(const Node& node, std::span<const double> targets,
                                     double sum) const {
  constexpr double kRounding = 1e-12;  // so that the order of a sum neither splits nor breaks a tie
  const auto gain_of = [&](double side_sum, Index count) {
    return side_sum * side_sum / (static_cast<double>(count) + rules_.penalty);
  };
  const Index count = std::ssize(node.sorted[0]);
  double best_gain = gain_of(sum, count);
  Cut best;
  for (Index j = 0; j < dim_; ++j) {
    const auto& order = node.sorted[j];
    double below = 0;
    for (Index k = 1; k < count; ++k) {
      below += targets[order[k - 1]];
      const double low = at(order[k - 1], j);
      const double high = at(order[k], j);
      const double gain = gain_of(below, k) + gain_of(sum - below, count - k);
      if (low == high || gain <= best_gain * (1 + kRounding)) continue;
      best_gain = gain;
      const double middle = std::midpoint(low, high);
      best = {j, middle < high ? middle : low};
    }
  }
  return best;
}

GreedyTree::Node GreedyTree::child_of(const Node& node, Cut cut, bool is_above) const {
  const auto part_of = [&](const std::vector<Index>& points) {
    std::vector<Index> part;
    part.reserve(points.size());
    std::ranges::copy_if(points, std::back_inserter(part), [&](Index point) {
      return (at(point, cut.coordinate) > cut.threshold) == is_above;
    });
    return part;
  };
  Node child{{}, part_of(node.queries), node.depth + 1};
  std::ranges::transform(node.sorted, std::back_inserter(child.sorted), part_of);
  return child;
}

std::vector<double> GreedyTree::fit(std::span<const double> targets) const {
  std::vector<double> values(std::ssize(points_) / dim_);
  for (std::vector<Node> open{root_}; !open.empty();) {
    const Node node = std::move(open.back());
    open.pop_back();
    const auto& examples = node.sorted[0];
    double sum = 0;
    for (const Index t : examples) sum += targets[t];
    const Cut cut = node.depth < rules_.depth ? best_cut(node, targets, sum) : Cut{};
    if (cut.coordinate >= 0) {
      for (const bool is_above : {false, true}) open.push_back(child_of(node, cut, is_above));
      continue;
    }
    const double leaf = sum / (static_cast<double>(examples.size()) + rules_.penalty);
    for (const Index t : examples) values[t] = leaf;
    for (const Index t : node.queries) values[t] = leaf;
  }
  return values;
}

}  // namespace iclab

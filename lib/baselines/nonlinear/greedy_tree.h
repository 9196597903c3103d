#pragma once

#include <span>
#include <vector>

#include "baselines/estimator.h"

namespace iclab {

struct TreeRules {
  Index depth = 4;
  double penalty = 0;    // a leaf is its targets' sum over (their count + penalty)
  bool at_zero = false;  // a split only asks whether a coordinate is above 0
};

// Regression trees on the inputs of some examples, grown by the split that lowers the squared error
// most. It lies halfway between two values; of equally good ones, the first coordinate's is taken.
// No tree is stored: the queries are sent down as it grows.
class GreedyTree {
 public:
  // queries [query_count, dim]
  GreedyTree(const Examples& examples, const double* queries, Index query_count, TreeRules rules);
  // Fits targets [count], and returns the tree's value at each example and then at each query.
  std::vector<double> fit(std::span<const double> targets) const;

 private:
  struct Node {
    std::vector<std::vector<Index>> sorted;  // its examples, in the order of each coordinate
    std::vector<Index> queries;
    Index depth = 0;
  };
  struct Cut {
    Index coordinate = -1;
    double threshold = 0;
  };
  double at(Index point, Index coordinate) const { return points_[point * dim_ + coordinate]; }
  Cut best_cut(const Node& node, std::span<const double> targets, double sum) const;
  Node child_of(const Node& node, Cut cut, bool is_above) const;

  Index dim_;
  TreeRules rules_;
  std::vector<double> points_;  // [count + query_count, dim]
  Node root_;
};

}  // namespace iclab

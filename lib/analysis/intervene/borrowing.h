#pragma once

#include "model/inspector.h"

namespace iclab {

// Activations that move from some prompts to others. An edit of one token type pairs the tokens of
// that type in their order, wherever they stand. Any other edit goes position by position.
class Borrowing {
 public:
  explicit Borrowing(const Inspector& inspector) : inspector_(&inspector) {}

  void add(const Edit& edit);
  const std::vector<HookPoint>& points() const { return points_; }

  // The edits that give each prompt of `block` the activations of its donor.
  std::vector<Edit> from_donors(const Prompts& block, std::span<const Prompts> donors,
                                ThreadPool& pool) const;

  // A sum over prompts for each edit, [tokens, ..], and how many prompts had each of those tokens.
  struct Sums {
    std::vector<std::vector<double>> numbers, counts;
    Sums operator-(const Sums& part) const;
  };
  void add_to(Sums& sums, const Prompts& block, ThreadPool& pool) const;
  // The edits that give each prompt of `block` the means.
  std::vector<Edit> from_means(const Prompts& block, const Sums& sums) const;
  std::vector<Edit> zeros() const { return edits_; }

  // Refuses prompts whose tokens cannot be paired.
  void require_pairing(const Prompts& block, const Prompts& donors) const;

 private:
  using Rows = std::vector<std::vector<Index>>;
  Rows rows_of_type(const Edit& edit, const Prompts& block) const;

  const Inspector* inspector_;
  std::vector<Edit> edits_;
  std::vector<HookPoint> points_;
};

}  // namespace iclab

#pragma once

#include "analysis/intervene/hook_choice.h"
#include "model/inspector.h"

namespace iclab {

// Activations that move from some prompts to others. An edit of one token type or position pairs
// the tokens that it chooses in their order, wherever they stand. Any other edit goes token by
// token.
class Borrowing {
 public:
  explicit Borrowing(const Inspector& inspector) : inspector_(&inspector) {}

  void add(const Edit& edit);
  const std::vector<HookPoint>& points() const { return points_; }

  // The edits that give each prompt of `block` the activations of its donor.
  std::vector<Edit> from_donors(const Prompts& block, const Prompts& donors,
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

  // Refuses prompts that cannot share a mean with the first ones.
  void require_one_length(const Prompts& block, const Prompts& first) const;

 private:
  TokenRows rows_of(const Edit& edit, const Prompts& block) const {
    return chosen_rows(inspector_->network().spec().encoder, edit, block);
  }

  const Inspector* inspector_;
  std::vector<Edit> edits_;
  std::vector<HookPoint> points_;
};

// The donors in arrays as wide as the block's. Each must be as long as its prompt.
Prompts of_same_lengths(const Prompts& block, const Prompts& donors, std::string_view remedy);

}  // namespace iclab

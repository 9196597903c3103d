#pragma once

#include <map>

#include "analysis/groups/held_prompts.h"

namespace iclab {

// All the prompts of a file, of which a part is to stand for the rest. Files are often sorted.
class WholeInput {
 public:
  void add(const Prompts& block);
  Index count() const { return count_; }

  // Whether its fifths differ by more than chance, in length or in the size of any array.
  bool is_ordered() const;
  // Marks `count` prompts: one at random from each of so many equal stretches.
  std::vector<bool> spread_sample(Index count) const;

  // Calls visit(prompts, the place of each in the input) for those that are `wanted`, in order.
  using Visit = std::function<void(const Prompts&, std::span<const Index>)>;
  void replay(const std::function<bool(Index)>& wanted, const Visit& visit);

 private:
  HeldPrompts held_;
  Index count_ = 0;
  std::map<std::string, std::vector<float>> summaries_;  // a number for each prompt
};

}  // namespace iclab

#pragma once

#include <deque>
#include <functional>
#include <optional>

#include "analysis/groups/fixed_groups.h"
#include "analysis/groups/whole_input.h"

namespace iclab {

// Decides which prompts of a stream are scored, and in what groups: not those that tune baselines.
class ScoredPrompts {
 public:
  // Gets prompts, and the place of each in the stream.
  using Score = WholeInput::Visit;
  // Gets the tuning prompts, and the others if they are few enough to be held in memory.
  using Tune =
      std::function<void(const std::vector<Prompts>& blocks, const std::vector<Prompts>& scored)>;

  explicit ScoredPrompts(Score score) : score_(std::move(score)) {}

  // A fifth of the prompts, and at most `most`, will go to `tune` before any is scored. They are
  // the first ones, unless the stream is sorted.
  void set_aside(Index most, Tune tune);
  // Passes over the same prompts, which tuned the baselines for an earlier model.
  void skip(Index most) { set_aside(most, {}); }
  // For scores that depend on a prompt's neighbours, and so must not depend on the input's blocks.
  void group_by(Index size) { groups_.emplace(size, FixedGroups::Lengths::padded); }

  void add(const Prompts& block);
  void finish();

 private:
  void divide(WholeInput& input);
  void regroup(const Prompts& block, std::span<const Index> places);
  void score_group(const Prompts& group);

  Score score_;
  Tune tune_;
  Index most_set_aside_ = 0;
  std::optional<WholeInput> input_;
  std::optional<FixedGroups> groups_;
  std::deque<Index> waiting_places_;
  Index next_ = 0;
};

}  // namespace iclab

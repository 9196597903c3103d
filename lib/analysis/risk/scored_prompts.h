#pragma once

#include <functional>
#include <optional>

#include "analysis/fixed_groups.h"
#include "analysis/risk/set_aside.h"

namespace iclab {

// Decides which prompts of a stream are scored, and in what groups: not those that tune baselines.
class ScoredPrompts {
 public:
  // Gets prompts, and the place in the stream of the first of them.
  using Score = std::function<void(const Prompts& block, Index first)>;
  using Tune = std::function<void(const std::vector<Prompts>& blocks, Index count)>;

  explicit ScoredPrompts(Score score) : score_(std::move(score)) {}

  // Passes over prompts that tuned the baselines for an earlier model.
  void skip(Index count) { to_skip_ = count; }
  // The first prompts, at most `most`, go to `tune`, before any is scored.
  void set_aside(Index most, Tune tune);
  // For scores that depend on a prompt's neighbours, and so must not depend on the input's blocks.
  void group_by(Index size) { groups_.emplace(size); }

  void add(const Prompts& block);
  void finish();

 private:
  void tune();
  void regroup(const Prompts& block);
  void score(const Prompts& block);

  Score score_;
  Tune tune_;
  std::optional<SetAside> set_aside_;
  std::optional<FixedGroups> groups_;
  Index to_skip_ = 0;
  Index next_ = 0;
};

}  // namespace iclab

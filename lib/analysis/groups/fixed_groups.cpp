#include "analysis/groups/fixed_groups.h"

#include <algorithm>
#include <utility>

#include "analysis/groups/padding.h"

namespace iclab {
namespace {

class GroupedMeasurement : public Measurement {
 public:
  explicit GroupedMeasurement(std::unique_ptr<Measurement> inner) : inner_(std::move(inner)) {}
  void add(const Prompts& block) override {
    for (const Prompts& group : groups_.add(block)) inner_->add(group);
  }
  void finish() override {
    if (const auto rest = groups_.finish()) inner_->add(*rest);
    inner_->finish();
  }

 private:
  FixedGroups groups_{kGroupSize, FixedGroups::Lengths::padded};
  std::unique_ptr<Measurement> inner_;
};

}  // namespace

// One long prompt must not make a thousand short ones as long.
bool FixedGroups::can_take(const Prompts& block) const {
  constexpr Index kMostPadded = Index{1} << 19;
  if (pending_.empty() || pending_.front().is_like(block)) return true;
  return pads_ && (count_ + block.count()) * std::max(width_, block.positions()) <= kMostPadded &&
         can_join_padded(pending_.front(), block);
}

std::vector<Prompts> FixedGroups::add(const Prompts& block) {
  std::vector<Prompts> groups;
  if (!can_take(block)) groups.push_back(*finish());
  for (Index first = 0; first < block.count();) {
    const Index taken = std::min(size_ - count_, block.count() - first);
    pending_.push_back(block.slice(first, taken));
    first += taken;
    count_ += taken;
    width_ = std::max(width_, block.positions());
    if (count_ == size_) groups.push_back(*finish());
  }
  return groups;
}

std::optional<Prompts> FixedGroups::finish() {
  if (pending_.empty()) return std::nullopt;
  count_ = width_ = 0;
  return join_padded(std::exchange(pending_, {}));
}

bool needs_groups(const Model& model, const Prompts& first) {
  constexpr Index kLargeModel = Index{1} << 23;  // weights
  Index weights = 0;
  for (const auto& entry : model.weights) weights += entry.second.size();
  return first.has_tokens() && (weights > kLargeModel || first.task().has("shots"));
}

std::unique_ptr<Measurement> in_groups(std::unique_ptr<Measurement> inner) {
  return std::make_unique<GroupedMeasurement>(std::move(inner));
}

}  // namespace iclab

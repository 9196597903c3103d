#pragma once

#include <string>
#include <vector>

#include "analysis/intervene/borrowing.h"
#include "analysis/intervene/intervention_inputs.h"

namespace iclab {

// One model under the interventions of a command. They act together as one variant, except that
// --mask-each-head makes a variant for each head. Without any, it is the plain model.
class Interventions {
 public:
  Interventions(const InterventionInputs& inputs, const Model& model,
                std::shared_ptr<const Inspector> inspector = nullptr);

  const Inspector& inspector() const { return *inspector_; }
  struct Variant {
    std::string name;              // as in "mask 0.1"
    std::optional<HeadId> head{};  // under --mask-each-head
    bool uses_previous_prompt = false;
  };
  const std::vector<Variant>& variants() const { return variants_; }
  // What names the first variant in a row, if there is one.
  Value fields() const;

  // Announces the next prompts, which carry their donors. A mean is over the first such group.
  void begin_group(const Prompts& group, ThreadPool& pool);
  // After the last group.
  void finish() const { choices_.require_all_met(); }
  void warn_if_no_score_can_change() const;

  // Inspector::for_slices, with room for the activations that are borrowed.
  template <class Visit>
  void for_slices(const Prompts& block, std::vector<HookPoint> points, const Visit& visit) const {
    for (const Borrowing* b : {&ablated_, &patched_})
      points.insert(points.end(), b->points().begin(), b->points().end());
    inspector_->for_slices(block, points, visit);
  }
  // Of the first variant, for such a slice.
  std::vector<Edit> edits_for(const Prompts& slice, ThreadPool& pool) const;
  std::vector<Tensor> capture(const Prompts& slice, std::span<const HookPoint> points,
                              ThreadPool& pool) const {
    return inspector_->capture(slice, points, pool, edits_for(slice, pool));
  }

  // Without intervention, and then for each variant. Blocks must come in order. A mean has an error
  // of its own, so for the first prompts the first variant then follows again, with each part of
  // the group left out of the mean.
  std::vector<Predictions> predict(const Prompts& block, Coverage coverage, Detail detail,
                                   ThreadPool& pool);
  Index most_versions() const { return options_.ablation == Ablation::mean ? kParts : 0; }

 private:
  static constexpr Index kParts = 8;

  void add_joint_variant(const InterventionInputs& inputs);
  std::vector<Edit> chosen(const std::vector<std::string>& choices, std::string_view option);
  void sum_parts(const Prompts& group, ThreadPool& pool);

  const InterventionOptions& options_;
  std::shared_ptr<const Inspector> inspector_;
  std::vector<Variant> variants_;
  std::vector<std::vector<Edit>> fixed_;  // of each variant: the edits that no prompt changes
  Borrowing ablated_, patched_;           // in the first variant
  ChoiceWatch choices_;
  std::optional<Prompts> first_group_;  // only for a mean
  Borrowing::Sums sums_;
  std::vector<Borrowing::Sums> part_sums_;
  Index predicted_ = 0;
};

}  // namespace iclab

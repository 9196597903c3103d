#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/intervene/borrowing.h"
#include "model/selectors.h"

namespace iclab {

// What takes an activation's place.
enum class Ablation { zero, mean, resample };
inline Names names_of(Ablation /*unused*/) { return {"zero", "mean", "resample"}; }

struct InterventionOptions {
  void declare(Options& options);
  void check() const;
  bool any() const {
    return mask_each_head || !mask_heads.empty() || !ablate.empty() || !patch.empty();
  }
  bool borrows_from_input() const { return !ablate.empty() && ablation != Ablation::zero; }

  std::vector<std::string> mask_heads;
  bool mask_each_head = false;
  std::vector<std::string> ablate;
  Ablation ablation = Ablation::zero;
  std::vector<std::string> patch;
  std::string patch_from;
};

// The prompts of --patch-from: `count` of them, or all, or 4096 of an endless stream.
std::vector<Prompts> read_donors(const InterventionOptions& options, std::optional<Index> count);

// One model under the interventions of a command. --mask-head, --ablate and --patch act together as
// one variant, and --mask-each-head makes a variant for each head.
class Interventions {
 public:
  // A mean is over the first group of prompts, and the first prompt resamples from that group's
  // last.
  static constexpr Index kGroupSize = 1024;

  Interventions(const InterventionOptions& options, const Model& model,
                std::shared_ptr<const Inspector> inspector, const std::vector<Prompts>& donors);

  struct Variant {
    std::string name;              // as in "mask 0.1"
    std::optional<HeadId> head{};  // under --mask-each-head
    bool uses_previous_prompt = false;
  };
  const std::vector<Variant>& variants() const { return variants_; }
  // Announces the next prompts, which `predict` may then get in slices.
  void begin_group(const Prompts& block, ThreadPool& pool);
  // Without intervention, and then for each variant. Blocks must come in order. A mean has an error
  // of its own, so for the first prompts the first variant then follows again, with each part of
  // the group left out of the mean.
  std::vector<Predictions> predict(const Prompts& block, Coverage coverage, ThreadPool& pool);
  Index most_versions() const { return options_.ablation == Ablation::mean ? kParts : 0; }
  // After the last group: an edit that touched no token would pass for one with no effect.
  void require_types_seen() const;

 private:
  static constexpr Index kParts = 8;

  void add_edits(const std::vector<std::string>& selectors, std::string_view option, Borrowing& to);
  void sum_activations(const Prompts& group, ThreadPool& pool);
  std::vector<std::vector<Edit>> edits_for(const Prompts& slice, bool with_versions,
                                           ThreadPool& pool);
  void look_for_types(const Prompts& block);
  std::vector<Prompts> take_donors(Index count);

  const InterventionOptions& options_;
  std::shared_ptr<const Inspector> inspector_;
  std::vector<Variant> variants_;
  std::vector<std::vector<Edit>> masks_;  // of each variant
  Borrowing ablated_, patched_;           // in the first variant
  Borrowing::Sums sums_;
  std::vector<Borrowing::Sums> part_sums_;
  Index predicted_ = 0;
  std::map<Index, bool> is_type_seen_;  // of the token types that edits select
  std::span<const Prompts> donors_;     // those that are left
  Index donors_taken_ = 0;              // of the first of them
  std::optional<Prompts> previous_;     // the prompt before this block
};

}  // namespace iclab

#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "model/inspector.h"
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
                const std::vector<Prompts>& donors);

  struct Variant {
    std::string name;              // as in "mask 0.1"
    std::optional<HeadId> head{};  // under --mask-each-head
  };
  const std::vector<Variant>& variants() const { return variants_; }
  // Announces the next prompts, which `predict` may then get in slices.
  void begin_group(const Prompts& block, ThreadPool& pool);
  // Without intervention, and then for each variant. Blocks must come in order.
  std::vector<Predictions> predict(const Prompts& block, Coverage coverage, ThreadPool& pool);
  // After the last group: an edit that touched no token would pass for one with no effect.
  void require_types_seen() const;

 private:
  // Edits of the first variant whose replacements come from one place.
  struct Borrowing {
    std::size_t first_edit = 0;
    std::vector<HookPoint> points;
  };
  Borrowing add_edits(const std::vector<std::string>& selectors, std::string_view option);
  void set_replacements(const Borrowing& borrowing, const std::vector<Tensor>& tensors);
  void set_means(const Prompts& group, ThreadPool& pool);
  void look_for_types(const Prompts& block);
  Prompts take_donors(Index count);

  const InterventionOptions& options_;
  std::unique_ptr<Inspector> inspector_;
  std::vector<Variant> variants_;
  std::vector<std::vector<Edit>> edits_;  // of each variant
  Borrowing ablated_, patched_;
  std::map<Index, bool> is_type_seen_;  // of the token types that edits select
  std::deque<Prompts> donors_;
  std::optional<Prompts> previous_;  // the prompt before this block
};

}  // namespace iclab

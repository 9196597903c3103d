#include "analysis/intervene/intervention_inputs.h"

#include "analysis/groups/fixed_groups.h"
#include "analysis/intervene/hook_choice.h"
#include "core/error.h"

namespace iclab {
namespace {

class LendingMeasurement : public Measurement {
 public:
  LendingMeasurement(Lenders lenders, std::unique_ptr<Measurement> inner)
      : lenders_(std::move(lenders)), inner_(std::move(inner)) {}
  void add(const Prompts& block) override { inner_->add(lenders_.attach_to(block)); }
  void finish() override { inner_->finish(); }

 private:
  Lenders lenders_;
  std::unique_ptr<Measurement> inner_;
};

}  // namespace

void InterventionOptions::declare(Options& options, const std::string& verb) {
  options.add("mask-head", mask_heads, verb + " with this head's output zeroed, counted from 0")
      .shown_as("LAYER.HEAD");
  options.add("ablate", ablate, verb + " with the hooks that match replaced").shown_as(kHookChoice);
  options.add("ablation", ablation, "by zeros, their mean at that token, or the previous prompt's");
  options.add("patch", patch, verb + " with the hooks that match taken from a run on --patch-from")
      .shown_as(kHookChoice);
  options.add("patch-from", patch_from, "prompts that are paired in order with those of the input");
  options.add("add", add, verb + " with --vector added at the hooks that match")
      .shown_as(kHookChoice);
  options.add("replace", replace, verb + " with --vector in place of the hooks that match")
      .shown_as(kHookChoice);
  options.add("vector", vector, "as attn-dump --mean saves it, or a .npy file");
  options.add("scale", scale, {}, "of that vector; unset, 1");
}

void InterventionOptions::check() const {
  if (!patch.empty() && patch_from.empty() && !vector.empty())
    throw UsageError("--patch takes prompts from --patch-from; for a --vector, use --replace");
  if (patch.empty() != patch_from.empty()) throw UsageError("--patch and --patch-from go together");
  if (ablate.empty() && ablation != Ablation::zero)
    throw UsageError("--ablation needs --ablate HOOK");
  if ((add.empty() && replace.empty()) != vector.empty())
    throw UsageError("--vector goes together with --add or --replace");
  if (scale && vector.empty()) throw UsageError("--scale needs a --vector");
}

InterventionInputs::InterventionInputs(const InterventionOptions& given, std::optional<Index> count)
    : options(given) {
  options.check();
  if (!options.patch_from.empty()) donors.emplace(options.patch_from, "--patch-from", count);
  if (!options.vector.empty()) vectors.emplace(options.vector);
}

Lenders::Lenders(const InterventionInputs& inputs, const Prompts& first)
    : ablation_(inputs.options.ablation) {
  if (inputs.donors) donors_ = inputs.donors->reader_for(first);
}

Prompts Lenders::attach_to(const Prompts& group) {
  Prompts paired = donors_ ? donors_->attach_to(group) : group;
  if (ablation_ == Ablation::zero) return paired;
  if (!previous_ && group.count() == 1)
    throw UsageError("{} ablation needs at least two prompts, and all of one length",
                     name_of(ablation_));
  const Prompts inputs = inputs_only(group.record());
  const Prompts last = inputs.slice(group.count() - 1, 1);
  std::vector<Prompts> earlier{std::exchange(previous_, last).value_or(last)};
  if (ablation_ == Ablation::mean) return paired;
  if (group.count() > 1) earlier.push_back(inputs.slice(0, group.count() - 1));
  return with_donors(paired, Donor::previous, earlier);
}

std::unique_ptr<Measurement> with_lenders(const InterventionInputs& inputs, const Prompts& first,
                                          std::unique_ptr<Measurement> inner, bool wants_groups) {
  inner = std::make_unique<LendingMeasurement>(Lenders(inputs, first), std::move(inner));
  return wants_groups || inputs.options.borrows_from_input() ? in_groups(std::move(inner))
                                                             : std::move(inner);
}

}  // namespace iclab

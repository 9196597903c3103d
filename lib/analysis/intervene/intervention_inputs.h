#pragma once

#include <string>
#include <vector>

#include "analysis/intervene/donors.h"
#include "analysis/intervene/vector_file.h"
#include "analysis/pairing.h"

// The options by which every tool edits a model's activations, and what they need beside the model.
namespace iclab {

// What takes an activation's place.
enum class Ablation { zero, mean, resample };
inline Names names_of(Ablation /*unused*/) { return {"zero", "mean", "resample"}; }

struct InterventionOptions {
  // `verb` starts their help, as in "also score". Only eval-risk declares `mask_each_head`.
  void declare(Options& options, const std::string& verb);
  void check() const;
  bool any_joint() const {
    return !(mask_heads.empty() && ablate.empty() && patch.empty() && add.empty() &&
             replace.empty());
  }
  bool any() const { return mask_each_head || any_joint(); }
  bool borrows_from_input() const { return !ablate.empty() && ablation != Ablation::zero; }
  // The files that they read.
  Names files() const { return {patch_from, vector}; }

  Names mask_heads;
  bool mask_each_head = false;
  Names ablate;
  Ablation ablation = Ablation::zero;
  Names patch;
  std::string patch_from;
  Names add, replace;
  std::string vector;
  std::optional<double> scale;
};

// Checks the options, and reads their files once for all models and tasks.
struct InterventionInputs {
  InterventionInputs(const InterventionOptions& given, std::optional<Index> count);

  const InterventionOptions& options;
  std::optional<DonorFile> donors;
  std::optional<VectorFile> vectors;
};

// Gives the prompts of one task the donors that the interventions need.
class Lenders {
 public:
  Lenders(const InterventionInputs& inputs, const Prompts& first);
  // Groups must come in order. The first prompt resamples from its group's last.
  Prompts attach_to(const Prompts& group);

 private:
  Ablation ablation_;
  std::optional<DonorFile::Reader> donors_;
  std::optional<Prompts> previous_;
};

// Gives the measurement prompts that carry their donors, in the groups that an ablation needs.
std::unique_ptr<Measurement> with_lenders(const InterventionInputs& inputs, const Prompts& first,
                                          std::unique_ptr<Measurement> inner,
                                          bool wants_groups = false);

}  // namespace iclab

#pragma once

#include "analysis/intervene/interventions.h"
#include "analysis/views/dump.h"

// The measurements of attn-dump.
namespace iclab {

struct Dumping {
  const DumpOptions& options;
  const InterventionInputs& interventions;
  RecordWriter& output;
  ThreadPool& pool;
};

// Captures some hooks for every prompt, or for the one that --prompt names.
class Dump : public Measurement {
 public:
  Dump(const Dumping& dumping, const Model& model, const Prompts& first);
  void add(const Prompts& block) final;
  void finish() override;

 protected:
  virtual void use(const Prompts& slice, Index first_prompt,
                   const std::vector<Tensor>& captured) = 0;
  const Network& network() const { return model_.inspector().network(); }

  const Dumping& dumping_;
  Interventions model_;
  Value fields_;
  std::vector<HookPoint> points_;

 private:
  Index seen_ = 0;
};

// Of --hook: the activations as tensors, or with --mean their means.
std::unique_ptr<Measurement> make_tensor_dump(const Dumping& dumping, const Model& model,
                                              const Prompts& first);
// Rows about the maps of attention.
std::unique_ptr<Measurement> make_map_dump(const Dumping& dumping, const Model& model,
                                           const Prompts& first);

}  // namespace iclab

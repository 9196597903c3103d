#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/intervene/interventions.h"
#include "analysis/probe/probe_targets.h"

namespace iclab {

struct ProbeOptions {
  void declare(Options& options);

  std::vector<std::string> targets{};
  BaselineOptions baselines{};
  std::optional<TargetType> type{};
  std::vector<std::string> hooks{};
  std::vector<std::string> tokens{};
  bool by_position = false;
  std::vector<std::string> where{};
  double penalty = 1e-6;
  Index class_rows = 8192;
  bool control = true;
  bool p_probing = false;
  std::vector<Index> steps{};
  std::vector<std::string> mixtures{};
  std::vector<Index> own{};
  std::optional<Index> grid{};
  bool lens = false;
  std::optional<Index> top{};
  InterventionOptions interventions{};
  PairingOptions pairing{};
};

// What the measurements of one `probe` command share.
struct Probing {
  const ProbeOptions& options;
  RecordWriter& output;
  ThreadPool& pool;
  const InterventionInputs& interventions;
};

// The hooks that are read unless the user names others.
inline const Names kResidualStream{"blocks.0.hook_resid_pre", "*.hook_resid_post"};

// The same architecture with the weights that training would start from.
Model untrained_twin(const Model& model);
// 0 for the embedding, and otherwise the number of layers up to and including the hook's.
Index depth_of(const HookPoint& point);

// Each kind of probe is defined in a file of its own.
std::unique_ptr<Measurement> make_layer_probes(const Probing& probing, const Model& model,
                                               const Prompts& first);
std::unique_ptr<Measurement> make_p_probing(const Probing& probing, const Model& model,
                                            const Prompts& first);
std::unique_ptr<Measurement> make_lens(const Probing& probing, const Model& model,
                                       const Prompts& first);

// The class that a model predicts when its first attention returns a mixture of embeddings.
void probe_mixtures(const Probing& probing, const Model& model);

// What `probe` does.
void run_probes(const ProbeOptions& options, RecordReader& input, RecordWriter& output,
                ThreadPool& pool, Progress& progress);

}  // namespace iclab

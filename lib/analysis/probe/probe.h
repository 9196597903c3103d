#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/probe/probe_targets.h"
#include "model/selectors.h"

namespace iclab {

struct ProbeOptions {
  void declare(Options& options);

  std::vector<std::string> targets;
  BaselineOptions baselines;
  std::optional<TargetType> type;
  std::vector<std::string> hooks;
  std::vector<std::string> tokens;
  bool by_position = false;
  std::vector<std::string> where;
  double penalty = 1e-6;
  Index class_rows = 8192;
  bool control = true;
  bool p_probing = false;
  std::vector<Index> steps;
  std::vector<std::string> mixtures;
  std::vector<Index> own;
  std::optional<Index> grid;
  PairingOptions pairing;
};

// What the measurements of one `probe` command share.
struct Probing {
  const ProbeOptions& options;
  RecordWriter& output;
  ThreadPool& pool;
};

// The same architecture with the weights that training would start from.
Model untrained_twin(const Model& model);
// 0 for the embedding, and otherwise the number of layers up to and including the hook's.
Index depth_of(const HookPoint& point);

// Each kind of probe is defined in a file of its own.
std::unique_ptr<Measurement> make_layer_probes(const Probing& probing, const Model& model,
                                               const Prompts& first);
std::unique_ptr<Measurement> make_p_probing(const Probing& probing, const Model& model,
                                            const Prompts& first);

// The class that a model predicts when its first attention returns a mixture of embeddings.
void probe_mixtures(const Probing& probing, const Model& model);

// What `probe` does.
void run_probes(const ProbeOptions& options, RecordReader& input, RecordWriter& output,
                ThreadPool& pool, Progress& progress);

}  // namespace iclab

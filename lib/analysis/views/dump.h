#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/intervene/intervention_inputs.h"
#include "analysis/views/circuits.h"
#include "core/thread_pool.h"

namespace iclab {

struct DumpOptions {
  void declare(Options& options);
  bool needs_no_prompts() const {
    return list_hooks || !singular_values.empty() || !overlaps.empty() || weights.circuit ||
           weights.composition;
  }

  // What to write; at most one. The default is the mean pattern.
  bool scores = false;
  bool statistics = false;
  bool head_scores = false;
  bool effective_rank = false;
  bool coordinates = false;
  std::vector<std::string> hooks;
  std::vector<std::string> singular_values;
  std::vector<std::string> overlaps;
  CircuitOptions weights;
  bool list_hooks = false;

  bool mean = false;
  bool sum = false;
  HeadFilter filter;
  InterventionOptions interventions;
  std::optional<Index> prompt;
  PairingOptions pairing;
};

// What attn-dump does.
void dump_attention(DumpOptions options, RecordReader& input, RecordWriter& output,
                    ThreadPool& pool, Progress& progress);

}  // namespace iclab

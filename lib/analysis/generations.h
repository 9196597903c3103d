#pragma once

#include "analysis/intervene/intervention_inputs.h"
#include "core/progress.h"
#include "generation/stop_rule.h"
#include "io/records/writer.h"

namespace iclab {

struct GenerateOptions {
  void declare(Options& options);

  Names texts;
  Index new_tokens = 20;
  SamplingOptions sampling;
  StopOptions stopping;
  std::optional<Index> count;
  std::string vocabulary;
  InterventionOptions interventions;
};

// The first file starts with the model, and the rest are prompts. If they hold none and there is no
// --text, the prompts are on standard input. Writes a `generation` row for each.
void write_generations(const GenerateOptions& options, const Names& files, RecordWriter& output,
                       ThreadPool& pool, Progress& progress);

}  // namespace iclab

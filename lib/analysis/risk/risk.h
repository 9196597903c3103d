#pragma once

#include <optional>

#include "analysis/intervene/interventions.h"
#include "analysis/pairing.h"
#include "analysis/tuning/baseline_set.h"
#include "core/thread_pool.h"

namespace iclab {

struct RiskOptions {
  void declare(Options& options);
  BaselineOptions references() const {
    return {distance_to, baselines.tune_count, "--distance-to"};
  }

  PairingOptions pairing;
  BaselineOptions baselines;
  std::vector<std::string> predictions;
  std::vector<std::string> distance_to;
  InterventionOptions interventions;
  std::optional<Coverage> at;
  std::vector<std::string> where;
  std::vector<std::string> metrics;
  std::vector<Index> loops;
  bool generate = false;
  bool median = false;
  bool per_prompt = false;
  std::optional<Index> top;
  bool confusion = false;
  bool list_settings = false;
};

// What --list-settings does.
void write_setting_list(RiskOptions options, RecordWriter& output);

// Scores the models of the input and the baselines on the same prompts.
void evaluate_risk(const RiskOptions& options, RecordReader& input, RecordWriter& output,
                   ThreadPool& pool, Progress& progress);

}  // namespace iclab

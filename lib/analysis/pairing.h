#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/progress.h"
#include "io/records/reader.h"
#include "io/records/writer.h"
#include "model/model.h"

// How the analysis tools bring models and prompts together.
namespace iclab {

struct PairingOptions {
  void declare(Options& options);
  // The task options that `data` changes.
  Value task_changes(const Value& task) const;

  bool held_out = false;
  std::optional<Index> count;
  std::string data;
};

// What a tool measures of some models on the prompts of one task.
class Measurement {
 public:
  virtual ~Measurement() = default;
  virtual void add(const Prompts& block) = 0;
  // Writes its rows.
  virtual void finish() = 0;
};

// `first` is the first block, which `add` gets too. The models outlive the measurement; there are
// none if the input has only prompts.
using StartMeasurement = std::function<std::unique_ptr<Measurement>(std::span<const Model> models,
                                                                    const Prompts& first)>;

// Of models and prompts, the kind that comes first is held and the other streams. Prompts of
// different tasks go to different measurements.
void measure_input(RecordReader& input, const PairingOptions& options,
                   const StartMeasurement& start, RecordWriter& output, Progress& progress);

// For work that needs no prompts: every model of the input, in turn.
void for_each_model(RecordReader& input, const std::function<void(const Model&)>& visit);

// Gives every block to each of the parts, and finishes them in order.
std::unique_ptr<Measurement> measure_together(std::vector<std::unique_ptr<Measurement>> parts);

// Starts one measurement for each model. The input must hold at least one model.
using StartForModel =
    std::function<std::unique_ptr<Measurement>(const Model& model, const Prompts& first)>;
StartMeasurement measure_each_model(StartForModel start);

// The `task` field of rows about these prompts. Users' own prompts are the task "custom".
Value task_field(const Prompts& block);
// For a model that was trained on a pool, `functions` says whether these prompts have that pool's.
Value pool_fields(const Model& model, const Prompts& block);
// The fields of rows about a model on these prompts.
Value row_fields_of(const Model& model, const Prompts& block);

}  // namespace iclab

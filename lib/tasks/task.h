#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "baselines/predictor.h"
#include "core/options.h"
#include "io/records/record.h"
#include "math/random.h"
#include "tasks/trained_data.h"

namespace iclab {

enum class Split { train, test };
inline std::vector<std::string> names_of(Split /*split*/) { return {"train", "test"}; }

// Prompts first .. first + count - 1. Each has random streams of its own.
struct Draw {
  Index seed = 0;
  Split split = Split::train;
  Index first = 0;
  Index count = 1;
  bool of_world = false;  // what all prompts share, on streams that no prompt of any seed has

  RandomStreams streams(Purpose purpose) const {
    return random_streams(seed, purpose, first, count,
                          of_world ? 2 : static_cast<std::uint32_t>(split));
  }
  // Standard normals, [count, shape..].
  Tensor normals(Purpose purpose, Shape shape) const;
};

// A distribution over prompts.
class Task : public std::enable_shared_from_this<Task> {
 public:
  virtual ~Task() = default;
  virtual void declare(Options& options) = 0;
  // Checks the options, and sets up what all prompts share. `facts` are those that an earlier run
  // stored, or null.
  virtual void prepare(Index world_seed, const Value& facts) = 0;
  // For a task that reads a file: prepares it as the model read its own, and with none of the rows
  // that the model has seen on the test side.
  virtual void prepare_for(const TrainedData& /*trained*/, Index world_seed, const Value& facts) {
    prepare(world_seed, facts);
  }
  // The rows of a file that these prompts can hold.
  virtual std::vector<RowKey> row_keys(const Draw& /*draw*/) const { return {}; }
  // What was found out in `prepare`, to be stored beside the options. One that does not apply to
  // these options is null.
  virtual Value facts() const { return {}; }
  virtual double bytes_per_prompt() const = 0;
  // How many prompts from this one on may be drawn in one block.
  virtual Index alike_from(Split /*split*/, Index /*prompt*/) const { return kMaxCount; }
  // A prompts record, without `kind` and its place in the run. Its `task` has only the options, if
  // any, that differ from block to block.
  virtual Record draw(const Draw& draw) const = 0;
  // The posterior rule; null if the task has none.
  virtual std::unique_ptr<Predictor> bayes() const { return nullptr; }
};

// For a Bayes rule: refuses prompts that were edited out of the shape of the task that they name.
// A `dim` of 0 stands for tokens.
void require_task_inputs(const Prompts& block, Index dim, Index label_dim = 1);

struct TaskEntry {
  std::string_view name;
  std::string_view summary;
  std::unique_ptr<Task> (*make)();
};
std::span<const TaskEntry> task_table();

}  // namespace iclab

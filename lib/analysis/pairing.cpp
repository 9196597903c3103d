#include "analysis/pairing.h"

#include <algorithm>
#include <array>

#include "analysis/aligned_measurement.h"
#include "analysis/groups/held_prompts.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "core/warn_once.h"
#include "io/records/json.h"
#include "io/records/lookalikes.h"
#include "model/provenance.h"
#include "tasks/source.h"
#include "tasks/tables/table_schema.h"
#include "tasks/text/corpus.h"

namespace iclab {
namespace {

constexpr Index kDefaultCount = 4096;

// The measurements of some models, one for each task met.
class ByTask {
 public:
  ByTask(std::span<const Model> models, const StartMeasurement& start, bool& warned)
      : models_(models), start_(start), warned_(warned), watches_(models.begin(), models.end()) {}

  void add(const Prompts& block) {
    const Value task = is_our_task(block.task()) ? block.task() : task_field(block);
    const auto [found, is_new] =
        numbers_.try_emplace(to_json(task, KeyOrder::sorted), measurements_.size());
    if (is_new) {
      if (!is_our_task(task)) warn_of_lookalike_arrays(block);
      for (const Model& model : models_) warn_of_other_vocabulary(model, block);
      measurements_.push_back(start_aligned(start_, models_, block));
    }
    measurements_[found->second]->add(block);
    for (std::size_t i = 0; i < models_.size(); ++i) {
      if (warned_ || !watches_[i].recognises(block)) continue;
      warn(fmt::format("the model in {} was trained on these prompts, so its score flatters it; {}",
                       models_[i].origin,
                       is_our_task(block.task())
                           ? "train on --split train and score on --split test, or use --held-out"
                           : "draw the test prompts with another seed"));
      warned_ = true;
    }
  }

  void finish() {
    for (auto& measurement : measurements_) measurement->finish();
  }

 private:
  std::span<const Model> models_;
  const StartMeasurement& start_;
  bool& warned_;
  std::vector<TrainingPromptWatch> watches_;
  std::vector<std::unique_ptr<Measurement>> measurements_;
  std::map<std::string, std::size_t> numbers_;  // of the measurement of each task
};

class Several : public Measurement {
 public:
  void add(const Prompts& block) override {
    for (auto& part : parts) part->add(block);
  }
  void finish() override {
    for (auto& part : parts) part->finish();
  }
  std::vector<std::unique_ptr<Measurement>> parts;
};

[[noreturn]] void fail_other_kind(const Record& record) {
  constexpr std::size_t kMostNamed = 8;
  std::vector<std::string> keys = tensor_names(record.tensors);
  for (const auto& member : record.fields.as_object()) {
    if (member.first != "kind") keys.push_back(member.first);
  }
  for (std::string& key : keys) key = excerpt(key);
  if (keys.size() > kMostNamed) {
    keys.resize(kMostNamed);
    keys.emplace_back("..");
  }
  throw UsageError(
      "{}: expected a model or prompts ('x' and 'y', or 'tokens' and 'targets'), found a record{} "
      "with {}{}",
      record.origin, record.kind().empty() ? "" : " of the kind " + excerpt(record.kind()),
      keys.empty() ? "no keys" : "the keys " + join(keys),
      record.kind() == "tensors" && !record.from_text
          ? "; other projects' weights need edit-model --import"
          : "");
}

class Pairing {
 public:
  Pairing(RecordReader& input, const PairingOptions& options, const StartMeasurement& start,
          RecordWriter& output, Progress& progress)
      : input_(input), options_(options), start_(start), output_(output), progress_(progress) {}

  void run() {
    while (auto record = input_.next()) {
      if (record->kind() == "model") {
        take_model(*record);
      } else if (record->kind() == "prompts") {
        take_prompts(Prompts(std::move(*record)));
      } else {
        fail_other_kind(*record);
      }
    }
    if (options_.held_out || models_streamed_) return;
    end_prompts();
    if (streaming_) return finish(*streaming_);
    measure_held_prompts({});
  }

 private:
  void take_model(const Record& record) {
    Model model = parse_model(record);
    model.optimizer_state.clear();
    if (options_.held_out) return measure_held_out(model);
    if (prompts_taken_ == 0) {
      model_bytes_ += 2 * static_cast<double>(record.tensor_bytes());
      require_memory(model_bytes_, "holding these models",
                     "put the prompts first, so that the models stream");
      held_models_.push_back(std::move(model));
      return;
    }
    if (!held_models_.empty()) fail_out_of_order(record);
    end_prompts();
    models_streamed_ = true;
    measure_held_prompts({&model, 1});
  }

  void take_prompts(const Prompts& block) {
    const Record& record = block.record();
    if (options_.held_out)
      throw UsageError("{}: holds prompts, but --held-out draws its own; leave one of them out",
                       record.origin);
    if (models_streamed_) fail_out_of_order(record);
    // Text that was cut from an endless stream still says so, but in a file it has an end.
    const bool is_endless = block.is_endless() && !input_.file_is_finite();
    if (!is_endless || block.task() != endless_task_) endless_taken_ = 0;
    if (is_endless && endless_taken_ == 0) endless_task_ = block.task();
    const Index default_room = is_endless ? kDefaultCount - endless_taken_ : kMaxCount;
    const Index room = options_.count ? *options_.count - prompts_taken_ : default_room;
    if (room > 0) {
      note_file(block);
      require_room_to_hold(block, room);
      const Prompts taken = room < block.count() ? block.slice(0, room) : block;
      prompts_taken_ += taken.count();
      endless_taken_ += taken.count();
      if (!record.from_text) flush_gathered();
      const auto full = record.from_text ? gatherer_.add(taken) : taken;
      if (full) use(*full);
      const Index announced =
          block.is_endless() ? kDefaultCount : block.place().value_or(RunPlace{}).total;
      progress_.update("prompts", prompts_taken_, options_.count.value_or(announced), {});
    }
    if (room > block.count()) return;
    // Models may follow prompts that are sure to end. Any others could go on for ever.
    const bool ends = !is_endless && (block.place() || input_.file_is_finite());
    if (!ends || !held_models_.empty()) input_.leave_file();
    endless_taken_ = 0;
  }

  // Users' prompts that name no task count as one, which may not be meant of two files.
  void note_file(const Prompts& block) {
    const std::string_view origin = block.record().origin;
    const std::string_view file = origin.substr(0, origin.rfind(": "));
    if (file == file_) return;
    file_ = file;
    if (block.task().has("name")) return;
    const Value task = task_field(block);
    const auto earlier = std::ranges::find(unnamed_tasks_, task, &UnnamedTask::task);
    if (earlier == unnamed_tasks_.end()) return unnamed_tasks_.push_back({task, file_});
    if (std::exchange(said_pooled_, true)) return;
    warn(fmt::format(R"(the prompts of {} and {} are pooled as one task; to keep them apart, )"
                     R"(give each a name, as in "task":{{"name":"shifted"}})",
                     earlier->file, file_));
  }

  // A binary run says at its start how long it is.
  void require_room_to_hold(const Prompts& block, Index most) const {
    const auto place = block.place();
    if (!held_models_.empty() || block.record().from_text || !place || place->first > 0) return;
    HeldPrompts::require_room(block, std::min(most, place->total));
  }

  void use(const Prompts& block) {
    if (held_models_.empty()) return held_prompts_.add(block);
    if (!streaming_) streaming_.emplace(held_models_, start_, warned_);
    streaming_->add(block);
  }

  void flush_gathered() {
    if (const auto rest = gatherer_.finish()) use(*rest);
  }

  void end_prompts() {
    flush_gathered();
    if (prompts_taken_ == 0)
      throw UsageError(
          "the input has no prompts; name a file of them, or - for those on standard input, or "
          "use --held-out for the model's own task");
    if (options_.count && prompts_taken_ < *options_.count) {
      throw UsageError("the input has {} prompts, fewer than --count {}", prompts_taken_,
                       *options_.count);
    }
  }

  void measure_held_prompts(std::span<const Model> models) {
    ByTask measurements(models, start_, warned_);
    Index done = 0;
    held_prompts_.replay([&](const Prompts& block) {
      measurements.add(block);
      progress_.update("prompts", done += block.count(), prompts_taken_, {});
    });
    finish(measurements);
  }

  void measure_held_out(const Model& model) {
    if (!is_our_task(model.task)) {
      throw UsageError(
          "{}: --held-out needs a model trained on one task of gen-task; give prompts to score "
          "this one on",
          model.origin);
    }
    if (model.task.integer("pool") > 0) {
      warn_once(
          "--held-out draws new inputs for the functions that the model was trained on; for new "
          "functions, score gen-task --like MODEL --pool 0");
    }
    const Value changes = options_.task_changes(model.task);
    const PromptSource& source = sources_.of(model, changes);
    const Index count =
        options_.count.value_or(prompts_left_in(source.description()).value_or(kDefaultCount));
    ByTask measurements({&model, 1}, start_, warned_);
    source.for_blocks(count, [&](const Prompts& block) {
      measurements.add(block);
      progress_.update("prompts", block.place()->first + block.count(), count, {});
    });
    finish(measurements);
  }

  void finish(ByTask& measurements) {
    progress_.clear();
    measurements.finish();
    output_.flush();
  }

  [[noreturn]] static void fail_out_of_order(const Record& record) {
    throw UsageError(
        "{}: give all the models before the prompts, or all the prompts before the models",
        record.origin);
  }

  RecordReader& input_;
  const PairingOptions& options_;
  const StartMeasurement& start_;
  RecordWriter& output_;
  Progress& progress_;

  std::vector<Model> held_models_;
  double model_bytes_ = 0;
  HeldPrompts held_prompts_;
  PromptGatherer gatherer_;
  std::optional<ByTask> streaming_;
  HeldOutSources sources_;
  Index prompts_taken_ = 0;
  Value endless_task_;
  Index endless_taken_ = 0;
  bool models_streamed_ = false;
  bool warned_ = false;
  struct UnnamedTask {
    Value task;
    std::string file;
  };
  std::vector<UnnamedTask> unnamed_tasks_;
  std::string file_;  // of the latest prompts
  bool said_pooled_ = false;
};

}  // namespace

void PairingOptions::declare(Options& options) {
  options.add("held-out", held_out, "draw test prompts from each model's own task");
  options.add("count", count, kPositiveCount,
              "prompts to take; unset, all, or 4096 of an endless stream or with --held-out");
  options.add("data", data, "where the file of a task is now, if it has moved");
}

Value PairingOptions::task_changes(const Value& task) const {
  if (data.empty()) return Value::object();
  if (!task.has("data"))
    throw UsageError("--data does not apply to {}, which has no file", task.get("name").text());
  return Value::object({{"data", data}});
}

void for_each_model(RecordReader& input, const std::function<void(const Model&)>& visit) {
  while (const auto record = input.next()) visit(parse_model(*record));
}

std::unique_ptr<Measurement> measure_together(std::vector<std::unique_ptr<Measurement>> parts) {
  auto several = std::make_unique<Several>();
  several->parts = std::move(parts);
  return several;
}

StartMeasurement measure_each_model(StartForModel start) {
  return [start = std::move(start)](std::span<const Model> models, const Prompts& first) {
    if (models.empty()) {
      throw UsageError(
          "the input has prompts but no model; name its file, or - for one on standard input");
    }
    std::vector<std::unique_ptr<Measurement>> parts;
    for (const Model& model : models) parts.push_back(start(model, first));
    return measure_together(std::move(parts));
  };
}

Value task_field(const Prompts& block) {
  if (is_our_task(block.task())) return without_schema(block.task());
  Value task = Value::object({{"name", "custom"}});
  if (!block.has_tokens()) task.set("dim", block.dim());
  if (block.label_dim() > 1) task.set("label-dim", block.label_dim());
  return task.merge(block.task());
}

// A smaller pool is the start of a larger one.
Value pool_fields(const Model& model, const Prompts& block) {
  if (!model.trained_on || !is_our_task(block.task())) return Value::object();
  const Settings scored = block.task();
  bool has_pool = false;
  Index known = 0;  // of the functions of the scored pool
  for (const TaskRun& run : model.trained_on->runs) {
    const Index pool = run.task.integer("pool").value_or(0);
    const auto same = [&](const char* key) { return run.task.get(key) == scored.get(key); };
    has_pool = has_pool || pool > 0;
    if (std::ranges::all_of(std::array{"name", "world-seed", "dim", "weight-scale", "sparsity",
                                       "support", "prior", "hidden", "depth"},
                            same))
      known = std::max(known, pool);
  }
  if (!has_pool) return Value::object();
  const Index size = scored.integer("pool").value_or(0);
  return Value::object({{"functions", std::min(known, size) == 0 ? "new"
                                      : size <= known            ? "trained"
                                                                 : "partly trained"}});
}

Value row_fields_of(const Model& model, const Prompts& block) {
  return Value::object({{"task", task_field(block)}})
      .fill(model.row_fields())
      .fill(pool_fields(model, block));
}

void measure_input(RecordReader& input, const PairingOptions& options,
                   const StartMeasurement& start, RecordWriter& output, Progress& progress) {
  Pairing(input, options, start, output, progress).run();
}

}  // namespace iclab

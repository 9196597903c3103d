#include "training/loop.h"

#include <chrono>
#include <cmath>

#include "core/error.h"
#include "training/batches.h"
#include "training/delivery.h"
#include "training/journal.h"
#include "training/setup.h"
#include "training/stepper.h"

namespace iclab {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::seconds kCheckpointInterval(10);

Network network_of(const Model& model, const TrainOptions& options) {
  Network network(model.spec);
  for (const auto& glob : options.freeze)
    at_place("--freeze", [&] { network.parameters().freeze(glob); });
  return network;
}

template <class T>
class Run {
 public:
  Run(const TrainPlan& plan, Model start, PromptQueue& prompts, RecordWriter& output,
      ThreadPool& pool, Progress& progress)
      : options_(plan.train),
        outputs_(plan.output),
        output_(output),
        progress_(progress),
        start_(std::move(start)),
        saved_(load_checkpoint(outputs_, start_)),
        network_(network_of(start_, options_)),
        stepper_(network_, options_, saved_ ? saved_->weights : start_.weights, pool),
        batches_(prompts, network_.spec(), options_, stepper_.passes_at_once()) {
    start_.weights = stepper_.weights();  // which frees the copy
  }

  void run() {
    begin();
    std::optional<DeferSignals> deferred;
    if (!outputs_.checkpoint.empty()) deferred.emplace();
    while (step_ < options_.steps) advance();
    if (step_ > 0 && !has_learned_)
      throw UsageError(
          "no point of the prompts is in the loss: every weight is 0 or every target -1");
    progress_.clear();
    const Record model = to_record(snapshot());
    deliver(model, output_, [&] { save_checkpoint(); });
  }

 private:
  void begin() {
    const auto resumed = saved_ ? std::optional(saved_->step) : std::nullopt;
    if (saved_) catch_up();
    if (!outputs_.log.empty()) log_.emplace(outputs_.log, resumed);
    // Models that were already written are written again, so that the output is the unbroken run's.
    if (!outputs_.checkpoint.empty() && (outputs_.emit_every || !outputs_.emit_at.empty())) {
      emitted_.emplace(outputs_.checkpoint + ".emitted", resumed).copy_to(output_, emitted_count_);
    }
    if (!resumed && options_.steps > 0 && outputs_.emits_at(0)) emit();
  }

  // Reads past the prompts that the checkpoint has seen.
  void catch_up() {
    for (; step_ < saved_->step; ++step_) {
      batches_.next();
      progress_.update("steps to catch up", step_, saved_->step, {});
    }
    if (saved_->checkpoint.get("prompts_hash") != batches_.digest()) {
      throw UsageError(
          "{}: was made from other prompts{}; rerun the same generator or delete the checkpoint",
          outputs_.checkpoint, task_difference(saved_->task, snapshot().task));
    }
    at_place(outputs_.checkpoint, [&] { stepper_.optimizer().restore(saved_->optimizer_state); });
    saved_step_ = step_;
    emitted_count_ = saved_->checkpoint.at("emitted").as_integer();
    has_learned_ = true;
    saved_.reset();
  }

  static std::string task_difference(const Value& then, const Value& now) {
    for (const auto& [key, value] : then.as_object()) {
      if (value != now.get(key)) return fmt::format(", of a task with {} {}", key, value.text());
    }
    return "";
  }

  void advance() {
    const StepResult result = stepper_.step(step_ + 1, next_batch());
    if (!std::isfinite(result.loss) || !std::isfinite(result.gradient_norm))
      fail_diverged(step_ + 1);
    ++step_;
    has_learned_ = has_learned_ || result.scored_weight > 0;
    if (outputs_.checkpoint.empty()) {
      rescuing([&] { log(result); });
    } else {
      saving_on_failure([&] { log(result); });
    }
    progress_.update("steps", step_, options_.steps, result.loss);
    if (step_ == options_.steps) return;
    if (outputs_.emits_at(step_)) saving_on_failure([&] { emit(); });
    const auto every = outputs_.checkpoint_every;
    if (every ? step_ % *every == 0 : Clock::now() > next_save_)
      rescuing([&] { save_checkpoint(); });
  }

  std::span<const Prompt<T>> next_batch() {
    return saving_on_failure([&] {
      throw_if_interrupted();
      return batches_.next();
    });
  }

  // A signal, a generator that fails or a reader that leaves does not cost the steps so far.
  template <class Work>
  auto saving_on_failure(const Work& work) {
    try {
      return work();
    } catch (...) {
      if (step_ > 0) rescuing([&] { save_checkpoint(); });
      throw;
    }
  }

  // Nor does a full disk or a folder that has gone.
  void rescuing(const std::function<void()>& write) {
    write_or_rescue(write, [&] { return checkpoint(); });
  }

  [[noreturn]] void fail_diverged(Index step) const {
    throw RunError(
        "training diverged at step {} (a NaN or infinity){}; lower --lr or --init-scale, or set "
        "--clip",
        step,
        saved_step_ ? fmt::format(", and {} keeps step {}", outputs_.checkpoint, *saved_step_)
                    : "");
  }

  // It shares the live weights, so it must be written before the next step.
  Model snapshot() const {
    Model model = start_;
    model.step = step_;
    for (const auto& entry : model.weights) {
      if (!entry.second.all_finite()) fail_diverged(step_);
    }
    batches_.runs().describe(model, start_, batches_.digest());
    model.history.as_array().push_back(Value::object(
        {{"tool", "train"}, {"options", model.options}, {"prompts", batches_.digest()}}));
    return model;
  }

  void emit() {
    const Record model = to_record(snapshot());
    if (emitted_) emitted_->append(model);
    ++emitted_count_;
    progress_.clear();
    output_.write(model);
    output_.flush();
  }

  void log(const StepResult& result) {
    const Index every = outputs_.log_every.value_or(std::max<Index>(1, options_.steps / 1000));
    if (!log_ || (step_ % every != 0 && step_ != options_.steps)) return;
    Value row = Value::object({{"kind", "train"},
                               {"step", step_},
                               {"loss", result.loss},
                               {"lr", options_.learning_rate(step_)},
                               {"grad_norm", result.gradient_norm}});
    if (!batches_.runs().task().is_null()) row.set("task", batches_.runs().task());
    log_->append({.fields = row.fill(start_.row_fields())});
  }

  Record checkpoint() {
    Model model = snapshot();
    model.checkpoint = Value::object({{"epoch", batches_.epoch()},
                                      {"position", batches_.position()},
                                      {"prompts_hash", batches_.digest()},
                                      {"emit", outputs_.emit_options()},
                                      {"emitted", emitted_count_}});
    model.optimizer_state = stepper_.optimizer().state();
    return to_record(model);
  }

  void save_checkpoint() {
    if (outputs_.checkpoint.empty() || saved_step_ == step_) return;
    const auto began = Clock::now();
    save_record(outputs_.checkpoint, checkpoint());
    saved_step_ = step_;
    // A large model is saved less often, so that saving takes at most a hundredth of the time.
    const auto now = Clock::now();
    next_save_ = now + std::max<Clock::duration>(kCheckpointInterval, 100 * (now - began));
  }

  const TrainOptions& options_;
  const OutputOptions& outputs_;
  RecordWriter& output_;
  Progress& progress_;
  Model start_;
  std::optional<Model> saved_;
  Network network_;
  Stepper<T> stepper_;
  Batches<T> batches_;
  std::optional<Journal> log_;
  std::optional<Journal> emitted_;
  Index emitted_count_ = 0;
  Index step_ = 0;
  bool has_learned_ = false;
  std::optional<Index> saved_step_;
  Clock::time_point next_save_ = Clock::now() + kCheckpointInterval;
};

}  // namespace

void train(TrainPlan plan, RecordReader& input, RecordWriter& output, ThreadPool& pool,
           Progress& progress) {
  require_destinations(plan.output, output);
  PromptQueue prompts(input);
  Model start = starting_model(plan, prompts);
  plan.start.reset();
  require_encodable(start, output.format());
  if (start.precision == Precision::f32) {
    Run<float>(plan, std::move(start), prompts, output, pool, progress).run();
  } else {
    Run<double>(plan, std::move(start), prompts, output, pool, progress).run();
  }
}

}  // namespace iclab

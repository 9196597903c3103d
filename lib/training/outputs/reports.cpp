#include "training/outputs/reports.h"

#include "core/error.h"

namespace iclab {

TrainingLog::TrainingLog(const TrainPlan& plan, std::optional<Validation> validation,
                         std::optional<Index> resumed_step)
    : options_(plan.train),
      every_(plan.output.log_every.value_or(std::max<Index>(1, plan.train.steps / 1000))),
      validation_(std::move(validation)) {
  const OutputOptions& output = plan.output;
  if (output.log.empty()) return;
  std::error_code error;
  if (output.logs_to_folder()) std::filesystem::create_directories(output.log, error);
  if (error) throw UsageError("{}: cannot be made a folder: {}", output.log, error.message());
  journal_.emplace(output.log_file(), resumed_step);
  if (output.logs_to_folder()) events_.emplace(output.log, resumed_step);
}

bool TrainingLog::has_row_for(Index step) const {
  return journal_ && (step % every_ == 0 || step == options_.steps || validates_at(step));
}

void TrainingLog::note_start(const Trainer& trainer) {
  if (has_row_for(trainer.step())) task_of_step_[trainer.step()] = trainer.batches().runs().task();
}

void TrainingLog::add(const Trainer& trainer, const StepResult& result) {
  const Index step = result.step;
  if (!has_row_for(step)) return;
  Value scalars = Value::object({{"loss", result.loss},
                                 {"lr", options_.learning_rate(step)},
                                 {"grad_norm", result.gradient_norm}});
  if (const auto loops = options_.looping.at(step, options_.steps))
    scalars.set("loops", loops->end);
  if (validation_ && validates_at(step)) scalars.merge(validation_->measure(trainer.snapshot()));
  if (events_) events_->add(step, scalars);
  Value row = Value::object({{"kind", "train"}, {"step", step}}).merge(scalars);
  if (const Value task = task_of_step_.extract(step).mapped(); !task.is_null())
    row.set("task", task);
  journal_->append({.fields = row.fill(trainer.row_fields())});
}

Emitter::Emitter(const OutputOptions& options, RecordWriter& output,
                 std::optional<Index> resumed_step, Index emitted)
    : output_(output), count_(emitted) {
  if (options.checkpoint.empty() || (!options.emit_every && options.emit_at.empty())) return;
  copies_.emplace(options.checkpoint + ".emitted", resumed_step).copy_to(output, emitted);
}

void Emitter::emit(const Trainer& trainer) {
  const Record model = to_record(trainer.snapshot());
  if (copies_) copies_->append(model);
  ++count_;
  output_.write(model);
  output_.flush();
}

}  // namespace iclab

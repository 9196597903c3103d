#include "training/stepper.h"

#include <bit>

#include "core/error.h"

namespace iclab {
namespace {

struct BatchPart {
  Index first;
  Index count;
};

// One of `parts` even parts of so many prompts, cut at multiples of `unit`.
BatchPart part_of(Index prompts, Index part, Index parts, Index unit) {
  const Index units = ceil_div(prompts, unit);
  const Index first = units * part / parts * unit;
  return {first, std::min(units * (part + 1) / parts * unit, prompts) - first};
}

}  // namespace

void require_training_memory(const Network& network, Precision precision) {
  // The initial and the current weights, two moments, and three arrays of a loaded checkpoint.
  constexpr Index kOtherCopies = 7;
  constexpr Index kOtherCopiesOnDevice = 3;
  const PassPlanner planner(network, default_device());
  const Index shards = planner.policy().most_shards();
  const auto bytes =
      static_cast<double>(network.parameters().buffer_size() * size_of(dtype_of(precision)));
  const auto what = fmt::format("training {} parameters", network.parameters().element_total());
  require_memory(bytes * static_cast<double>(kOtherCopies + shards), what,
                 "make the model smaller");
  planner.require_room(bytes * static_cast<double>(kOtherCopiesOnDevice + shards), what,
                       "make the model smaller");
}

Stepper::Stepper(const Network& network, const TrainOptions& options, const Model& start,
                 ThreadPool& pool, Device& device)
    : network_(network),
      options_(options),
      pool_(pool),
      device_(device),
      planner_(network, device),
      weights_(device.upload(network.parameters().flattened(start.weights, options.precision))),
      gradients_(
          device.allocate(options.precision, planner_.policy().most_shards() * weights_.size)),
      totals_(device.upload(std::vector<StepTotals>(planner_.policy().most_shards()))),
      optimizer_(options, network.parameters(), start.checkpoint ? &start.optimizer_state : nullptr,
                 device),
      shared_tape_(device, options.precision, &pool) {
  for (Index thread = 0; thread < pool.size() && sharing() != Sharing::operations; ++thread)
    workers_.push_back({Tape(device, options.precision)});
  if (sharing() != Sharing::passes) return;
  shared_tape_.run(op::Fill{gradients_.size, 0, gradients_.buffer});  // also between parameters
  summed_.emplace(network.parameters(), gradients_.buffer, pool.size());
}

TensorMap Stepper::weights() const {
  return network_.parameters().unflattened(device_.download(options_.precision, weights_));
}

Index Stepper::passes_at_once() const {
  if (sharing() == Sharing::passes) return 1;  // a wave has only as many as fit
  if (sharing() == Sharing::shards)
    return std::min({pool_.size(), planner_.policy().most_shards(), options_.batch});
  return std::max<Index>(
      1, ceil_div(planner_.policy().rows_if_one_shard, planner_.prompts_per_pass({1, 0})));
}

Stepper::StepPlan Stepper::plan_step(Index number, PromptSpan batch) const {
  PromptShape longest{0, 0};
  double total_weight = 0;
  batch.for_each([&, coverage = network_.spec().readout.loss_on](Index /*i*/, const auto& prompt) {
    if (prompt.length > longest.length) longest = {prompt.length, prompt.examples};
    for (Index t = first_covered(prompt, coverage); t < prompt.length; ++t)
      total_weight += prompt.weight_at(t);
  });
  const Index per_pass = planner_.prompts_per_pass(longest);
  const Index unit = sharing() != Sharing::shards ? 1 : planner_.prompts_per_unit(longest);
  const auto passes = static_cast<Index>(
      std::bit_ceil(static_cast<std::uint64_t>(ceil_div(batch.size(), per_pass))));
  return {
      .number = number,
      .per_pass = per_pass,
      .unit = unit,
      .shards = std::min({passes, planner_.policy().most_shards(), ceil_div(batch.size(), unit)}),
      .most_at_once =
          planner_.passes_that_fit(longest, size_of(dtype_of(options_.precision)), Use::training),
      .total_weight = total_weight,
      .loops = options_.looping.at(number, options_.steps)};
}

Index Stepper::passes_for(PromptSpan prompts, const StepPlan& plan) const {
  if (sharing() != Sharing::operations || planner_.policy().rows_if_one_shard == 0)
    return ceil_div(prompts.size(), plan.per_pass);
  Index rows = 0;
  prompts.for_each([&](Index /*i*/, const auto& prompt) {
    rows += TokenLayout(network_.spec().encoder, prompt).tokens();
  });
  return std::min(prompts.size(), ceil_div(rows, planner_.policy().rows_if_one_shard));
}

// Forward and backward. Returns the loss.
Var Stepper::run_pass(Tape& tape, const StepPlan& plan, PromptSpan batch, Index first, Index count,
                      Output gradient) const {
  tape.reset();
  Pass pass{.tape = tape,
            .parameters = network_.parameters(),
            .weights = weights_.buffer,
            .prompts = batch.subspan(first, count),
            .gradients = gradient,
            .postpones_gradients = sharing() == Sharing::passes,
            .random = RandomKey{options_.seed, plan.number, first}};
  const Var loss =
      network_.loss(pass, plan.total_weight > 0 ? 1 / plan.total_weight : 0, plan.loops);
  tape.backward(loss);
  return loss;
}

// A wave has a pass for each thread that memory has room for.
void Stepper::run_in_waves(const StepPlan& plan, PromptSpan batch) {
  const Index passes = passes_for(batch, plan);
  const Index size = std::min({passes, pool_.size(), plan.most_at_once});
  if (size > std::ssize(wave_)) {
    wave_.clear();
    while (std::ssize(wave_) < size)
      wave_.emplace_back(device_, options_.precision, pool_.size() / size);
  }
  for (Index first = 0; first < passes; first += size) {
    const Index count = std::min(size, passes - first);
    pool_.run(count, [&](Index i, Index /*thread*/) {
      const BatchPart part = part_of(batch.size(), first + i, passes, 1);
      wave_[i].loss =
          run_pass(wave_[i].tape, plan, batch, part.first, part.count, gradients_.buffer);
    });
    std::vector<const Tape*> tapes;
    for (Index i = 0; i < count; ++i) {
      tapes.push_back(&wave_[i].tape);
      shared_tape_.run(op::AddLoss{
          .loss = wave_[i].loss->value, .totals = totals_.buffer, .is_first = first + i == 0});
    }
    const SummedGradient& summed = summed_.value();
    pool_.run(summed.jobs(), [&](Index job, Index thread) {
      summed.add(job, tapes, first == 0, workers_[thread].tape);
    });
  }
}

void Stepper::run_shard(Tape& tape, const StepPlan& plan, Index shard, PromptSpan batch) {
  const BatchPart own = part_of(batch.size(), shard, plan.shards, plan.unit);
  const Output gradient = gradients_.buffer + shard * weights_.size;
  tape.run(op::Fill{weights_.size, 0, gradient});
  const Index passes = passes_for(batch.subspan(own.first, own.count), plan);
  for (Index i = 0; i < passes; ++i) {
    const BatchPart part = part_of(own.count, i, passes, plan.unit);
    const Var loss = run_pass(tape, plan, batch, own.first + part.first, part.count, gradient);
    tape.run(
        op::AddLoss{.loss = loss->value, .totals = totals_.buffer + shard, .is_first = i == 0});
  }
}

void Stepper::update_weights(const StepPlan& plan) {
  const auto jobs = [&](Index count, const std::function<void(Index, Tape&)>& job) {
    if (workers_.empty()) {
      for (Index i = 0; i < count; ++i) job(i, shared_tape_);
    } else {
      pool_.run(count, [&](Index i, Index thread) { job(i, workers_[thread].tape); });
    }
  };
  // A job flushes denormals, to which a momentum decays where no gradient comes.
  pool_.run(1, [&](Index /*job*/, Index /*thread*/) {
    optimizer_.step(shared_tape_, plan.number, plan.shards, gradients_.buffer, totals_.buffer,
                    weights_.buffer, jobs);
  });
}

void Stepper::start(Index number, PromptSpan batch) {
  const StepPlan plan = plan_step(number, batch);
  shared_tape_.reset();
  if (sharing() == Sharing::passes) {
    run_in_waves(plan, batch);
  } else {
    pool_.run(plan.shards, [&](Index shard, Index thread) {
      run_shard(sharing() == Sharing::operations ? shared_tape_ : workers_[thread].tape, plan,
                shard, batch);
    });
  }
  update_weights(plan);
  shared_tape_.backend().request_totals(totals_.buffer);
  unfinished_.push_back(plan);
}

StepResult Stepper::finish() {
  const StepTotals totals = shared_tape_.backend().receive_totals();
  const StepPlan plan = unfinished_.front();
  unfinished_.pop_front();
  return {.loss = totals.loss,
          .gradient_norm = totals.gradient_norm,
          .scored_weight = plan.total_weight,
          .step = plan.number};
}

}  // namespace iclab

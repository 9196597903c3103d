#include "model/runner.h"

#include <map>

namespace iclab {
namespace {

class ModelPredictor : public Predictor {
 public:
  ModelPredictor(const Model& model, Device& device, Detail detail)
      : runner_(model, device), detail_(detail) {}

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override {
    Predictions predictions = runner_.blank_predictions(block, coverage, detail_);
    runner_.for_passes(block, pool, [&](Pass& pass, Index first) {
      Runner::store(pass, runner_.network().predict(pass, coverage), first, predictions);
    });
    return predictions;
  }

 private:
  Runner runner_;
  Detail detail_;
};

// All models share a thread's tapes, so that holding many models costs only their weights.
Tape& threads_tape(Device& device, Precision precision) {
  thread_local std::map<std::pair<Device*, Precision>, Tape> tapes;
  return tapes.try_emplace({&device, precision}, device, precision).first->second;
}

FixedWeights weights_on(Device& device, const Model& model, const Network& network,
                        const PassPlanner& planner) {
  if (planner.policy().own_memory > 0) {
    planner.require_room(static_cast<double>(network.parameters().buffer_size() *
                                             size_of(dtype_of(model.precision))),
                         "the model", "run it with --device cpu");
  }
  return {device, network.parameters(), model.weights, model.precision};
}

// Passes of about equally many tokens, each within the room of `each` prompts of the block's width.
// The last start is the end.
template <class T>
std::vector<Index> pass_starts(std::span<const Prompt<T>> prompts, Index each, Index width) {
  Index left = 0;
  for (const Prompt<T>& prompt : prompts) left += prompt.length;
  const bool is_padded = left < std::ssize(prompts) * width;
  std::vector<Index> starts{0};
  for (Index end = 0; end < std::ssize(prompts); starts.push_back(end)) {
    const Index share = is_padded ? ceil_div(left, ceil_div(left, each * width)) : each * width;
    Index points = 0;
    while (end < std::ssize(prompts) && points < share) points += prompts[end++].length;
    left -= points;
  }
  return starts;
}

}  // namespace

Runner::Runner(const Model& model, Device& device)
    : device_(device),
      precision_(model.precision),
      network_(model.spec),
      planner_(network_, device),
      weights_(weights_on(device, model, network_, planner_)) {}

Pass Runner::pass_over(PromptSpan prompts, Tape& tape) const {
  return {.tape = tape,
          .parameters = network_.parameters(),
          .weights = weights_.view(),
          .prompts = prompts,
          .skips_unscored = true};
}

template <class T>
void Runner::run_passes(const Prompts& block, ThreadPool& pool, const Work& work, Use use) const {
  const PromptViews<T> prompts(block);
  planner_.require_fit(block, prompts, 1, use);
  const PromptShape shape{block.positions(), prompts[0].examples};
  const auto starts = pass_starts(prompts.all(), planner_.prompts_per_pass(shape), shape.length);
  const Index passes = std::ssize(starts) - 1;
  const Index fitting = planner_.passes_that_fit(shape, sizeof(T), use);
  const BatchPolicy& policy = planner_.policy();
  // Where memory allows fewer passes than threads, a job does several, on a tape that ends with it.
  const bool is_limited = policy.passes_take_threads && fitting < pool.size();
  Index jobs = policy.passes_take_threads ? (is_limited ? std::min(fitting, passes) : passes) : 1;
  // Where a large model's passes would leave threads idle, they all share each operation instead.
  if (policy.is_for_large_model() && jobs % pool.size() != 0 && jobs < 4 * pool.size()) jobs = 1;
  ThreadPool* const helpers = jobs == 1 && policy.is_for_large_model() ? &pool : nullptr;
  pool.run(jobs, [&](Index job, Index /*thread*/) {
    std::optional<Tape> own;
    Tape& tape = is_limited || helpers != nullptr ? own.emplace(device_, precision_, helpers)
                                                  : threads_tape(device_, precision_);
    for (Index p = job; p < passes; p += jobs) {
      tape.reset();
      Pass pass = pass_over(prompts.all().subspan(starts[p], starts[p + 1] - starts[p]), tape);
      work(pass, starts[p]);
    }
  });
}

void Runner::for_passes(const Prompts& block, ThreadPool& pool, const Work& work, Use use) const {
  precision_ == Precision::f32 ? run_passes<float>(block, pool, work, use)
                               : run_passes<double>(block, pool, work, use);
}

Predictions Runner::blank_predictions(const Prompts& block, Coverage coverage,
                                      Detail detail) const {
  const ReadoutSpec& readout = network_.spec().readout;
  return Predictions::of_scored(block, coverage, readout.outputs,
                                readout.loss == Loss::cross_entropy, detail);
}

void Runner::store(const Pass& pass, Var result, Index first_prompt, Predictions& predictions) {
  const auto destinations = pass.tape.array<Destination>(pass.prompts.size());
  for (Destination& destination : destinations) destination = {&predictions, first_prompt++};
  store(pass, result, destinations);
}

void Runner::store(const Pass& pass, Var result, std::span<const Destination> destinations) {
  if (result->rows == 0) return;
  struct Row {
    Predictions* predictions;
    Index slot;
    double label;
    Index foil;
  };
  const auto rows = pass.tape.array<Row>(result->rows);
  auto next = rows.begin();
  pass.prompts.for_each([&](Index i, const auto& prompt) {
    const auto [to, number] = destinations[i];
    for (Index t = to->first; t < prompt.length; ++t) {
      const bool is_past =
          pass.state != nullptr && pass.rows[i].layout.row_of(t) < pass.rows[i].past;
      if (pass.predicts(prompt, t) && !is_past)
        *next++ = {to, to->slot(number, t), prompt.y[t], prompt.foil};
    }
  });
  pass.tape.read(result, [&](auto numbers) {
    const auto store_row = [&](Index r, Index /*thread*/) {
      const auto [to, slot, label, foil] = rows[r];
      const auto outputs = numbers.subspan(r * result->cols, result->cols);
      if (to->detail == Detail::summary) {
        to->summaries[slot] = summarise_logits(outputs, label, foil);
      } else {
        std::ranges::copy(outputs, to->values.begin() + slot * result->cols);
      }
    };
    if (pass.tape.helpers() != nullptr) return pass.tape.helpers()->run(result->rows, store_row);
    for (Index r = 0; r < result->rows; ++r) store_row(r, 0);
  });
}

std::unique_ptr<Predictor> make_model_predictor(const Model& model, Device& device, Detail detail) {
  return std::make_unique<ModelPredictor>(model, device, detail);
}

}  // namespace iclab

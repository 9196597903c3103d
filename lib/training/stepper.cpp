#include "training/stepper.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "core/error.h"
#include "nn/fit.h"
#include "nn/fused/lsa_lanes.h"
#include "nn/token_layout.h"

namespace iclab {
namespace {

constexpr Index kStretchSize = 8192;  // weights; a stretch of every buffer stays in the L2 cache

// A power of two, so that the shards divide evenly among 2, 4, 8 or 16 threads. Each costs a pass
// over a whole gradient, so a larger model has fewer, and a large one only one.
Index most_shards(const Network& network) {
  constexpr Index kGradientNumbers = Index{12} << 20;
  const Index affordable =
      kGradientNumbers / std::max<Index>(1, network.parameters().buffer_size());
  if (affordable == 0) return 1;
  return static_cast<Index>(
      std::bit_floor(static_cast<std::uint64_t>(std::clamp<Index>(affordable, 2, 16))));
}

// Cut at multiples of `unit`.
template <class T>
std::span<const Prompt<T>> part_of(std::span<const Prompt<T>> prompts, Index part, Index parts,
                                   Index unit) {
  const Index units = ceil_div(std::ssize(prompts), unit);
  const Index first = units * part / parts * unit;
  return prompts.subspan(first,
                         std::min(units * (part + 1) / parts * unit, std::ssize(prompts)) - first);
}

}  // namespace

void require_training_memory(const Network& network, Precision precision) {
  constexpr Index kOtherCopies =
      7;  // the start, the weights, two moments, and a checkpoint that is read
  const Index bytes = network.parameters().buffer_size() * size_of(dtype_of(precision));
  require_memory(
      static_cast<double>(bytes) * static_cast<double>(kOtherCopies + most_shards(network)),
      fmt::format("training {} parameters", network.parameters().element_total()),
      "make the model smaller");
}

template <class T>
Stepper<T>::Stepper(const Network& network, const TrainOptions& options, const TensorMap& weights,
                    ThreadPool& pool)
    : network_(network),
      pool_(pool),
      seed_(options.seed),
      weights_(network.parameters().to_buffer<T>(weights)),
      optimizer_(options, network.parameters()),
      stretches_(network.parameters().trained_stretches(kStretchSize)),
      squared_norms_(stretches_.size()),
      shards_(most_shards(network)),
      workers_(pool.size()) {
  if (stretches_.empty()) throw UsageError("--freeze leaves nothing to train");
  if (is_shared()) workers_[0].tape.share_with(pool);
}

template <class T>
Index Stepper<T>::passes_at_once() const {
  const Index rows = std::max<Index>(1, prompts_per_pass(network_.spec(), 1, 0));
  return is_shared() ? ceil_div(kRowsPerLargePass, rows) : pool_.size();
}

template <class T>
Index Stepper<T>::passes_for(std::span<const Prompt<T>> prompts, Index per_pass) const {
  if (!is_shared()) return ceil_div(std::ssize(prompts), per_pass);
  Index rows = 0;
  for (const Prompt<T>& prompt : prompts)
    rows += TokenLayout(network_.spec().encoder, prompt).tokens();
  return std::min(std::ssize(prompts), ceil_div(rows, kRowsPerLargePass));
}

template <class T>
void Stepper<T>::run_shard(Shard& shard, std::span<const Prompt<T>> prompts, Cut cut,
                           T weight_scale, RandomKey key, Tape<T>& tape) {
  shard.gradient.resize(weights_.size());
  tape.in_parts(std::ssize(weights_), 1, [&](Index first, Index count) {
    std::fill_n(&shard.gradient[first], count, T{0});
  });
  shard.loss = 0;
  const Index passes = passes_for(prompts, cut.per_pass);
  for (Index i = 0; i < passes; ++i) {
    tape.reset();
    Pass<T> pass{tape, network_.parameters(), weights_.data(),
                 part_of(prompts, i, passes, cut.unit), shard.gradient.data()};
    pass.random = key;
    key.first_prompt += std::ssize(pass.prompts);
    const Var<T> loss = network_.loss(pass, weight_scale);
    tape.backward(loss);
    shard.loss += *loss->value;
  }
}

// A small model's stretches are one job: waking a helper would take longer.
template <class T>
template <class Job>
void Stepper<T>::for_stretches(const Job& job) {
  const Index count = std::ssize(stretches_);
  const Index jobs = std::min(count, ceil_div(std::ssize(weights_), kStretchSize));
  pool_.run(jobs, [&](Index part, Index /*thread*/) {
    for (Index i = count * part / jobs; i < count * (part + 1) / jobs; ++i) job(i, stretches_[i]);
  });
}

// Into the first shard. Returns the norm.
template <class T>
double Stepper<T>::sum_gradients(Index shards) {
  for_stretches([&](Index i, Stretch stretch) {
    T* sum = &shards_[0].gradient[stretch.offset];
    for (Index s = 1; s < shards; ++s)
      kernels<T>().add(stretch.size, sum, &shards_[s].gradient[stretch.offset], sum);
    squared_norms_[i] = kernels<T>().dot(stretch.size, sum, sum);
  });
  return std::sqrt(std::accumulate(squared_norms_.begin(), squared_norms_.end(), 0.0));
}

template <class T>
StepResult Stepper<T>::step(Index number, std::span<const Prompt<T>> batch) {
  const Prompt<T>* longest = batch.data();
  double total_weight = 0;
  for (const Prompt<T>& prompt : batch) {
    if (prompt.length > longest->length) longest = &prompt;
    for (Index t = first_covered(prompt, network_.spec().readout.loss_on); t < prompt.length; ++t) {
      total_weight += prompt.weight_at(t);
    }
  }
  const auto weight_scale = static_cast<T>(total_weight > 0 ? 1 / total_weight : 0);
  const Index per_pass = prompts_per_pass(network_.spec(), longest->length, longest->examples);
  const auto passes = static_cast<Index>(
      std::bit_ceil(static_cast<std::uint64_t>(ceil_div(std::ssize(batch), per_pass))));
  const Cut cut{per_pass,
                !is_shared() && lsa_lanes_suit(network_.spec(), longest->length) ? per_pass : 1};
  const Index shards =
      std::min({passes, std::ssize(shards_), ceil_div(std::ssize(batch), cut.unit)});

  pool_.run(shards, [&](Index s, Index thread) {
    const auto prompts = part_of(batch, s, shards, cut.unit);
    run_shard(shards_[s], prompts, cut, weight_scale,
              {seed_, number, prompts.data() - batch.data()}, workers_[thread].tape);
  });
  StepResult result{.gradient_norm = sum_gradients(shards), .scored_weight = total_weight};
  for (Index s = 0; s < shards; ++s) result.loss += shards_[s].loss;
  if (!std::isfinite(result.loss) || !std::isfinite(result.gradient_norm)) return result;

  optimizer_.begin_step(number, result.gradient_norm);
  for_stretches([&](Index /*i*/, Stretch stretch) {
    optimizer_.update(stretch, shards_[0].gradient.data(), weights_.data());
  });
  return result;
}

template class Stepper<float>;
template class Stepper<double>;

}  // namespace iclab

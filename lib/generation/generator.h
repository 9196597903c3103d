#pragma once

#include <functional>

#include "generation/sampling.h"
#include "model/edits.h"
#include "model/runner.h"

namespace iclab {

struct GenerationRequest {
  Index number = 0;  // of the prompt in its stream, which decides its random draws
  TokenIds tokens{};
  TokenIds token_types{};  // empty for all 0; a new token has the type of the last
  Index new_tokens = 1;    // at most
  // Those that put zeros or one vector at every token, or at a type, also reach the new tokens.
  std::shared_ptr<const std::vector<Edit>> edits{};
  Index place_in_edits = 0;
};

// The first of the tokens of a prompt, with their types.
GenerationRequest request_for(const Prompt<double>& prompt, Index length);

struct Continuation {
  enum class End { length, stop, not_finite };

  TokenIds ids{};
  End end = End::length;
};

// Whether a continuation is complete with these new tokens. Several threads may ask at once.
using StopRule = std::function<bool(const TokenIds&)>;

// Throws unless the model is causal, and predicts tokens that it can read.
void require_generative(const Model& model);

// Continues prompts a token at a time, in batches. Each step runs only the newest token of each
// prompt, against the mixers' state.
class Generator {
 public:
  explicit Generator(const Model& model, Device& device = default_device());

  // Throws if the model cannot read the prompt, or if its context or the memory would run out.
  void check(const GenerationRequest& request) const;
  // So many requests in one call keep the device, or 16 threads, busy.
  Index most_at_once() const { return most_in_batch() * (is_small() ? 16 : 1); }

  // The requests must have been checked. The result does not depend on the number of threads.
  std::vector<Continuation> generate(std::span<const GenerationRequest> requests,
                                     const SamplingOptions& sampling, const StopRule& stops,
                                     ThreadPool& pool) const;

 private:
  bool is_small() const;
  Index most_in_batch() const;
  Index tokens_run(const GenerationRequest& request) const;
  double bytes_for(Index tokens) const;
  std::vector<Index> batch_starts(std::span<const GenerationRequest> requests, double bytes) const;
  void generate_batch(Tape& tape, std::span<const GenerationRequest> requests,
                      const SamplingOptions& sampling, const StopRule& stops,
                      std::span<Continuation> results) const;

  Runner runner_;
};

}  // namespace iclab

#include "generation/generator.h"

#include "core/error.h"

namespace iclab {
namespace {

// A prompt that is being continued.
class Sequence {
 public:
  Sequence(const GenerationRequest& request, const SamplingOptions& sampling, Continuation& result)
      : grown_(request), sampler_(sampling, request.number), result_(&result) {
    if (!request.edits) return;
    std::ranges::copy_if(*request.edits, std::back_inserter(lasting_), [](const Edit& edit) {
      return !edit.tokens.position && edit.source.rank() == 1;
    });
  }

  PromptEdits edits() const {
    return {grown_.edits && result_->ids.empty() ? *grown_.edits : lasting_, grown_.place_in_edits};
  }

  Prompt<float> prompt() const {
    return {.tokens = grown_.tokens.data(),
            .length = std::ssize(grown_.tokens),
            .token_types = grown_.token_types.empty() ? nullptr : grown_.token_types.data()};
  }

  // Adds a token, and returns whether another is to follow.
  template <class T>
  bool advance(std::span<const T> logits, const StopRule& stops) {
    const TokenId token = sampler_.next(logits);
    if (token == kNoToken) return ends(Continuation::End::not_finite);
    result_->ids.push_back(token);
    if (stops && stops(result_->ids)) return ends(Continuation::End::stop);
    grown_.tokens.push_back(token);
    if (!grown_.token_types.empty()) grown_.token_types.push_back(grown_.token_types.back());
    return std::ssize(result_->ids) < grown_.new_tokens;
  }

 private:
  bool ends(Continuation::End end) {
    result_->end = end;
    return false;
  }

  GenerationRequest grown_;
  std::vector<Edit> lasting_;
  Sampler sampler_;
  Continuation* result_;
};

void require_token_outputs(const Model& model) {
  const EncoderSpec& encoder = model.spec.encoder;
  const ReadoutSpec& readout = model.spec.readout;
  if (encoder.layout != Layout::tokens)
    throw UsageError("the model reads vectors and has no vocabulary, so it cannot generate");
  if (readout.kind == Readout::none)
    throw UsageError("the model has no head that predicts tokens, so it cannot generate");
  if (readout.loss != Loss::cross_entropy)
    throw UsageError("the model predicts numbers, not tokens, so it cannot generate");
  if (!model.class_names.empty() || readout.pooler || readout.padding)
    throw UsageError("the model predicts a text's class, not tokens, so it cannot generate");
  if (readout.outputs > encoder.vocab) {
    throw UsageError(
        "the model predicts {} classes but reads only {} tokens, so it cannot generate",
        readout.outputs, encoder.vocab);
  }
}

const Model& generative(const Model& model) {
  require_generative(model);
  return model;
}

}  // namespace

GenerationRequest request_for(const Prompt<double>& prompt, Index length) {
  GenerationRequest request{.tokens = TokenIds(prompt.tokens, prompt.tokens + length)};
  if (prompt.token_types != nullptr)
    request.token_types.assign(prompt.token_types, prompt.token_types + length);
  return request;
}

void require_generative(const Model& model) {
  at_place(model.origin, [&] {
    if (model.spec.encoder.layout == Layout::tokens && !model.spec.is_causal()) {
      throw UsageError(
          "the model is not causal, so it cannot generate; train it with --mask causal");
    }
    require_token_outputs(model);
  });
}

Generator::Generator(const Model& model, Device& device) : runner_(generative(model), device) {}

// The last new token is never read in.
Index Generator::tokens_run(const GenerationRequest& request) const {
  const Index length = std::ssize(request.tokens) + request.new_tokens - 1;
  return TokenLayout(runner_.network().spec().encoder, length, 0).tokens();
}

// An upper estimate, of the caches and of one block's work on the whole prompt.
double Generator::bytes_for(Index tokens) const {
  const Spec& spec = runner_.network().spec();
  const Index width = spec.encoder.width;
  double cached = 0;
  double largest = 0;
  for (const BlockSpec& block : spec.blocks) {
    const AttentionSpec& attention = block.attention();
    cached += static_cast<double>(attention.key_value_heads() *
                                  (attention.key_size + attention.value_size));
    largest = std::max(largest, static_cast<double>(8 * width + 3 * block.mlp.hidden) +
                                    (block.mixer ? block.mixer->numbers_per_token(width, 0) : 0));
  }
  const double numbers =
      static_cast<double>(tokens) * (cached + largest) + static_cast<double>(spec.readout.outputs);
  return numbers * static_cast<double>(size_of(dtype_of(runner_.precision())));
}

void Generator::check(const GenerationRequest& request) const {
  const EncoderSpec& encoder = runner_.network().spec().encoder;
  if (request.tokens.empty()) throw UsageError("there is no token to go on from");
  if (const TokenId largest = std::ranges::max(request.tokens); largest >= encoder.vocab) {
    throw UsageError("the token {} is outside the model's vocabulary of {}", largest,
                     encoder.vocab);
  }
  for (const TokenId type : request.token_types) {
    if (encoder.token_types == 0 || (type >= 0 && type < encoder.token_types)) continue;
    throw UsageError("'token_types' holds {}, outside the model's 0..{}", type,
                     encoder.token_types - 1);
  }
  if (const Index excess = tokens_run(request) - encoder.context;
      encoder.context > 0 && excess > 0) {
    throw UsageError(
        "after these {} tokens, the model's context of {} has room for {} new ones, not {}; ask "
        "for fewer, shorten the prompt, or train with a larger --context",
        request.tokens.size(), encoder.context, std::max<Index>(0, request.new_tokens - excess),
        request.new_tokens);
  }
  runner_.planner().require_room(bytes_for(tokens_run(request)), "continuing this prompt",
                                 "ask for fewer new tokens, or shorten it");
}

bool Generator::is_small() const {
  const BatchPolicy& policy = runner_.planner().policy();
  return policy.passes_take_threads && !policy.is_for_large_model();
}

// A step reads every weight once, however many prompts share it.
Index Generator::most_in_batch() const {
  return runner_.planner().policy().passes_take_threads ? 64 : 1024;
}

// Each batch is within `bytes`, unless it is a single prompt. The last start is the end.
std::vector<Index> Generator::batch_starts(std::span<const GenerationRequest> requests,
                                           double bytes) const {
  std::vector<Index> starts{0};
  double used = 0;
  for (Index i = 0; i < std::ssize(requests); ++i) {
    const double own = bytes_for(tokens_run(requests[i]));
    if (i > starts.back() && (used + own > bytes || i - starts.back() == most_in_batch())) {
      starts.push_back(i);
      used = 0;
    }
    used += own;
  }
  starts.push_back(std::ssize(requests));
  return starts;
}

void Generator::generate_batch(Tape& tape, std::span<const GenerationRequest> requests,
                               const SamplingOptions& sampling, const StopRule& stops,
                               std::span<Continuation> results) const {
  std::vector<Sequence> sequences;
  std::vector<Index> room;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    sequences.emplace_back(requests[i], sampling, results[i]);
    room.push_back(tokens_run(requests[i]));
  }
  NetworkState state;
  state.reserve(tape, room);
  while (!sequences.empty()) {
    std::vector<Prompt<float>> prompts(sequences.size());
    std::ranges::transform(sequences, prompts.begin(), &Sequence::prompt);
    tape.reset();
    Pass pass = runner_.pass_over(std::span<const Prompt<float>>(prompts), tape);
    std::vector<PromptEdits> edits(sequences.size());
    std::ranges::transform(sequences, edits.begin(), &Sequence::edits);
    EditHooks hooks(std::move(edits), runner_.network().spec().encoder, pass.prompts);
    pass.hooks = &hooks;
    const Var logits = runner_.network().extend(pass, state, NewPoints::last);
    std::vector<Index> going_on;
    tape.read(logits, [&](auto numbers) {
      for (Index i = 0; i < logits->rows; ++i) {
        if (sequences[i].advance(numbers.subspan(i * logits->cols, logits->cols), stops))
          going_on.push_back(i);
      }
    });
    if (going_on.size() == sequences.size()) continue;
    state.keep(tape, going_on);
    for (std::size_t i = 0; i < going_on.size(); ++i)
      std::swap(sequences[i], sequences[going_on[i]]);
    sequences.erase(sequences.begin() + std::ssize(going_on), sequences.end());
  }
}

// A small model's batches go to different threads. Otherwise the threads share each operation.
std::vector<Continuation> Generator::generate(std::span<const GenerationRequest> requests,
                                              const SamplingOptions& sampling,
                                              const StopRule& stops, ThreadPool& pool) const {
  constexpr double kSmallBatchBytes = 16 << 20;
  constexpr double kLargeBatchBytes = 512 << 20;
  const double on_gpu = runner_.planner().policy().own_memory / 4;
  const double bytes = is_small() ? kSmallBatchBytes : on_gpu > 0 ? on_gpu : kLargeBatchBytes;
  const std::vector<Index> starts = batch_starts(requests, bytes);
  const Index batches = std::ssize(starts) - 1;
  const Index jobs = is_small() ? std::min(batches, pool.size()) : 1;
  std::vector<Continuation> results(requests.size());
  pool.run(jobs, [&](Index job, Index /*thread*/) {
    Tape tape(runner_.device(), runner_.precision(), jobs == 1 ? &pool : nullptr);
    for (Index batch = job; batch < batches; batch += jobs) {
      const Index count = starts[batch + 1] - starts[batch];
      generate_batch(tape, requests.subspan(starts[batch], count), sampling, stops,
                     std::span(results).subspan(starts[batch], count));
    }
  });
  return results;
}

}  // namespace iclab

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "records/prompt_views.h"
#include "tasks/task.h"

namespace iclab {
namespace {

// The targets are a function of the tokens, so the posterior is certain.
class Counter : public Predictor {
  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& /*pool*/) override {
    const PromptViews<double> prompts(block);
    Predictions predictions(block, coverage, block.positions() + 1, true);
    std::ranges::fill(predictions.values, -HUGE_VAL);
    for (Index i = 0; i < prompts.size(); ++i) {
      const std::span tokens(prompts[i].tokens, prompts[i].length);
      for (Index t = 0; t < prompts[i].length; ++t) {
        predictions.at(i, t)[std::ranges::count(tokens, tokens[t])] = 0;
      }
    }
    return predictions;
  }
};

// Behrens, Biggio and Zdeborova (arXiv 2407.11542), with the sampler of their code.
class Histogram : public Task {
  void declare(Options& options) override {
    options.add("alphabet", alphabet_, kSize, "different tokens");
    options.add("length", length_, kSize, "tokens in a prompt");
  }

  void prepare(Index /*world_seed*/, const Value& /*facts*/) override {
    if (alphabet_ >= length_) return;
    throw UsageError(
        "--alphabet {} is less than --length {}, but every token of a prompt may differ", alphabet_,
        length_);
  }

  double bytes_per_prompt() const override {
    return 2.0 * sizeof(std::int32_t) * static_cast<double>(length_);
  }

  // Cuts the length into blocks, gives each a token of its own, and shuffles the positions.
  Record draw(const Draw& draw) const override {
    const Tensor tokens(DType::i32, {draw.count, length_});
    const Tensor targets(DType::i32, {draw.count, length_});
    std::int32_t* token = tokens.values<std::int32_t>().data();
    std::int32_t* target = targets.values<std::int32_t>().data();
    std::vector<Index> sizes;
    std::vector<Index> block_tokens;
    std::vector<Index> block_at;
    for (Index i = 0; i < draw.count; ++i) {
      Random random(draw.streams(Purpose::choices), i);
      sizes.clear();
      block_at.clear();
      for (Index left = length_; left > 0; left -= sizes.back()) {
        sizes.push_back(left > 1 ? 1 + random.below(left - 1) : 1);
        block_at.insert(block_at.end(), sizes.back(), std::ssize(sizes) - 1);
      }
      block_tokens.resize(sizes.size());
      random.draw_distinct(alphabet_, block_tokens);
      random.shuffle(std::span(block_at));
      for (const Index block : block_at) {
        *token++ = static_cast<std::int32_t>(block_tokens[block]);
        *target++ = static_cast<std::int32_t>(sizes[block]);
      }
    }
    return {Value::object({{"vocab", alphabet_}, {"classes", length_ + 1}}),
            {{"tokens", tokens}, {"targets", targets}}};
  }

  std::unique_ptr<Predictor> bayes() const override { return std::make_unique<Counter>(); }

  Index alphabet_ = 32;
  Index length_ = 10;
};

}  // namespace

std::unique_ptr<Task> make_histogram() { return std::make_unique<Histogram>(); }

}  // namespace iclab

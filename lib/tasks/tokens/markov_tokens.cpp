#include "io/records/prompt_views.h"
#include "tasks/tokens/markov.h"

namespace iclab {
namespace {

class TokenCounter : public Predictor {
 public:
  explicit TokenCounter(const MarkovPrior& prior) : prior_(prior) {}

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& /*pool*/) override {
    require_task_inputs(block, 0);
    const PromptViews<double> prompts(block);
    Predictions predictions(block, coverage, prior_.states, true);
    for (Index i = 0; i < prompts.size(); ++i) {
      TransitionCounts counts(prior_);
      for (Index t = 0; t < prompts[i].length; ++t) {
        const Index state = counts.state_of(prompts[i].tokens[t]);
        if (t > 0) counts.add(prompts[i].tokens[t - 1], state);
        counts.log_probabilities(state, predictions.at(i, t));
      }
    }
    return predictions;
  }

 private:
  MarkovPrior prior_;
};

// A prompt is one chain with a uniform first state, and each token's target is the next state.
class MarkovTokensTask : public Task {
  void declare(Options& options) override { prior_.declare(options); }
  void prepare(Index /*world_seed*/, const Value& /*facts*/) override {}

  double bytes_per_prompt() const override {
    return sizeof(float) *
           static_cast<double>(3 * (prior_.length - 1) + prior_.states * prior_.states);
  }

  Record draw(const Draw& draw) const override {
    const Shape shape{draw.count, prior_.length - 1};
    const Tensor transitions = prior_.draw_kernels(draw);
    const Tensor tokens(DType::i32, shape);
    const Tensor targets(DType::i32, shape);
    const Tensor means(DType::f32, shape);
    std::int32_t* token = tokens.values<std::int32_t>().data();
    std::int32_t* target = targets.values<std::int32_t>().data();
    float* y_clean = means.values<float>().data();
    const Index cells = prior_.states * prior_.states;
    StateSampler kernel(prior_.states);
    for (Index i = 0; i < draw.count; ++i) {
      kernel.set_rows(transitions.values<float>().subspan(i * cells, cells));
      Random random(draw.streams(Purpose::inputs), i);
      Index state = random.below(prior_.states);
      for (Index t = 1; t < prior_.length; ++t) {
        *token++ = static_cast<std::int32_t>(state);
        *y_clean++ = kernel.mean(state);
        state = kernel.draw(state, random.word());
        *target++ = static_cast<std::int32_t>(state);
      }
    }
    return {prior_.label_fields().set("vocab", prior_.states),
            {{"tokens", tokens},
             {"targets", targets},
             {"y_clean", means},
             {"transitions", transitions}}};
  }

  std::unique_ptr<Predictor> bayes() const override {
    return std::make_unique<TokenCounter>(prior_);
  }

  MarkovPrior prior_{.length = 33};
};

}  // namespace

std::unique_ptr<Task> make_markov_tokens() { return std::make_unique<MarkovTokensTask>(); }

}  // namespace iclab

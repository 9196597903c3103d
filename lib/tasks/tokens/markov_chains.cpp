#include "core/error.h"
#include "io/records/prompt_views.h"
#include "math/simd/kernels.h"
#include "tasks/tokens/markov.h"

namespace iclab {
namespace {

// Pools the transitions of the earlier examples with those inside the point's own x. First states
// say nothing about the kernel, correlated or not.
class ChainCounter : public Predictor {
 public:
  explicit ChainCounter(const MarkovPrior& prior) : prior_(prior) {}

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& /*pool*/) override {
    if (block.has_tokens() || block.label_dim() != 1)
      throw UsageError("markov-chains has one label for each x, not {}", block.inputs_text());
    const PromptViews<double> prompts(block);
    Predictions predictions(block, coverage, prior_.states, true);
    for (Index i = 0; i < prompts.size(); ++i) {
      const Prompt<double>& p = prompts[i];
      TransitionCounts counts(prior_);
      for (Index t = 0; t < p.examples; ++t) {
        const Index last = count_inside(p, t, counts);
        if (t >= predictions.first) counts.log_probabilities(last, predictions.at(i, t));
        counts.add(last, counts.state_of(p.y[t]));
      }
      for (Index t = p.examples; t < p.length; ++t) {
        TransitionCounts own = counts;
        const Index last = count_inside(p, t, own);
        own.log_probabilities(last, predictions.at(i, t));
      }
    }
    return predictions;
  }

 private:
  // Returns the last state of x.
  static Index count_inside(const Prompt<double>& p, Index point, TransitionCounts& counts) {
    Index state = counts.state_of(p.x[point * p.dim]);
    for (Index j = 1; j < p.dim; ++j) {
      const Index next = counts.state_of(p.x[point * p.dim + j]);
      counts.add(std::exchange(state, next), next);
    }
    return state;
  }

  MarkovPrior prior_;
};

// A point is one chain: x holds all its states but the last, which is y.
class MarkovChainsTask : public Task {
  void declare(Options& options) override { chains_.declare(options); }

  void prepare(Index /*world_seed*/, const Value& /*facts*/) override {
    chains_.check();
    std::vector<double> rows = chains_.query_initial();
    rows.insert(rows.end(), chains_.initial_given_query.begin(), chains_.initial_given_query.end());
    firsts_ = StateSampler(chains_.prior.states);
    firsts_.set_rows(std::span(rows));
  }

  double bytes_per_prompt() const override {
    const MarkovPrior& prior = chains_.prior;
    return sizeof(float) *
           (static_cast<double>(chains_.examples + 1) * static_cast<double>(prior.length + 1) +
            static_cast<double>(prior.states * prior.states));
  }

  Record draw(const Draw& draw) const override {
    const Index points = chains_.examples + 1;
    const Index dim = chains_.dim();
    const Tensor transitions = chains_.prior.draw_kernels(draw);
    const Tensor inputs(DType::f32, {draw.count, points, dim});
    const Tensor labels(DType::f32, {draw.count, points});
    const Tensor means(DType::f32, {draw.count, points});
    std::vector<std::uint32_t> words(draw.count * points * (dim + 1));
    kernels<float>().random_words(draw.streams(Purpose::inputs), points * (dim + 1), words.data());

    const std::uint32_t* word = words.data();
    float* x = inputs.values<float>().data();
    float* y = labels.values<float>().data();
    float* y_clean = means.values<float>().data();
    const Index cells = transitions.size() / draw.count;
    StateSampler kernel(chains_.prior.states);
    for (Index i = 0; i < draw.count; ++i) {
      kernel.set_rows(transitions.values<float>().subspan(i * cells, cells));
      const Index query_first = firsts_.draw(0, word[chains_.examples * (dim + 1)]);
      const Index example_row = chains_.is_correlated() ? 1 + query_first : 0;
      for (Index t = 0; t < points; ++t, ++y_clean) {
        Index state = firsts_.draw(t < chains_.examples ? example_row : 0, *word++);
        for (Index j = 0; j < dim; ++j) {
          *x++ = static_cast<float>(state);
          if (j + 1 == dim) *y_clean = kernel.mean(state);
          state = kernel.draw(state, *word++);
        }
        *y++ = static_cast<float>(state);
      }
    }
    return {chains_.prior.label_fields().set("queries", 1),
            {{"x", inputs}, {"y", labels}, {"y_clean", means}, {"transitions", transitions}}};
  }

  std::unique_ptr<Predictor> bayes() const override {
    return std::make_unique<ChainCounter>(chains_.prior);
  }

  MarkovChains chains_;
  StateSampler firsts_{2};  // row 0 is --initial, and row 1 + s follows a query that starts at s
};

}  // namespace

std::unique_ptr<Task> make_markov_chains() { return std::make_unique<MarkovChainsTask>(); }

}  // namespace iclab

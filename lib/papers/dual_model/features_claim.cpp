// How near random-feature attention comes to softmax. Each draw has new tokens, weights and
// directions, and runs the engine's own operations.
#include "autodiff/attention_ops.h"
#include "core/error.h"
#include "core/memory.h"
#include "papers/claim.h"
#include "papers/dual_model/head.h"
#include "papers/dual_model/slope.h"

namespace iclab {
namespace {

struct FeatureDraw {
  double error;           // |h_m - h| / |h|
  double square_sum;      // the mean of |u_k + u_q|^2
  double variance_ratio;  // the kernels' squared relative errors, over their variances
};

// From the order statistics that bracket it by two standard errors.
Estimate quantile_with_error(const std::vector<double>& values, double share) {
  const double reach = 2 * std::sqrt(share * (1 - share) / static_cast<double>(values.size()));
  return {quantile(values, share),
          (quantile(values, std::min(share + reach, 1.0)) - quantile(values, share - reach)) / 4};
}

class FeaturesClaim : public Claim {
  void declare(Options& options) override {
    options.add("features", features_, kSize, "the numbers of random features to try");
    options.add("gain", gain_, {1e-3, 1e3}, "multiplies the keys and the query");
    options.add("dim", dim_, {1, 4096}, "of a token, which is uniform on [-1, 1]");
    options.add("tokens", tokens_, {2, 4096}, "the last is the query");
    options.add("draws", draws_, {20, 1e6}, "for each number of features");
    options.add("seed", seed_, kCount, "of the draws");
  }

  void check(Checking& checking) const override {
    checking.require_no_input();
    if (features_.empty()) throw UsageError("--features needs at least one number");
    const auto [fewest, most] = std::ranges::minmax(features_);
    // A draw has the features of its tokens, the directions and three weight matrices, the last two
    // in both precisions, and the tokens with their projections.
    const Index numbers = 2 * most * (tokens_ + dim_) + 5 * dim_ * dim_ + 4 * tokens_ * dim_;
    require_memory(sizeof(double) * static_cast<double>(numbers * checking.pool.size()),
                   "these random features", "lower --features, --dim or --threads");
    LogLogSlope slope;
    RunningMean square_sum;
    for (Index size = 0; size < std::ssize(features_); ++size) {
      std::vector<FeatureDraw> draws(draws_);
      checking.pool.run(draws_, [&](Index i, Index /*thread*/) {
        draws[i] = draw(features_[size], size * draws_ + i);
      });
      for (const FeatureDraw& one : draws) square_sum.add(one.square_sum);
      const Estimate median = report_size(checking, features_[size], draws);
      slope.add(static_cast<double>(features_[size]), median.value, median.se);
    }
    if (fewest == most) return;
    checking.report_expected(
        "slope", slope.estimate(), -0.5,
        fields()
            .set("mean_square_sum", square_sum.mean())
            .set("note", "of the median error over these numbers of features; -1/2 is its limit"));
  }

  Value fields() const {
    return Value::object({{"gain", gain_}, {"dim", dim_}, {"tokens", tokens_}, {"draws", draws_}});
  }

  Estimate report_size(Checking& checking, Index features,
                       const std::vector<FeatureDraw>& draws) const {
    std::vector<double> errors;
    RunningMean square_sum;
    RunningMean variance_ratio;
    for (const FeatureDraw& one : draws) {
      errors.push_back(one.error);
      square_sum.add(one.square_sum);
      variance_ratio.add(one.variance_ratio);
    }
    const Value row = fields().set("features", features).set("mean_square_sum", square_sum.mean());
    const Estimate median = quantile_with_error(errors, 0.5);
    checking.report("median_error", median, row);
    checking.report("error_at_90_percent", quantile_with_error(errors, 0.9), row);
    // Beyond this, most of the variance is in draws too rare to be sampled.
    if (square_sum.mean() <= 1)
      checking.report_expected("kernel_variance_ratio", estimate_of(variance_ratio), 1, row);
    return median;
  }

  FeatureDraw draw(Index features, Index number) const {
    const Draw draw{.seed = seed_, .first = number};
    Random random(draw.streams(Purpose::inputs));
    Vectors tokens{dim_, std::vector<double>(tokens_ * dim_)};
    for (double& entry : tokens.numbers) entry = 2 * random.uniform() - 1;
    const Head head = random_head(tokens, gain_, draw);
    const Tensor directions =
        draw.normals(Purpose::features, {features, dim_}).converted(DType::f64);

    thread_local Tape tape(cpu_device(), Precision::f64);
    tape.reset();
    const Segment prompt{.queries = 1, .keys = tokens_};
    const AttentionShape shape{
        .prompts = tape.upload(std::span(&prompt, 1)), .query_rows = 1, .score_width = tokens_};
    const Var q = tape.constant(1, dim_, head.queries[tokens_ - 1]);
    const Var k = tape.constant(tokens_, dim_, head.keys.numbers);
    const Var v = tape.constant(tokens_, dim_, head.values.numbers);
    const Var omega = tape.constant(features, dim_, directions.values<double>());
    const auto scores_and_output = [&](Var scores) {
      return std::pair{
          tape.download(scores),
          tape.download(mix_values(tape, shape, softmax_rows(tape, scores, {}), v, dim_))};
    };
    const auto [exact, exact_output] =
        scores_and_output(dot_scores(tape, shape, q, k, dim_, head.scale));
    const auto [estimated, output] =
        scores_and_output(feature_scores(tape, shape, q, k, omega, head.scale));
    FeatureDraw result{relative_distance(output, exact_output), 0, 0};
    for (Index key = 0; key < tokens_; ++key) {
      const double square = square_of_sum(head, key, tokens_ - 1);
      result.square_sum += square / static_cast<double>(tokens_);
      result.variance_ratio += std::pow(std::expm1(estimated[key] - exact[key]), 2) *
                               static_cast<double>(features) / std::expm1(square) /
                               static_cast<double>(tokens_);
    }
    return result;
  }

  std::vector<Index> features_{12, 120, 1200, 12000};
  double gain_ = 0.5;
  Index dim_ = 12;
  Index tokens_ = 16;
  Index draws_ = 200;
  Index seed_ = 0;
};

}  // namespace

std::unique_ptr<Claim> make_random_features_claim() { return std::make_unique<FeaturesClaim>(); }

}  // namespace iclab

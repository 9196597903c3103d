// Theorems 5.1 and 5.2. With r = Sigma w, R = diag(r), beta the least |r_j| on the support and
// L = log(d / delta), they say that with probability 1 - delta, up to constants:
//           rho^2 / noise^2                                rate at most
//   pre-GD  tr(R Sigma R) L / n + s tr(Sigma) L^2 / n^2    1 / |R Sigma R|
//   GD      tr(Sigma) L / n                                1 / |Sigma|, and beta = 1
// After 1 / (beta rho rate) steps t, the excess risk is at most log(t) rho / beta.
// The constants are hidden, so no run can confirm or refute them. Here they are 1, and the rate is
// a quarter of its limit.
#include <cmath>
#include <numeric>

#include "baselines/linear/descent.h"
#include "core/error.h"
#include "core/memory.h"
#include "math/mean.h"
#include "papers/claim.h"
#include "tasks/regression/sparse_posterior.h"
#include "tasks/source.h"

namespace iclab {
namespace {

// The numbers of steps among which the best is sought are 2^(k/2).
constexpr Index kStepChoices = 33;
double step_choice(Index k) { return std::round(std::exp2(static_cast<double>(k) / 2)); }

struct Prescription {
  double rate;
  double steps;
  double risk_rate;  // the right-hand side
};

struct Outcome {
  double ratio = 0;  // of the risk to its rate
  std::array<double, kStepChoices> risks{};
};

class DescentBound : public Claim {
 public:
  explicit DescentBound(bool preprocesses) : preprocesses_(preprocesses) {}

  void declare(Options& options) override {
    options.add("dim", dims_, {1, 4096}, "the dimensions to try");
    options.add("examples", examples_, kSize, "the numbers of examples to try");
    options.add("sparsity", sparsity_, kSize, "nonzero entries of w");
    options.add("prior", prior_, "of those entries");
    options.add("noise", noise_, kPositive, "standard deviation of the label noise");
    options.add("zeta", zeta_, kNonNegative, "makes the input covariance I + zeta 11'");
    options.add("delta", delta_, {1e-6, 0.5}, "the probability of failure");
    options.add("count", count_, {2, 1e7}, "prompts for each size");
    options.add("seed", seed_, kCount, "of the prompts");
  }

  void check(Checking& checking) const override {
    checking.require_no_input();
    if (dims_.empty() || examples_.empty())
      throw UsageError("--dim and --examples each need a value");
    require_memory(sizeof(Outcome) * static_cast<double>(count_),
                   "keeping the risks of all prompts", "lower --count");
    auto sizes = examples_;
    std::ranges::sort(sizes);
    for (const Index dim : dims_) {
      std::vector<double> ratios;
      ratios.reserve(sizes.size());
      for (const Index n : sizes) ratios.push_back(check_size(checking, dim, n));
      if (sizes.size() < 2) continue;
      const double growth = ratios.back() / ratios.front();
      const char* note =
          growth <= 1 ? "consistent: the ratio does not grow with n" : "the ratio grows with n";
      checking.report(
          "ratio_growth", growth, Verdict::inconclusive,
          Value::object({{"dim", dim}, {"bound", 1}, {"note", is_outside() ? kOutside : note}}));
    }
  }

 private:
  static constexpr const char* kOutside = "outside the theorem, which needs a diagonal covariance";
  bool is_outside() const { return preprocesses_ && zeta_ > 0; }

  double check_size(Checking& checking, Index dim, Index n) const {
    const PromptSource source("sparse-regression", Value::object({{"dim", dim},
                                                                  {"examples", n},
                                                                  {"sparsity", sparsity_},
                                                                  {"prior", name_of(prior_)},
                                                                  {"noise", noise_},
                                                                  {"zeta", zeta_},
                                                                  {"seed", seed_},
                                                                  {"split", "test"}}));
    std::vector<Outcome> outcomes(count_);
    checking.pool.run(count_, [&](Index i, Index /*thread*/) {
      outcomes[i] = outcome_of(source.block(i, i + 1));
    });

    std::vector<double> ratios;
    std::array<RunningMean, kStepChoices> risks;
    for (const Outcome& outcome : outcomes) {
      ratios.push_back(outcome.ratio);
      for (Index k = 0; k < kStepChoices; ++k) risks[k].add(outcome.risks[k]);
    }
    const auto* best = std::ranges::min_element(risks, {}, [](const RunningMean& risk) {
      return std::isnan(risk.mean()) ? HUGE_VAL : risk.mean();
    });
    const double ratio = quantile(ratios, 1 - delta_);
    Value fields = Value::object(
        {{"dim", dim}, {"examples", n}, {"prompts", count_}, {"task", source.description()}});
    checking.report(
        "best_mean_risk", estimate_of(*best),
        Value::object({{"best_steps", step_choice(best - risks.begin())}}).fill(fields));
    if (is_outside()) fields.set("note", kOutside);
    checking.report("risk_over_rate", ratio, Verdict::inconclusive, fields.set("bound", 1));
    return ratio;
  }

  Prescription prescribe(std::span<const float> w, double n) const {
    const Index dim = std::ssize(w);
    const auto d = static_cast<double>(dim);
    const double log_term = std::log(d / delta_);
    const double trace = d * (1 + zeta_);
    double norm = 1 + zeta_ * d;
    double beta = 1;
    double rho = noise_ * std::sqrt(trace * log_term / n);
    if (preprocesses_) {
      const double shift = zeta_ * std::accumulate(w.begin(), w.end(), 0.0);
      std::vector<double> scaled(dim * dim);  // R Sigma R
      double scaled_trace = 0;
      beta = HUGE_VAL;
      for (Index i = 0; i < dim; ++i) {
        for (Index j = 0; j < dim; ++j)
          scaled[i * dim + j] = (w[i] + shift) * (w[j] + shift) * (zeta_ + (i == j ? 1 : 0));
        scaled_trace += scaled[i * (dim + 1)];
        if (w[i] != 0) beta = std::min(beta, std::abs(w[i] + shift));
      }
      norm = largest_eigenvalue(scaled, dim);
      rho = noise_ * std::sqrt(scaled_trace * log_term / n +
                               static_cast<double>(sparsity_) * trace * std::pow(log_term / n, 2));
    }
    const double rate = 1 / (4 * norm);
    const double steps = std::max(2.0, std::ceil(1 / (beta * rho * rate)));
    return {rate, steps, std::log(steps) * rho / beta};
  }

  Outcome outcome_of(const Prompts& block) const {
    const PromptViews<double> prompts(block);
    const auto w = block.at("w").values<float>();
    ExampleWalk walk(prompts[0]);
    const Examples& raw = walk.after(prompts[0].examples);
    const Examples inputs = preprocesses_ ? preprocessed(raw) : raw;
    const Prescription prescribed = prescribe(w, static_cast<double>(raw.count));
    const DescentPath path(inputs.gram, inputs.correlation, prescribed.rate);
    const auto risk_after = [&](double steps) {  // (fit - w)' Sigma (fit - w)
      const auto fit = path.after(steps);
      double squares = 0;
      double sum = 0;
      for (Index j = 0; j < raw.dim; ++j) {
        const double error = fit[j] * (preprocesses_ ? raw.correlation[j] : 1) - w[j];
        squares += error * error;
        sum += error;
      }
      return squares + zeta_ * sum * sum;
    };
    Outcome outcome{risk_after(prescribed.steps) / prescribed.risk_rate};
    for (Index k = 0; k < kStepChoices; ++k) outcome.risks[k] = risk_after(step_choice(k));
    return outcome;
  }

  bool preprocesses_;
  std::vector<Index> dims_{16, 64};
  std::vector<Index> examples_{128, 512, 2048};
  Index sparsity_ = 4;
  Prior prior_ = Prior::sign;
  double noise_ = 0.5;
  double zeta_ = 0;
  double delta_ = 0.1;
  Index count_ = 500;
  Index seed_ = 0;
};

}  // namespace

std::unique_ptr<Claim> make_pre_gd_bound() { return std::make_unique<DescentBound>(true); }
std::unique_ptr<Claim> make_gd_bound() { return std::make_unique<DescentBound>(false); }

}  // namespace iclab

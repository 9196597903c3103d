// Head j of the preprocessing layer, with softmax over the scores eps s_i = eps x_ij x_tj, gives
//   (out(eps) - out(-eps)) / (2 eps) = x_tj (r_j - mean(x_j) mean(y)) + remainder.
// The third derivative of out is the cumulant k(y, s, s, s) under the softmax weights, which is at
// most 7/16 range(y) range(s)^3. So the remainder is at most eps^2 / 6 of that.
// The authors' version holds the softmax denominator fixed, and lacks the product of means.
#include <cmath>

#include "core/error.h"
#include "model/inspector.h"
#include "papers/claim.h"
#include "papers/construction.h"
#include "papers/largest.h"

namespace iclab {
namespace {

struct LimitOptions {
  double eps = 0.01;
  Formula formula = Formula::corrected;
  PairingOptions pairing;
};

std::unique_ptr<Inspector> with_softmax(Model model, double eps) {
  AttentionSpec& attention = *model.spec.blocks[0].find_attention();
  attention.normaliser = Normaliser::softmax;
  attention.scale *= eps;
  model.precision = Precision::f64;
  return std::make_unique<Inspector>(model);
}

class LimitMeasurement : public Measurement {
 public:
  LimitMeasurement(Checking& checking, const LimitOptions& options, const Model& model,
                   const Prompts& first)
      : checking_(checking),
        options_(options),
        fields_(Value::object({{"eps", options.eps},
                               {"formula", name_of(options.formula)},
                               {"task", task_field(first)}})
                    .fill(model.row_fields())) {
    const auto& blocks = model.spec.blocks;
    if (blocks.empty() || blocks[0].attention().heads != model.spec.encoder.dim ||
        blocks[0].attention().value_size != 1) {
      throw UsageError(
          "{}: the first layer needs a head of size 1 for each coordinate, as from gen-model "
          "pre-gd",
          model.origin);
    }
    plus_ = with_softmax(model, options.eps);
    minus_ = with_softmax(model, -options.eps);
    point_ = block_hook(plus_->network(), 0, "attn.hook_z");
  }

  void add(const Prompts& block) override {
    if (block.positions() == block.queries())
      throw UsageError("{}: the prompts need examples", block.record().origin);
    const Tensor plus = plus_->capture(block, {&point_, 1}, checking_.pool)[0];
    const Tensor minus = minus_->capture(block, {&point_, 1}, checking_.pool)[0];
    const PromptViews<double> prompts(block);
    for (Index p = 0; p < prompts.size(); ++p) {
      for (Index i = prompts[p].examples * block.dim(); i < block.positions() * block.dim(); ++i) {
        const Index entry =
            (p + 1) * (plus.size() / block.count()) - block.positions() * block.dim() + i;
        compare(prompts[p], i, plus.values<double>()[entry], minus.values<double>()[entry]);
      }
    }
  }

  void finish() override {
    for (const auto& [quantity, value] : sample_) checking_.report(quantity, value, fields_);
    checking_.report("largest_remainder", largest_remainder_, fields_);
    checking_.report_bound("remainder_over_bound", largest_ratio_, 1, fields_);
  }

 private:
  // For the query's number x[entry].
  void compare(const Prompt<double>& prompt, Index entry, double plus, double minus) {
    const auto n = static_cast<double>(prompt.examples);
    std::vector<double> scores;
    double mean_y = 0;
    double mean_s = 0;
    double mean_ys = 0;
    for (Index i = 0; i < prompt.examples; ++i) {
      scores.push_back(prompt.x[i * prompt.dim + entry % prompt.dim] * prompt.x[entry]);
      mean_y += prompt.y[i] / n;
      mean_s += scores.back() / n;
      mean_ys += prompt.y[i] * scores.back() / n;
    }
    const auto [least_s, most_s] = std::ranges::minmax(scores);
    const auto [least_y, most_y] = std::ranges::minmax(std::span(prompt.y, prompt.examples));
    const double eps = options_.eps;
    const double limit = mean_ys - (options_.formula == Formula::corrected ? mean_s * mean_y : 0);
    const double two_sided = (plus - minus) / (2 * eps);
    const double rounding =
        1e-14 * std::max(-least_y, most_y) * (1 / eps + std::max(-least_s, most_s));
    const double bound =
        eps * eps * 7 / 96 * (most_y - least_y) * std::pow(most_s - least_s, 3) + rounding;
    const double remainder = std::abs(two_sided - limit);
    if (remainder != 0) keep_largest(largest_ratio_, remainder / bound);  // zero labels give 0 / 0
    keep_largest(largest_remainder_, remainder);
    if (sample_.empty())
      sample_ = {{"first_limit", limit},
                 {"first_one_sided", (plus - mean_y) / eps},
                 {"first_two_sided", two_sided}};
  }

  Checking& checking_;
  const LimitOptions& options_;
  Value fields_;
  std::unique_ptr<Inspector> plus_, minus_;
  HookPoint point_;
  std::vector<std::pair<std::string, double>> sample_;  // coordinate 0 of the first query
  double largest_remainder_ = 0;
  double largest_ratio_ = 0;
};

class SoftmaxLimit : public Claim {
  void declare(Options& options) override {
    options.add("eps", options_.eps, {1e-12, 1e3}, "multiplies the scores");
    options.add("formula", options_.formula,
                "the limit with, or as published without, the product of the means");
    options_.pairing.declare(options);
  }

  void check(Checking& checking) const override {
    const auto start = measure_each_model([&](const Model& model, const Prompts& first) {
      return std::make_unique<LimitMeasurement>(checking, options_, model, first);
    });
    checking.measure(options_.pairing, [&](std::span<const Model> models, const Prompts& first) {
      if (!models.empty()) return start(models, first);
      if (first.has_tokens()) throw UsageError("softmax-limit needs vector prompts");
      const Model model = construct("pre-gd", Value::object({{"dim", first.dim()}, {"steps", 1}}));
      return start({&model, 1}, first);
    });
  }

  LimitOptions options_;
};

}  // namespace

std::unique_ptr<Claim> make_softmax_limit() { return std::make_unique<SoftmaxLimit>(); }

}  // namespace iclab

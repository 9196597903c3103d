// P-probing (Chen, Zhao and Zou): how good a start for gradient descent the first layer's output
// is. The queries' states are features; descent fits all but the last query to their withheld
// labels, with the rate 1 / lambda_max so that the features' scale does not matter, and predicts
// the last.
#include "analysis/probe/probe.h"
#include "analysis/prompt_mean.h"
#include "baselines/linear/descent.h"
#include "core/error.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// In the dual form: w = F'a, and a descends on K = F F' / m, which has the same largest eigenvalue.
// features [m + 1, width]
std::vector<double> descent_errors(const double* features, Index width,
                                   const Prompt<double>& prompt, std::span<const Index> steps) {
  const Index m = prompt.length - prompt.examples - 1;
  const double share = 1 / static_cast<double>(m);
  std::vector<double> kernel((m + 1) * m);
  kernels<double>().gemm(
      {m + 1, m, width, {features, width}, {features, 1, width}, {kernel.data(), m}, {}, share});
  std::vector<double> labels(prompt.y + prompt.examples, prompt.y + prompt.length - 1);
  const DescentPath path({kernel.data(), static_cast<std::size_t>(m * m)}, labels, kAutoRate);
  const double truth = (prompt.y_clean != nullptr ? prompt.y_clean : prompt.y)[prompt.length - 1];
  std::vector<double> errors;
  for (const Index count : steps) {
    errors.push_back(std::pow(
        kernels<double>().dot(m, path.after(static_cast<double>(count)).data(), &kernel[m * m]) -
            truth,
        2));
  }
  return errors;
}

class PProbing : public Measurement {
 public:
  PProbing(const Probing& probing, const Model& model, const Prompts& first)
      : probing_(probing),
        steps_(probing.options.steps),
        metric_(first.find("y_clean") != nullptr ? "excess" : "mse"),
        fields_(row_fields_of(model, first)) {
    for (Index count = 1; probing.options.steps.empty() && count <= 256; count *= 2)
      steps_.push_back(count);
    const Names hooks =
        probing.options.hooks.empty() ? Names{"blocks.0.hook_resid_post"} : probing.options.hooks;
    add_curves("model", model, hooks);
    add_curves("no-attention", model, {"blocks.0.hook_resid_pre"});
    if (probing.options.control) add_curves("untrained", untrained_twin(model), hooks);
  }

  void add(const Prompts& block) override {
    if (block.has_tokens() || block.label_dim() != 1 || block.queries() < 2) {
      throw UsageError(
          "{}: P-probing needs vector prompts with scalar labels and several queries, as from "
          "gen-task --like MODEL --queries 11",
          block.record().origin);
    }
    for (Curve& curve : curves_) {
      curve.model->begin_group(block, probing_.pool);
      curve.model->for_slices(block, {curve.point},
                              [&](Index /*first*/, const Prompts& slice) { extend(curve, slice); });
    }
  }

  void finish() override {
    for (const Curve& curve : curves_) {
      curve.model->finish();
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        Value row = Value::object({{"kind", "probe"},
                                   {"method", curve.method},
                                   {"hook", curve.point.name},
                                   {"metric", metric_},
                                   {"steps", steps_[i]}});
        curve.risks[i].write_to(row);
        probing_.output.write_row(std::move(
            row.set("prompts", curve.risks[i].count()).fill(curve.model->fields()).fill(fields_)));
      }
    }
  }

 private:
  struct Curve {
    std::string method;
    std::shared_ptr<Interventions> model;
    HookPoint point;
    std::vector<PromptMean> risks;
  };

  void add_curves(const std::string& method, const Model& model, const Names& hooks) {
    const auto edited = std::make_shared<Interventions>(probing_.interventions, model);
    for (const HookPoint& point : find_hooks(edited->inspector().network(), hooks)) {
      if (point.rows != HookPoint::Rows::tokens)
        throw UsageError("{} has no state for each query", point.name);
      curves_.push_back({method, edited, point, std::vector<PromptMean>(steps_.size())});
    }
  }

  void extend(Curve& curve, const Prompts& slice) {
    const Tensor states =
        curve.model->capture(slice, {&curve.point, 1}, probing_.pool)[0].converted(DType::f64);
    const PromptViews<double> prompts(slice);
    const Index width = curve.point.width;
    std::vector<std::vector<double>> errors(prompts.size());
    probing_.pool.run(prompts.size(), [&](Index p, Index /*thread*/) {
      const Index first_query =
          (p + 1) * states.shape()[1] - slice.queries();  // they are the last tokens
      errors[p] =
          descent_errors(&states.values<double>()[first_query * width], width, prompts[p], steps_);
    });
    const Value& unit = slice.task().get("target-sd");
    const Tensor rows = table_rows_of(slice);
    for (Index p = 0; p < prompts.size(); ++p) {
      for (std::size_t i = 0; i < steps_.size(); ++i) {
        const double error = errors[p][i] * (unit.is_number() ? std::pow(unit.as_number(), 2) : 1);
        std::vector<RowScore> last_query;
        if (rows.size() > 0)
          last_query.push_back({rows.slice(p, 1).values<Index>().back(), {error, 1}});
        curve.risks[i].add(error, 1, last_query);
      }
    }
  }

  const Probing& probing_;
  std::vector<Index> steps_;
  std::string metric_;
  Value fields_;
  std::vector<Curve> curves_;
};

}  // namespace

std::unique_ptr<Measurement> make_p_probing(const Probing& probing, const Model& model,
                                            const Prompts& first) {
  return std::make_unique<PProbing>(probing, model, first);
}

}  // namespace iclab

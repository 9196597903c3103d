// Proposition 3: after l layers the last entry of a query is -w_l . x_q, where w_l descends on R1
// and R2 from 0. The published statement has a plus.
#include <cmath>

#include "core/error.h"
#include "math/mean.h"
#include "model/inspector.h"
#include "papers/claim.h"
#include "papers/largest.h"
#include "papers/markov/lsa_weights.h"
#include "papers/markov/objectives.h"

namespace iclab::markov {
namespace {

// The block with d more queries, the unit vectors. A query's last entry is linear in its x in any
// plain LSA, so theirs show the whole of the network's w.
Prompts with_unit_queries(const Prompts& block) {
  const PromptViews<double> prompts(block);
  const Index dim = block.dim();
  const Index points = block.positions() + dim;
  const Tensor x = Tensor::zeros(DType::f64, {block.count(), points, dim});
  const Tensor y = Tensor::zeros(DType::f64, {block.count(), points});
  for (Index i = 0; i < block.count(); ++i) {
    double* units =
        std::copy_n(prompts[i].x, block.positions() * dim, &x.values<double>()[i * points * dim]);
    for (Index j = 0; j < dim; ++j) units[j * dim + j] = 1;
    std::copy_n(prompts[i].y, block.positions(), &y.values<double>()[i * points]);
  }
  return Prompts({Value::object({{"queries", block.queries() + dim}}),
                  {{"x", x}, {"y", y}},
                  block.record().origin});
}

// Means over the prompts, after some number of layers.
struct LayerTally {
  double largest_difference = 0;
  std::vector<RunningMean> first, second;  // R1 and R2 at the network's own estimate
  RunningMean risk;                        // of that estimate
  RunningMean first_step, second_step;     // the lengths of the two parts of the layer's update
};

class ObjectivesCheck : public Measurement {
 public:
  ObjectivesCheck(Checking& checking, Model model, const Prompts& first, Formula formula)
      : checking_(checking),
        stated_sign_(formula == Formula::published ? 1 : -1),
        output_sign_(model.spec.readout.negate ? -1 : 1),
        fields_(Value::object({{"formula", name_of(formula)}, {"task", task_field(first)}})
                    .fill(model.row_fields())) {
    require_plain_lsa(model);
    is_restricted_ = has_only_factors(model);
    const Index layers = std::ssize(model.spec.blocks);
    for (Index layer = 0; layer < layers; ++layer) layers_.push_back(heads_of(model, layer));
    model.precision = Precision::f64;
    inspector_ = std::make_unique<Inspector>(model);
    for (Index layer = 0; layer < layers; ++layer)
      points_.push_back(block_hook(inspector_->network(), layer, "hook_resid_post"));
    tallies_.resize(layers + 1);
    for (LayerTally& tally : tallies_)
      tally.first = tally.second = std::vector<RunningMean>(first.dim() + 1);
  }

  void add(const Prompts& block) override {
    const Index dim = layers_[0][0].dim();
    if (block.dim() != dim || block.label_dim() != 1) {
      throw UsageError("{}: the prompts have {}, but the model takes {}", block.record().origin,
                       block.inputs_text(), inputs_text(dim, 1));
    }
    if (block.positions() == block.queries())
      throw UsageError("{}: the objectives are means over examples, and these prompts have none",
                       block.record().origin);
    inspector_->for_slices(with_unit_queries(block), points_, [&](Index, const Prompts& slice) {
      const auto states = inspector_->capture(slice, points_, checking_.pool);
      const PromptViews<double> prompts(slice);
      for (Index i = 0; i < prompts.size(); ++i) add_prompt(prompts[i], states, i);
    });
  }

  void finish() override {
    if (diverged_ == prompts_)
      throw UsageError("the descent itself diverges on all {} prompts; use smaller weights",
                       prompts_);
    fields_ =
        Value::object({{"prompts", prompts_ - diverged_}, {"diverged", diverged_}}).fill(fields_);
    for (Index layer = 0; layer < std::ssize(tallies_); ++layer) report_layer(layer);
    if (!is_restricted_) return;
    checking_.report("risk_without_r2", estimate_of(risk_without_), fields_);
    checking_.report("risk_added_without_r2", estimate_of(risk_added_), fields_);
  }

 private:
  static constexpr double kTolerance = 1e-10;

  // Over the prompt's own queries.
  static double risk_of(const Prompt<double>& p, const Vector& w, double sign) {
    const Index end = p.length - p.dim;
    double sum = 0;
    for (Index t = p.examples; t < end; ++t)
      sum += std::pow(sign * dot(w, {p.x + t * p.dim, w.size()}) - p.y[t], 2);
    return sum / static_cast<double>(end - p.examples);
  }

  void add_prompt(const Prompt<double>& p, const std::vector<Tensor>& states, Index i) {
    ++prompts_;
    std::vector<Vector> path{Vector(p.dim)};
    std::vector<Update> updates;
    Vector without_second(p.dim);
    for (const auto& heads : layers_) {
      const Update& update = updates.emplace_back(update_at(p, path.back(), heads));
      Vector w = path.back();
      add_scaled(w, 1, update.first);
      add_scaled(w, 1, update.second);
      const bool diverges = !(length_of(w) < kDiverged);
      if (diverges && is_restricted_) return void(++diverged_);
      // Any other model does not follow this descent, so its own measurements still count.
      path.push_back(diverges ? Vector(path.back()) : w);
      add_scaled(without_second, 1, update_at(p, without_second, heads).first);
    }
    add_estimate(tallies_[0], p, path[0]);
    double size = 1;
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
      LayerTally& tally = tallies_[layer + 1];
      const Vector& w = path[layer + 1];
      size = std::max(size, length_of(w));
      Vector estimate;
      for (Index t = p.examples; t < p.length; ++t) {
        const double output =
            states[layer].values<double>()[(i * p.length + t) * (p.dim + 1) + p.dim];
        const Vector x(p.x + t * p.dim, p.x + (t + 1) * p.dim);
        const double gap =
            std::abs(output - stated_sign_ * dot(w, x)) / (size * std::max(1.0, length_of(x)));
        keep_largest(tally.largest_difference, gap);
        if (t >= p.length - p.dim) estimate.push_back(output_sign_ * output);
      }
      add_estimate(tally, p, estimate);
      tally.first_step.add(length_of(updates[layer].first));
      tally.second_step.add(length_of(updates[layer].second));
    }
    const double ablated = risk_of(p, without_second, -output_sign_);
    risk_without_.add(ablated);
    risk_added_.add(ablated - risk_of(p, path.back(), -output_sign_));
  }

  static void add_estimate(LayerTally& tally, const Prompt<double>& p, const Vector& w) {
    const Objectives objectives = objectives_at(p, w);
    for (Index k = 0; k <= p.dim; ++k) {
      tally.first[k].add(objectives.first[k]);
      tally.second[k].add(objectives.second[k]);
    }
    tally.risk.add(risk_of(p, w, 1));
  }

  void report_layer(Index layer) const {
    const LayerTally& tally = tallies_[layer];
    const Value fields = Value::object({{"layer", layer}}).fill(fields_);
    if (layer > 0) {
      Value noted = fields;
      if (!is_restricted_)
        noted.set("note",
                  "outside the proposition: P has more than its last row, or Q a last column");
      checking_.report_bound("largest_difference", tally.largest_difference, kTolerance, noted);
    }
    if (layer > 0 && is_restricted_) {
      checking_.report("r1_step", estimate_of(tally.first_step), fields);
      checking_.report("r2_step", estimate_of(tally.second_step), fields);
    }
    checking_.report("risk", estimate_of(tally.risk), fields);
    for (Index k = 0; k < std::ssize(tally.first); ++k) {
      checking_.report("r1", estimate_of(tally.first[k]),
                       Value::object({{"component", k}}).fill(fields));
      checking_.report("r2", estimate_of(tally.second[k]),
                       Value::object({{"component", k}}).fill(fields));
    }
  }

  Checking& checking_;
  double stated_sign_;
  double output_sign_;
  Value fields_;
  bool is_restricted_ = false;
  std::vector<std::vector<Factors>> layers_;
  std::unique_ptr<Inspector> inspector_;
  std::vector<HookPoint> points_;
  std::vector<LayerTally> tallies_;  // the first is before any layer
  RunningMean risk_without_;         // with every a set to 0
  RunningMean risk_added_;           // by that, paired
  Index prompts_ = 0;
  Index diverged_ = 0;
};

class ObjectivesClaim : public Claim {
  void declare(Options& options) override {
    options.add("formula", formula_, "the output is -w . x, or +w . x as published");
    pairing_.declare(options);
  }

  void check(Checking& checking) const override {
    checking.measure(pairing_, measure_each_model([&](const Model& model, const Prompts& first) {
                       return std::make_unique<ObjectivesCheck>(checking, model, first, formula_);
                     }));
  }

  Formula formula_ = Formula::corrected;
  PairingOptions pairing_;
};

}  // namespace
}  // namespace iclab::markov

namespace iclab {

std::unique_ptr<Claim> make_multi_objective_claim() {
  return std::make_unique<markov::ObjectivesClaim>();
}

}  // namespace iclab

// Do a model's layers run gradient descent (Chen, Zhao and Zou)? A layer's prediction is what the
// model's own read-out makes of its output. The first prompts choose the steps, the rate and the
// multiple of GD, and of pre-GD, that are nearest to it, and the other prompts measure the fit.
#include <numeric>

#include "baselines/baselines.h"
#include "core/error.h"
#include "model/inspector.h"
#include "papers/claim.h"

namespace iclab {
namespace {

struct Descent {
  Value settings;
  std::unique_ptr<Predictor> predictor;
};

std::vector<Descent> descents_of(std::string_view method) {
  Value::Array rates{"auto"};
  for (int exponent = -10; exponent <= 2; ++exponent) rates.emplace_back(std::ldexp(1, exponent));
  std::vector<Descent> descents;
  for (const Index steps : {1, 2, 3, 4, 5, 6, 8, 12, 16, 32, 64, 128}) {
    for (const Value& rate : rates) {
      const Value settings = Value::object({{"steps", steps}, {"rate", rate}});
      descents.push_back({settings, as_predictor(make_estimator(method, settings))});
    }
  }
  return descents;
}

double sum_of_products(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// One method, held against every layer.
class DescentFit {
 public:
  DescentFit(std::string method, std::size_t layers)
      : method_(std::move(method)),
        descents_(descents_of(method_)),
        squares_(descents_.size()),
        layers_(layers, Layer{std::vector<double>(descents_.size())}) {}

  void choose_on(const Prompts& block, std::span<const Predictions> layers, ThreadPool& pool) {
    for (std::size_t k = 0; k < descents_.size(); ++k) {
      const auto theirs = descents_[k].predictor->predict(block, Coverage::queries, pool).values;
      squares_[k] += sum_of_products(theirs, theirs);
      for (std::size_t l = 0; l < layers.size(); ++l)
        layers_[l].products[k] += sum_of_products(theirs, layers[l].values);
    }
  }

  void score_on(const Prompts& block, std::span<const Predictions> layers, ThreadPool& pool) {
    for (std::size_t l = 0; l < layers.size(); ++l) {
      const std::size_t k = nearest(layers_[l]);
      const double multiple = layers_[l].products[k] / squares_[k];
      const Predictions theirs = descents_[k].predictor->predict(block, Coverage::queries, pool);
      for (Index p = 0; p < block.count(); ++p) {
        const std::span ours(layers[l].at(p, theirs.first), theirs.positions);
        double missed = 0;
        for (Index q = 0; q < theirs.positions; ++q)
          missed += std::pow(ours[q] - multiple * theirs.at(p, theirs.first)[q], 2);
        layers_[l].unexplained.add_ratio(missed, sum_of_products(ours, ours));
      }
    }
  }

  void report(Checking& checking, const Value& fields) const {
    for (std::size_t l = 0; l < layers_.size(); ++l) {
      const Layer& layer = layers_[l];
      const std::size_t k = nearest(layer);
      Value row = Value::object({{"method", method_}, {"layer", static_cast<Index>(l + 1)}});
      row.fill(descents_[k].settings).set("tuned", true).set("tuned_settings", "steps,rate");
      const double multiple = layer.products[k] / squares_[k];
      row.set("coefficient", std::isfinite(multiple) ? Value(multiple) : Value());
      row.set("prompts", layer.unexplained.count());
      checking.report("unexplained", estimate_of(layer.unexplained), row.fill(fields));
    }
  }

 private:
  struct Layer {
    std::vector<double> products;  // with each descent's predictions
    RunningMean unexplained{};
  };

  // One step is the same at every rate but for its multiple, so a later descent must beat rounding.
  // One that diverges explains NaN, and is never chosen.
  std::size_t nearest(const Layer& layer) const {
    std::size_t best = 0;
    double most = 0;
    for (std::size_t k = 0; k < descents_.size(); ++k) {
      const double explained = layer.products[k] / squares_[k] * layer.products[k];
      if (!(explained > (1 + 1e-12) * most)) continue;
      most = explained;
      best = k;
    }
    return best;
  }

  std::string method_;
  std::vector<Descent> descents_;
  std::vector<double> squares_;  // of each descent's predictions
  std::vector<Layer> layers_;
};

class LayerDescent : public Measurement {
 public:
  LayerDescent(Checking& checking, const Model& model, const Prompts& first, Index choosing)
      : checking_(checking),
        inspector_(model),
        outputs_(find_hooks(inspector_.network(), {"blocks.*.hook_resid_post"})),
        fields_(row_fields_of(model, first)),
        choosing_(choosing) {
    for (const char* method : {"gd", "pre-gd"}) fits_.emplace_back(method, outputs_.size());
  }

  void add(const Prompts& block) override {
    if (block.has_tokens() || block.label_dim() != 1 || block.queries() < 1)
      throw UsageError("{}: this claim needs vector prompts with scalar labels and a query",
                       block.record().origin);
    const Index early = std::clamp<Index>(choosing_ - prompts_, 0, block.count());
    if (early > 0) feed(block.slice(0, early), &DescentFit::choose_on);
    if (early < block.count())
      feed(block.slice(early, block.count() - early), &DescentFit::score_on);
    prompts_ += block.count();
  }

  void finish() override {
    if (prompts_ <= choosing_)
      throw UsageError(
          "all {} prompts went to choosing the descent; give more, or lower --tune-count",
          prompts_);
    for (const DescentFit& fit : fits_) fit.report(checking_, fields_);
  }

 private:
  template <class Use>
  void feed(const Prompts& block, Use use) {
    inspector_.for_slices(block, outputs_, [&](Index /*first*/, const Prompts& slice) {
      const std::vector<Predictions> layers = predictions_by_layer(slice);
      for (DescentFit& fit : fits_) (fit.*use)(slice, layers, checking_.pool);
    });
  }

  // Each layer's output takes the place of the last one's.
  std::vector<Predictions> predictions_by_layer(const Prompts& slice) const {
    std::vector<std::vector<Edit>> variants;
    for (Tensor& state : inspector_.capture(slice, outputs_, checking_.pool))
      variants.push_back({{.point = outputs_.back(), .source = std::move(state)}});
    std::vector<Predictions> layers =
        inspector_.predict(slice, Coverage::queries, {variants}, checking_.pool);
    if (layers.front().are_logits)
      throw UsageError("this claim needs a model that predicts numbers, not classes");
    layers.erase(layers.begin());
    return layers;
  }

  Checking& checking_;
  Inspector inspector_;
  std::vector<HookPoint> outputs_;
  Value fields_;
  Index choosing_;
  Index prompts_ = 0;
  std::vector<DescentFit> fits_;
};

class LayerDescentClaim : public Claim {
  void declare(Options& options) override {
    pairing_.declare(options);
    options.add("tune-count", choosing_, kSize, "the first prompts, which choose the descent");
  }

  void check(Checking& checking) const override {
    checking.measure(pairing_, measure_each_model([&](const Model& model, const Prompts& first) {
                       return std::make_unique<LayerDescent>(checking, model, first, choosing_);
                     }));
  }

  PairingOptions pairing_;
  Index choosing_ = 1024;
};

}  // namespace

std::unique_ptr<Claim> make_layer_descent_claim() { return std::make_unique<LayerDescentClaim>(); }

}  // namespace iclab

// Direct attribution. The last stream is a sum of parts. With the final norm's divisor held fixed,
// every output is linear in it, and so is a sum of the parts' terms.
#include <numeric>

#include "analysis/attribute/contrast.h"
#include "core/error.h"
#include "math/simd/kernels.h"
#include "model/host_weights.h"

namespace iclab {
namespace {

// One point's metric, as direction . x + constant.
struct LinearForm {
  void add(double weight, const LinearForm& other) {
    direction.resize(other.direction.size());
    kernels<double>().add_scaled(std::ssize(direction), weight, other.direction.data(),
                                 direction.data());
    constant += weight * other.constant;
  }
  double dot(std::span<const double> x) const {
    return kernels<double>().dot(std::ssize(x), direction.data(), x.data());
  }

  std::vector<double> direction{};
  double constant = 0;
};

class DirectReader {
 public:
  DirectReader(const Attribution& attribution, const Labels& labels)
      : model_(attribution.model),
        metric_(attribution.metric),
        labels_(labels),
        gain_(weight_values(model_, "final_norm.gain")),
        shift_(weight_values(model_, "final_norm.bias")) {
    const Index outputs = model_.spec.readout.outputs;
    for (Index k = 0; metric_ == Metric::centred_logit && k < outputs; ++k)
      mean_output_.add(1 / static_cast<double>(outputs), output(k));
  }

  // As a function of the stream, whose whole value at this point is `stream`.
  LinearForm form_at(Index prompt, Index position, std::span<const double> stream,
                     const Predictions& predictions) const {
    LinearForm form = of_normed_stream(prompt, position, predictions);
    form.constant += form.dot(shift_);
    if (gain_.empty()) return form;
    const auto width = static_cast<double>(stream.size());
    const NormSpec& norm = model_.spec.norm;
    const double mean =
        norm.kind == NormKind::layer ? std::reduce(stream.begin(), stream.end()) / width : 0;
    double squares = 0;
    for (const double x : stream) squares += (x - mean) * (x - mean);
    fold_norm(form.direction, gain_, norm.kind);
    for (double& entry : form.direction) entry /= std::sqrt(squares / width + norm.eps);
    return form;
  }

 private:
  LinearForm output(Index k) const { return {readout_row(model_, k), readout_bias(model_, k)}; }

  // A squared error (p - y)^2 is p (p - 2 y) + y^2, which gives each part its Shapley value.
  LinearForm of_normed_stream(Index prompt, Index position, const Predictions& predictions) const {
    const Prompt<double>& p = labels_.prompt(prompt);
    LinearForm form;
    if (predictions.are_logits) {
      form = output(static_cast<Index>(p.y[position]));
      form.add(-1, metric_ == Metric::logit_diff ? output(p.foil) : mean_output_);
      return form;
    }
    const double* y = (metric_ == Metric::excess ? p.y_clean : p.y) + position * p.label_dim;
    const double origin = labels_.in_own_units(0, prompt);
    const double squared_unit = std::pow(labels_.unit(), 2);
    const auto count = static_cast<double>(p.label_dim);
    const bool is_error = metric_ != Metric::prediction;
    for (Index j = 0; j < p.label_dim; ++j) {
      const double weight = is_error
                                ? squared_unit * (predictions.at(prompt, position)[j] - 2 * y[j])
                                : labels_.in_own_units(1, prompt) - origin;
      form.add(weight / count, output(j));
      form.constant += (is_error ? squared_unit * y[j] * y[j] : origin) / count;
    }
    return form;
  }

  const Model& model_;
  Metric metric_;
  const Labels& labels_;
  std::vector<double> gain_, shift_;  // of the final norm
  LinearForm mean_output_;
};

// The sum of the output biases of the layers that are taken head by head.
std::vector<double> heads_biases(const Model& model, const Graph& graph) {
  LinearForm sum;
  for (const GraphNode& node : graph.senders) {
    if (node.head != 0) continue;
    const auto bias =
        weight_values(model, model.spec.weights_prefix(node.point.block) + "attn.o.bias");
    if (!bias.empty()) sum.add(1, {bias});
  }
  return sum.direction;
}

// In float64.
Tensor written_at(const Tensor& captured, const GraphNode& node, Index prompt, Index token) {
  const Index first = (prompt * captured.shape()[1] + token) * node.point.width;
  return captured.reshaped({captured.size()})
      .slice(first + node.head.value_or(0) * node.width(), node.width())
      .converted(DType::f64);
}

}  // namespace

Effects direct_effects(const Attribution& attribution, const Contrast& contrast,
                       std::span<const EffectSite> sites) {
  const Graph& graph = attribution.graph;
  const Spec& spec = attribution.model.spec;
  if (spec.readout.padding)
    throw UsageError("--method direct does not apply to a classifier that steps back over padding");
  const NodePoints senders = sender_points(graph, sites);
  const GraphNode last{
      block_hook(attribution.inspector.network(), std::ssize(spec.blocks) - 1, "hook_resid_post")};
  std::vector<HookPoint> points = senders.points;
  points.push_back(last.point);
  const Observation seen =
      attribution.inspector.observe(contrast.clean(), {.activations = points}, attribution.pool);
  Effects effects{.clean = contrast.scores(seen.predictions), .corrupt = {}};
  contrast.lent_activations({}, effects);  // only for the corrupt prompts' metric
  effects.values.resize(sites.size() * effects.clean.size());

  const Labels& labels = contrast.labels();
  const DirectReader reader(attribution, labels);
  const std::vector<double> biases = heads_biases(attribution.model, graph);
  attribution.pool.run(labels.count(), [&](Index prompt, Index /*thread*/) {
    const Prompt<double>& p = labels.prompt(prompt);
    for (Index t = p.examples; t < p.length; ++t) {
      if (p.weight_at(t) == 0) continue;
      const Index token = TokenLayout(spec.encoder, p).row_of(t);
      const Tensor stream = written_at(seen.activations.back(), last, prompt, token);
      const LinearForm form = reader.form_at(prompt, t, stream.values<double>(), seen.predictions);
      const double share = share_of_point(labels, prompt, t);
      for (std::size_t i = 0; i < sites.size(); ++i) {
        const Index sender = sites[i].link.sender;
        const GraphNode& node = graph.senders[sender];
        effects.at(i, prompt) +=
            share *
            (node.point.number < 0
                 ? form.constant + form.dot(biases)
                 : form.dot(written_at(seen.activations[senders.of(sender)], node, prompt, token)
                                .values<double>()));
      }
    }
  });
  return effects;
}

}  // namespace iclab

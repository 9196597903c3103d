#include "analysis/attribute/options.h"

#include "analysis/intervene/hook_choice.h"
#include "core/error.h"

namespace iclab {

void AttributeOptions::declare(Options& options) {
  options
      .add("corrupt", corrupt,
           "prompts that lack what is studied, paired in order with the clean ones")
      .shown_as("FILE");
  options
      .add("vector", vector,
           "instead, put these saved means into the prompts; see attn-dump --mean")
      .shown_as("FILE");
  options.add("add", adds, "add those vectors to the activations, rather than replace them");
  options.add("method", method,
              "each part's own term of the output; clean into corrupt; two estimates of that; or "
              "corrupt into clean, along one edge");
  options.add("by", by, "what gets a row");
  options
      .add("metric", metric,
           "logit_diff, cross_entropy, probability, accuracy or centred_logit; mse, excess or "
           "prediction; unset, logit_diff where the prompts have a foil")
      .shown_as("NAME");
  options
      .add("hook", hooks,
           "the activation of each layer, such as q or mlp_out; unset, z by head, attn_out and "
           "mlp_out by layer, and resid_pre by position")
      .shown_as("NAME");
  options.add("layer", layers, kLayers, "only these layers, from 0");
  options.add("sender", senders, "only edges from such a part: 9.6, mlp.3 or embedding")
      .shown_as("GLOB");
  options
      .add("receiver", receivers,
           "only what reaches such an input: 9.9.q, mlp.3 or output; unset, for a path by head, "
           "output")
      .shown_as("GLOB");
  options.add("tokens", tokens, "only at x, y, example or query tokens, or a number in token_types")
      .shown_as("KIND");
  options.add("position", positions, kPositions,
              "only at this token, negative from the end; by position, at each of these");
  options.add("steps", steps, {1, 1 << 16}, "of integrated gradients; unset, 5");
  options.add("top", top, kPositiveCount,
              "write only so many of the largest effects, in that order");
  options.add("verify", verify, kPositiveCount,
              "patch so many of the largest estimates exactly, and add that as `exact`");
  pairing.declare(options);
}

void AttributeOptions::check() const {
  const bool is_direct = method == AttributionMethod::direct;
  if (!corrupt.empty() && !vector.empty()) throw UsageError("give --corrupt or --vector, not both");
  if (adds && vector.empty()) throw UsageError("--add needs a --vector");
  if (!vector.empty() && method != AttributionMethod::patch &&
      method != AttributionMethod::gradient)
    throw UsageError("--vector applies only to the methods patch and gradient");
  if (!is_direct && corrupt.empty() && vector.empty()) {
    throw UsageError(
        "--method {} needs --corrupt: prompts like the clean ones, without what is studied",
        name_of(method));
  }
  if (is_direct && (by > Granularity::layer || !receivers.empty() || !hooks.empty() ||
                    !positions.empty() || tokens != "all")) {
    throw UsageError(
        "--method direct is what a head or a layer writes at the scored tokens, so it takes only "
        "--by head or layer, and no --hook, --receiver, --tokens or --position");
  }
  if (has_receivers() && adds) throw UsageError("--add does not apply to edges");
  if (has_receivers() && !hooks.empty())
    throw UsageError("an edge starts at what its sender writes, so --hook does not apply");
  if (!senders.empty() && !has_receivers())
    throw UsageError("--sender applies only to edges; for nodes, use --layer");
  if (positions.size() > 1 && by != Granularity::position)
    throw UsageError("several of --position need --by position");
  if (steps && method != AttributionMethod::integrated)
    throw UsageError("--steps applies only to --method integrated");
  if (verify && !is_estimate())
    throw UsageError("--verify applies only to the estimates, gradient and integrated");
}

Metric metric_for(const AttributeOptions& options, const Model& model, const Prompts& first) {
  const bool is_direct = options.method == AttributionMethod::direct;
  if (options.metric.empty()) {
    if (model.spec.readout.loss == Loss::mse) return Metric::mse;
    if (has_foils(first)) return Metric::logit_diff;
    return is_direct ? Metric::centred_logit : Metric::cross_entropy;
  }
  const Names valid{"logit_diff",    "cross_entropy", "probability", "accuracy",
                    "centred_logit", "mse",           "excess",      "prediction"};
  if (std::ranges::count(valid, options.metric) == 0) fail_unknown("metric", options.metric, valid);
  const auto metric = from_name<Metric>(options.metric);
  if (metric == Metric::accuracy && options.is_estimate())
    throw UsageError("accuracy has no gradient; use --metric probability, or --method patch");
  if (is_direct && (metric == Metric::accuracy || metric == Metric::cross_entropy ||
                    metric == Metric::probability)) {
    throw UsageError(
        "{} is no sum of the parts' terms; --method direct takes logit_diff or centred_logit",
        options.metric);
  }
  return metric;
}

}  // namespace iclab

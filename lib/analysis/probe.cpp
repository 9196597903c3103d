#include "analysis/probe.h"

#include "core/error.h"
#include "model/initialise.h"

namespace iclab {

void ProbeOptions::declare(Options& options) {
  options.add("target", targets, "an array of the prompts, or rhat or rhat-x; unset, the labels");
  baselines.declare(options, "probe for this method's prediction");
  options.add("as", type,
              "fit a ridge or a logistic probe; unset, logistic for one integer at a point");
  options.add("hook", hooks, "the activations to read; unset, the residual stream at every layer")
      .shown_as("GLOB");
  options
      .add("tokens", tokens,
           "all, x, y, example, query, or a number in token_types; unset, each kind apart")
      .shown_as("KIND");
  options.add("penalty", penalty, kPositive,
              "on the squared weights, beside the loss averaged over rows");
  options.add("class-rows", class_rows, kSize,
              "the most rows that a logistic probe keeps and is fitted on");
  options.add("control", control, "also probe the untrained model; --control=false leaves it out");
  options.add("p-probing", p_probing,
              "in each prompt, descend on the queries' states after the first layer and predict "
              "the last query");
  options.add("steps", steps, kPositiveCount, "of P-probing; unset, 1, 2, 4, .., 256");
  pairing.declare(options);
}

Model untrained_twin(const Model& model) {
  const Value& seed = model.options.get("seed");
  const Value& scale = model.options.get("init-scale");
  Model twin = model;
  twin.weights =
      initial_weights(model.spec, seed.is_number() ? seed.as_integer() : 0,
                      scale.is_number() ? scale.as_number() : 1, dtype_of(model.precision));
  return twin;
}

Index depth_of(const HookPoint& point) {
  return point.block + (point.name.ends_with("resid_pre") ? 0 : 1);
}

void run_probes(const ProbeOptions& options, RecordReader& input, RecordWriter& output,
                ThreadPool& pool, Progress& progress) {
  options.baselines.check();
  if (!options.p_probing && !options.steps.empty())
    throw UsageError("--steps applies only with --p-probing");
  if (options.p_probing && (!options.targets.empty() || !options.baselines.baselines.empty() ||
                            !options.tokens.empty() || options.type)) {
    throw UsageError(
        "--p-probing always predicts a query's label, so --target, --baseline, --as and --tokens "
        "do not apply");
  }
  const Probing probing{options, output, pool};
  const auto start = [&](const Model& model, const Prompts& first) {
    return options.p_probing ? make_p_probing(probing, model, first)
                             : make_layer_probes(probing, model, first);
  };
  measure_input(input, options.pairing, measure_each_model(start), output, progress);
}

}  // namespace iclab

#include "analysis/probe/probe.h"

#include "analysis/groups/fixed_groups.h"
#include "core/error.h"
#include "nn/weights/initialise.h"

namespace iclab {
namespace {

void check_lens(const ProbeOptions& options) {
  if (options.top && !options.lens) throw UsageError("--top applies only with --lens");
  const ProbeOptions allowed{.hooks = options.hooks,
                             .by_position = options.by_position,
                             .lens = true,
                             .top = options.top,
                             .interventions = options.interventions,
                             .pairing = options.pairing};
  if (options.lens && values_of(options) != values_of(allowed)) {
    throw UsageError(
        "--lens fits nothing and scores the labels; only --hook, --by-position, --top and the "
        "interventions apply");
  }
}

}  // namespace

void ProbeOptions::declare(Options& options) {
  options.add("target", targets, "an array of the prompts, or rhat or rhat-x; unset, the labels")
      .shown_as("NAME[:lag=J,index=I]");
  baselines.declare(options, "probe for this method's prediction");
  options.add("as", type,
              "fit a ridge or a logistic probe; unset, logistic for one integer at a point");
  options.add("hook", hooks, "the activations to read; unset, the residual stream at every layer")
      .shown_as("GLOB");
  options
      .add("tokens", tokens,
           "all, x, y, example, query, or a number in token_types; unset, each kind apart")
      .shown_as("KIND");
  options.add("by-position", by_position, "a probe for each point instead of one for all");
  options
      .add("where", where, "a probe for only the prompts or points where that array has this value")
      .shown_as("ARRAY=VALUE");
  options.add("penalty", penalty, kPositive,
              "on the squared weights, beside the loss averaged over rows");
  options.add("class-rows", class_rows, kSize,
              "the most rows that a logistic probe keeps and is fitted on");
  options.add("control", control, "also probe the untrained model; --control=false leaves it out");
  options.add("p-probing", p_probing,
              "in each prompt, descend on the queries' states after the first layer and predict "
              "the last query");
  options.add("steps", steps, kPositiveCount, "of P-probing; unset, 1, 2, 4, .., 256");
  options
      .add("mixture", mixtures,
           "with no prompts: the predicted class when the first attention returns each weighted "
           "mean of these two or three tokens' embeddings")
      .shown_as("TOKEN,..");
  options.add("own", own, kSizeOrZero,
              "the tokens at which that happens; unset, each of the mixed ones");
  options.add("grid", grid, {1, 2000},
              "the parts into which a mixture's weights are cut; unset, 100");
  options.add("lens", lens, "fit nothing, and score each layer through the model's own read-out");
  options.add("top", top, kSize, "with that, write so many likeliest classes or tokens instead");
  interventions.declare(options, "probe");
  pairing.declare(options);
}

Model untrained_twin(const Model& model) {
  Model twin = model;
  twin.weights =
      initial_weights(model.spec, model.options.integer("seed").value_or(0),
                      model.options.number("init-scale").value_or(1), dtype_of(model.precision));
  return twin;
}

Index depth_of(const HookPoint& point) {
  return point.block + (point.name.ends_with("resid_pre") ? 0 : 1);
}

void run_probes(const ProbeOptions& options, RecordReader& input, RecordWriter& output,
                ThreadPool& pool, Progress& progress) {
  const InterventionInputs interventions(options.interventions, options.pairing.count);
  const Probing probing{options, output, pool, interventions};
  if (!options.mixtures.empty()) {
    ProbeOptions others = options;
    others.mixtures.clear();
    others.own.clear();
    others.grid.reset();
    if (values_of(others) != values_of(ProbeOptions()))
      throw UsageError("--mixture uses no prompts and fits nothing; only --own and --grid apply");
    return for_each_model(input, [&](const Model& model) {
      at_place(model.origin, [&] { probe_mixtures(probing, model); });
      output.flush();
    });
  }
  if (!options.own.empty() || options.grid)
    throw UsageError("--own and --grid apply only with --mixture");
  options.baselines.check();
  if (!options.p_probing && !options.steps.empty())
    throw UsageError("--steps applies only with --p-probing");
  if (options.p_probing &&
      (!options.targets.empty() || !options.baselines.baselines.empty() ||
       !options.tokens.empty() || options.type || options.by_position || !options.where.empty())) {
    throw UsageError(
        "--p-probing always predicts a query's label, so --target, --baseline, --as, --tokens, "
        "--by-position and --where do not apply");
  }
  check_lens(options);
  const auto start = [&](const Model& model, const Prompts& first) {
    const auto make = options.lens        ? make_lens
                      : options.p_probing ? make_p_probing
                                          : make_layer_probes;
    return with_lenders(interventions, first, make(probing, model, first),
                        options.lens && needs_groups(model, first));
  };
  measure_input(input, options.pairing, measure_each_model(start), output, progress);
}

}  // namespace iclab

#include "analysis/views/dump.h"

#include "analysis/groups/fixed_groups.h"
#include "analysis/views/dumps.h"
#include "analysis/views/weight_views.h"
#include "core/error.h"

namespace iclab {
namespace {

void write_hook_list(const Model& model, RecordWriter& output) {
  const Network network(model.spec);
  for (const HookPoint& point : network.hook_points()) {
    const char* rows = point.rows == HookPoint::Rows::keys ? "keys" : "tokens";
    std::string shape = fmt::format("[prompts, {}, {}]", rows, point.width);
    if (point.heads > 0)
      shape = fmt::format("[prompts, {}, {}, {}]", rows, point.heads, point.width / point.heads);
    if (point.rows == HookPoint::Rows::scores)
      shape = fmt::format("[prompts, {}, tokens, keys]", point.heads);
    output.write_row(Value::object({{"kind", "hook"}, {"hook", point.name}, {"shape", shape}}));
  }
}

void check(const DumpOptions& o) {
  const bool reads_heads = o.weights.circuit || o.weights.composition;
  if (std::ranges::count(std::vector{o.scores, o.statistics, o.head_scores, o.effective_rank,
                                     o.coordinates, !o.hooks.empty(), !o.singular_values.empty(),
                                     !o.overlaps.empty(), o.weights.circuit.has_value(),
                                     o.weights.composition.has_value(), o.list_hooks},
                         true) > 1) {
    throw UsageError(
        "choose one of --scores, --statistics, --head-scores, --effective-rank, --coordinates, "
        "--hook, "
        "--singular-values, --overlaps, --circuit, --composition and --list-hooks");
  }
  if (((o.needs_no_prompts() && !reads_heads) || !o.hooks.empty()) &&
      !(o.filter.layers.empty() && o.filter.heads.empty())) {
    throw UsageError(
        "--layer and --head apply only to attention maps; a hook's or weight's name says its "
        "layer");
  }
  if (o.needs_no_prompts() &&
      (o.prompt || o.pairing.count || o.pairing.held_out || o.interventions.any())) {
    throw UsageError(
        "--list-hooks, --circuit, --composition, --singular-values and --overlaps use no prompts");
  }
  if (o.mean && o.hooks.empty()) throw UsageError("--mean needs --hook");
  if (o.sum && !o.mean) throw UsageError("--sum needs --mean");
  o.weights.check();
}

void dump_weights(const DumpOptions& options, const Model& model, RecordWriter& output,
                  ThreadPool& pool) {
  if (options.list_hooks) write_hook_list(model, output);
  write_singular_values(model, options.singular_values, output);
  write_overlaps(model, options.overlaps, output);
  at_place(model.origin, [&] {
    if (options.weights.circuit) write_circuits(model, options.weights, options.filter, output);
    if (options.weights.composition)
      write_composition(model, options.weights, options.filter, output, pool);
  });
  output.flush();
}

}  // namespace

Dump::Dump(const Dumping& dumping, const Model& model, const Prompts& first)
    : dumping_(dumping),
      model_(dumping.interventions, model),
      fields_(model_.fields().merge(row_fields_of(model, first))) {}

void Dump::add(const Prompts& block) {
  model_.begin_group(block, dumping_.pool);
  const Index start = std::exchange(seen_, seen_ + block.count());
  const auto wanted = dumping_.options.prompt;
  if (wanted && (*wanted < start || *wanted >= seen_)) return;
  model_.for_slices(wanted ? block.slice(*wanted - start, 1) : block, points_,
                    [&](Index first, const Prompts& slice) {
                      use(slice, wanted.value_or(start + first),
                          model_.capture(slice, points_, dumping_.pool));
                    });
}

void Dump::finish() {
  if (dumping_.options.prompt >= seen_)
    throw UsageError("there is no prompt {}; valid: 0..{}", *dumping_.options.prompt, seen_ - 1);
  model_.finish();
}

void DumpOptions::declare(Options& options) {
  options.add("scores", scores, "the raw scores instead of the pattern");
  options.add("statistics", statistics,
              "the pattern's diagonal, sub-diagonal, heaviest column and entropy");
  options.add("head-scores", head_scores,
              "each head's induction, previous-token and duplicate-token score");
  options.add("effective-rank", effective_rank, "the effective rank of each pattern");
  options.add("coordinates", coordinates, "which coordinates of x each head compares");
  options.add("hook", hooks, "the activations of the hooks that match, as tensors")
      .shown_as(kHookChoice);
  options.add("mean", mean, "instead, their means over those tokens and the prompts, for --vector");
  options.add("sum", sum, "and of those means, only the sum");
  options.add("singular-values", singular_values, "of the weights that match").shown_as("GLOB");
  options
      .add("overlaps", overlaps, "between the rows of the weights that match, such as embed.weight")
      .shown_as("GLOB");
  weights.declare(options);
  options.add("list-hooks", list_hooks, "the names and shapes of the hooks");
  options.add("layer", filter.layers, kLayers, "only these layers, from 0");
  options.add("head", filter.heads, kSizeOrZero, "only these heads, from 0");
  options.add("prompt", prompt, {0, 1e15}, "only this prompt, from 0; unset, all");
  interventions.declare(options, "run");
  pairing.declare(options);
}

void dump_attention(DumpOptions options, RecordReader& input, RecordWriter& output,
                    ThreadPool& pool, Progress& progress) {
  check(options);
  if (options.needs_no_prompts())
    return for_each_model(input,
                          [&](const Model& model) { dump_weights(options, model, output, pool); });
  if (options.prompt && !options.pairing.count && !options.interventions.borrows_from_input())
    options.pairing.count = *options.prompt + 1;
  const InterventionInputs interventions(options.interventions, options.pairing.count);
  const Dumping dumping{options, interventions, output, pool};
  const auto start = [&](const Model& model, const Prompts& first) {
    const bool only_sums = options.mean || options.head_scores;
    const auto make = options.hooks.empty() ? make_map_dump : make_tensor_dump;
    return with_lenders(interventions, first, make(dumping, model, first),
                        only_sums && needs_groups(model, first));
  };
  measure_input(input, options.pairing, measure_each_model(start), output, progress);
}

}  // namespace iclab

#include "training/options.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>

#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

const Preset& preset_of(const std::string& name, const std::optional<Model>& start) {
  if (!name.empty() && start)
    throw UsageError("--arch does not apply with --from, whose model has its own");
  const auto table = preset_table();
  if (name.empty() && !start)
    throw UsageError("choose --arch ({}) or --from MODEL", join(names_in(table)));
  if (!start) return at_place("--arch", [&]() -> const Preset& { return preset_named(name); });
  const auto found = std::ranges::find(table, start->options.get("arch").text(), &Preset::name);
  return found != table.end() ? *found : table.front();
}

// Those that nothing reads, where all layers have one mixer.
Names idle_attention_options(const ArchOptions& arch) {
  if (arch.layer.attends() || !arch.per_layer.empty()) return {};
  Names names = at_place("--mixer " + arch.layer.mixer, [&] {
    return options_unused_by(parse_named_settings(arch.layer.mixer).name);
  });
  names.insert(names.end(), {"params", "softmax"});
  return names;
}

// An option that was given, and that nothing would read, is an error.
void refuse_idle_options(const TrainPlan& plan, const Value& settings) {
  const ArchOptions& arch = plan.arch;
  const TrainOptions& train = plan.train;
  const auto refuse = [&](const char* name, bool is_idle, std::string_view reason) {
    if (is_idle && settings.has(name)) throw UsageError("--{} does not apply {}", name, reason);
  };
  const bool is_sgd = train.optimizer == Method::sgd;
  refuse("betas", is_sgd, "to --optimizer sgd");
  refuse("eps", is_sgd, "to --optimizer sgd");
  const bool is_muon = train.optimizer == Method::muon;
  refuse("momentum", !is_sgd && !is_muon, "to Adam; see --betas");
  refuse("muon-lr", !is_muon, "without --optimizer muon");
  refuse("muon-scale", !is_muon, "without --optimizer muon");
  refuse("attention", arch.softmax && arch.layer.attention != Normaliser::softmax,
         "with --softmax");
  refuse("activation", arch.layer.mlp_width == 0 && arch.per_layer.empty(),
         "without an MLP; see --mlp-width");
  refuse("parallel-residual", arch.layer.mlp_width == 0 && arch.per_layer.empty(),
         "without an MLP; see --mlp-width");
  refuse("norm-kind", arch.layer.norm == NormPlace::none && arch.per_layer.empty(),
         "without a norm; see --norm");
  const bool acts_in_attention =
      arch.positions == PositionScheme::rope || arch.positions == PositionScheme::alibi;
  if (acts_in_attention && settings.has("positions") && !arch.layer.attends() &&
      arch.per_layer.empty())
    throw UsageError("--positions {} acts in attention, and this model has none; see --mixer",
                     name_of(arch.positions));
  for (const std::string& name : idle_attention_options(arch))
    refuse(name.c_str(), true, "without attention; see --mixer");
  refuse("warmup", train.warmup_share.has_value(), "with --warmup-share");
  refuse("classes", plan.needs_head && arch.loss == Loss::mse, "with --loss mse");
  refuse("init-scale", plan.start.has_value(), "with --from");
}

}  // namespace

void TrainOptions::prepare_fine_tuning() {
  batch = 32;
  optimizer = Method::adamw;
  lr = 2e-5;
  betas = {0.9, 0.999};
  warmup = 0;
  schedule = Schedule::linear;
}

void TrainOptions::declare(Options& options) {
  constexpr Range kBelowOne{0, 0.999999999};
  options.add("steps", steps, {0, 1e12}, "updates; each takes --batch new prompts");
  options.add("epochs", epochs, {1, 1e6},
              "hold a finite input and pass over it this often, reshuffled");
  options.add("batch", batch, kSize, "prompts in a step");
  options.add("optimizer", optimizer,
              "as in PyTorch; muon leaves all but the blocks' matrices to adamw");
  options.add("lr", lr, kNonNegative, "the highest learning rate");
  options.add("betas", betas, kBelowOne, "of Adam").shown_as("B1,B2");
  options.add("eps", eps, {1e-30, 1e30}, "of Adam");
  options.add("momentum", momentum, kBelowOne, "of SGD, or of Muon, where it is 0.95 unless given");
  options.add("muon-lr", muon_lr, kNonNegative, "the highest rate of Muon's matrices; unset, --lr");
  options.add("muon-scale", muon_scale,
              "how Muon's step grows with a matrix's shape; unset, original");
  options.add(
      "weight-decay", weight_decay, kNonNegative,
      "on every trained weight but a recurrence's A_log, dt_bias and D; decoupled in adamw");
  options.add("warmup", warmup, kCount, "steps over which the rate rises");
  options.add("warmup-share", warmup_share, {0, 1}, "the same as a share of all steps");
  options.add("schedule", schedule, "the rate after the warm-up");
  options.add("clip", clip, kNonNegative, "the largest gradient norm; 0 for none");
  options.add("dropout", dropout, kDropoutRate,
              "on the embeddings, patterns and sublayers; unset, none, or as in --from");
  options.add("init-scale", init_scale, kNonNegative, "multiplies the random initial weights");
  options.add("loss-on", loss_on, "the points in the loss; unset, all that the model can predict");
  options.add("seed", seed, kCount, "of the initial weights, the order of epochs, and of dropout");
  options.add("dtype", precision, "of weights and arithmetic; --from keeps its model's");
  options.add("freeze", freeze, "leave the parameters with such names as they are")
      .shown_as("GLOB");
  looping.declare(options);
}

double TrainOptions::scheduled(double highest, Index step) const {
  if (step <= warmup) return highest * static_cast<double>(step) / static_cast<double>(warmup);
  if (schedule == Schedule::constant) return highest;
  const double done = static_cast<double>(step - 1 - warmup) / static_cast<double>(steps - warmup);
  if (schedule == Schedule::linear) return highest * (1 - done);
  return highest * (1 + std::cos(std::numbers::pi * done)) / 2;
}

void OutputOptions::declare(Options& options) {
  options.add("name", name, "of the model; unset, that of its preset").shown_as("NAME");
  options.add(
      "log", log,
      "write `train` rows to this file; for FOLDER/, to FOLDER/log.ndjson and for TensorBoard");
  options.add("log-every", log_every, kPositiveCount,
              "steps between those rows; unset, a thousandth of the run");
  options.add(
      "validate", validate,
      "add to the log the loss on these prompts, or for held-out on test prompts of the same task");
  options.add("validate-every", validate_every, kPositiveCount,
              "steps between those scores; unset, a twentieth of the run");
  options.add("validate-count", validate_count, kPositiveCount,
              "prompts to validate on; unset, all, or 1024 where they never end");
  options.add("checkpoint", checkpoint,
              "keep the run's state in this file, and go on from it if it exists; emitted models "
              "are kept in FILE.emitted");
  options.add(
      "checkpoint-every", checkpoint_every, kPositiveCount,
      "steps between checkpoints; unset, every 10 seconds, or less often for a large model");
  options.add("emit-every", emit_every, kPositiveCount,
              "also write the model at every multiple of this step");
  options.add("emit-at", emit_at, kCount, "and at these steps; 0 is the untrained model");
}

void OutputOptions::check() const {
  if (validate.empty() && (validate_every || validate_count))
    throw UsageError("--validate-every and --validate-count apply only with --validate");
  if (!validate.empty() && log.empty())
    throw UsageError("--validate adds to the rows of --log; name a file for them");
}

bool OutputOptions::logs_to_folder() const { return log.ends_with('/'); }

std::string OutputOptions::log_file() const {
  return logs_to_folder() ? (std::filesystem::path(log) / "log.ndjson").string() : log;
}

bool OutputOptions::emits_at(Index step) const {
  return (emit_every && step > 0 && step % *emit_every == 0) ||
         std::ranges::count(emit_at, step) > 0;
}

Value OutputOptions::resumed_options() const {
  Value all = values_of(*this);
  all.as_object().erase_if([](const Value::Member& option) {
    return !option.first.starts_with("emit-") && !option.first.starts_with("validate");
  });
  return all;
}

TrainPlan::TrainPlan(const std::string& preset, std::optional<Model> start_model,
                     const Value& settings, bool new_head, std::optional<Recipe> recipe)
    : start(std::move(start_model)),
      arch(preset_of(preset, start)),
      train(*arch.preset),
      steps_given(settings.has("steps")),
      has_recipe(recipe.has_value()),
      needs_head(new_head || (start && start->spec.readout.kind == Readout::none)) {
  if (new_head && !start) throw UsageError("--new-head applies only with --from");
  if (recipe && start && start->imported)
    throw UsageError("--recipe does not apply to an imported model, which its rates would wreck");
  if (recipe) apply_fast_recipe(arch, train);
  Options options = Options::of(train);
  if (start) {
    if (start->imported && start->spec.encoder.layout == Layout::tokens)
      train.prepare_fine_tuning();
    train.precision = start->precision;
    if (needs_head) {
      options.add("classes", arch.classes, kSize, "");
      options.add("loss", arch.loss, "");
    }
  } else {
    arch.declare(options);
  }
  options.apply(settings, start ? "a model given by --from" : preset);
  if (train.betas.size() != 2) throw UsageError("--betas takes two numbers, as in 0.9,0.99");
  const bool is_muon = train.optimizer == Method::muon;
  if (recipe && !is_muon)
    throw UsageError("--optimizer does not apply to --recipe fast, whose rates are for Muon");
  if (recipe && !train.muon_lr) train.muon_lr = kFastMuonRate * train.lr;
  if (is_muon && !recipe && !settings.has("momentum")) train.momentum = 0.95;
  refuse_idle_options(*this, settings);
}

}  // namespace iclab

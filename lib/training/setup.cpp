#include "training/setup.h"

#include <cmath>

#include "core/error.h"
#include "model/edit/task_head.h"
#include "model/loops.h"
#include "model/provenance.h"
#include "nn/weights/initialise.h"
#include "tasks/source.h"
#include "training/stepper.h"

namespace iclab {
namespace {

constexpr Index kPromptsForSizes = 1024;

// Returns how many prompts may be looked at for their sizes.
Index resolve_steps(TrainPlan& plan, PromptQueue& prompts) {
  TrainOptions& train = plan.train;
  if (!train.epochs) return std::clamp<Index>(train.steps * train.batch, 1, kPromptsForSizes);
  const Index count = prompts.hold_all();
  const Index available = *train.epochs * ceil_div(count, train.batch);
  if (!plan.steps_given) train.steps = available;
  if (train.steps > available) {
    throw UsageError("{} epochs of {} prompts make {} steps, too few for --steps {}", *train.epochs,
                     count, available, train.steps);
  }
  return count;
}

Model continued_model(const TrainPlan& plan) {
  Model model = *plan.start;
  model.options.set("from", checksum(to_record(model)));
  model.checkpoint = {};
  model.optimizer_state.clear();
  model.step = 0;
  // The earlier run's optional settings must not be reported as this run's.
  for (const char* option : {"epochs", "freeze", "warmup-share", "muon-lr", "muon-scale",
                             "loops-in-loss", "loops-start", "loops-every"})
    model.options.erase(option);
  return model;
}

// Our own tasks say when their labels are classes. Users' labels count as classes if all look so.
Index classes_of_head(const ArchOptions& arch, PromptQueue& prompts, Index prompts_to_look_at) {
  if (arch.classes || arch.loss == Loss::mse) return arch.classes.value_or(0);
  const Prompts& first = prompts.front();
  const bool may_be_classes = first.record().fields.has("classes") || arch.loss ||
                              (first.has_tokens() && !is_our_task(first.task()));
  const Index classes = may_be_classes ? prompts.sizes(prompts_to_look_at).classes : 0;
  if (classes == 0 && arch.loss)
    throw UsageError("the labels are not class numbers, so --loss cross-entropy does not apply");
  return classes > 0 ? std::max<Index>(2, classes) : 0;
}

void set_loops(Spec& spec, TrainOptions& train) {
  LoopSchedule& looping = train.looping;
  if (spec.loop_layers && !looping.loops) looping.loops = spec.loop_count();
  looping.check(train.steps);
  if (looping.loops) spec = at_place("--loops", [&] { return with_loops(spec, *looping.loops); });
}

// A model without attention does not report the options of attention that no layer has read.
void erase_unread_options(Model& model, const ArchOptions& arch) {
  const std::vector<BlockSpec>& blocks = model.spec.blocks;
  if (!std::ranges::all_of(blocks, &BlockSpec::has_other_mixer)) return;
  const Value overriding = parse_named_settings(arch.layer.mixer).settings;
  for (const std::string& name : attention_option_names()) {
    const auto ignores = [&](const BlockSpec& block) {
      return std::ranges::count(options_unused_by(block.mixer->kind), name) > 0;
    };
    if (name == "mask" || overriding.has(name) || std::ranges::all_of(blocks, ignores))
      model.options.erase(name);
  }
}

// An error may speak of a size that the user never gave, so it says where that is from.
Spec new_spec(TrainPlan& plan, const PromptSizes& sizes) {
  const auto expand = [&] { return expand_preset(plan.arch, sizes); };
  const std::optional<Preset::Shape>& fast = plan.arch.preset->fast_shape;
  if (!plan.has_recipe || !fast) return expand();
  return at_place(
      fmt::format("--recipe fast starts from --layers {} --width {}", fast->layers, fast->width),
      expand);
}

}  // namespace

Model starting_model(TrainPlan& plan, PromptQueue& prompts) {
  TrainOptions& train = plan.train;
  const Index prompts_to_look_at = resolve_steps(plan, prompts);
  if (train.warmup_share)
    train.warmup = std::llround(*train.warmup_share * static_cast<double>(train.steps));
  for (const Index step : plan.output.emit_at) {
    if (step > train.steps)
      throw UsageError("--emit-at {} is after the last step, {}", step, train.steps);
  }
  Model model;
  if (plan.start) {
    model = continued_model(plan);
    warn_of_other_vocabulary(model, prompts.front());
    prompts.align_with(model, !plan.needs_head);
    if (plan.needs_head) {
      model.precision = train.precision;
      give_task_head(model, classes_of_head(plan.arch, prompts, prompts_to_look_at), train.seed);
      model.options.set("new-head", model.spec.readout.outputs);
      model.task = prompts.front().task();
    }
  } else {
    model.spec = new_spec(plan, prompts.sizes(prompts_to_look_at));
    model.name = plan.arch.preset->name;
    model.options.set("arch", model.name).merge(values_of(plan.arch));
    erase_unread_options(model, plan.arch);
    model.task = prompts.front().task();
  }
  if (!model.spec.is_causal())
    sees_its_targets(model.spec, prompts.next_token_watch(prompts_to_look_at));
  train.loss_on = model.spec.readout.loss_on = train.loss_on.value_or(model.spec.readout.loss_on);
  if (train.dropout) model.spec.set_dropout(*train.dropout);
  set_loops(model.spec, train);
  model.precision = train.precision;
  model.options.merge(values_of(train));
  model.tags.merge(plan.tags);
  if (!plan.output.name.empty()) model.name = plan.output.name;
  require_training_memory(Network(model.spec), model.precision);
  if (!plan.start)
    model.weights =
        initial_weights(model.spec, train.seed, train.init_scale, dtype_of(model.precision));
  return model;
}

}  // namespace iclab

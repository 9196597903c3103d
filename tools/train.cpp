#include "cli/command.h"
#include "cli/progress_bar.h"
#include "cli/sections.h"
#include "cli/tags.h"
#include "training/loop.h"

int main(int argc, char** argv) {
  using namespace iclab;
  std::string preset;
  std::string from;
  bool new_head = false;
  std::optional<Recipe> recipe;
  OutputOptions outputs;
  Command command{
      .usage = "(--arch PRESET | --from MODEL) [OPTIONS] [FILE..]",
      .summary = "Fit a model to prompts, using each once.",
      .reads = "prompts, unless files are named; - names stdin",
      .writes = "the model, after any earlier ones that --emit-every or --emit-at asks for",
      .example =
          "gen-task linear-regression --dim 5 --examples 20 |\n"
          "train --arch lsa --layers 3 --steps 2000 |\n"
          "eval-risk --held-out --baseline gd:steps=3",
      .sections = {preset_section(), training_section(), mixer_section()},
      .runs_models = true};
  command.options.add("arch", preset, "the architecture")
      .shown_as(join(names_in(preset_table()), "|"));
  command.options.add("from", from, "start from these weights, with a new optimiser")
      .shown_as("MODEL");
  command.options.add(
      "new-head", new_head,
      "with --from: draw a read-out for these prompts, as for a model that has none");
  command.options.add("recipe", recipe,
                      "other defaults, under which gpt2 and llama learn sooner: 6 layers of width "
                      "48, and 2000 steps of Muon at 4 times --lr");
  outputs.declare(command.options);

  return run_command("train", std::move(command), argc, argv, [&](const Invocation& call) {
    TrainPlan plan(preset, from.empty() ? std::nullopt : std::optional(load_model(from)),
                   call.settings, new_head, recipe);
    plan.output = outputs;
    plan.tags = parse_tags(call.tags);
    if (plan.start) require_distinct_files({from}, {outputs.log_file(), outputs.checkpoint});
    if (!outputs.validate.empty() && outputs.validate != kHeldOut)
      require_distinct_files({outputs.validate},
                             {call.output, outputs.log_file(), outputs.checkpoint});
    RecordReader input(call.words);
    ThreadPool pool(call.threads);
    ProgressBar progress("train");
    train(std::move(plan), input, *call.open_output({outputs.log_file(), outputs.checkpoint}), pool,
          progress);
    return 0;
  });
}

#include "analysis/attribute/attribute.h"

#include "cli/analyse.h"

int main(int argc, char** argv) {
  using namespace iclab;
  AttributeOptions options;
  Command command{
      .usage = "[OPTIONS] [FILE..]",
      .summary = "Find the heads, layers, positions and edges that carry a model's answer.",
      .reads = "models and clean prompts, unless files are named; - names stdin",
      .writes = "`effect` rows",
      .example =
          "gen-model pre-gd --dim 4 --steps 2 --heads 2 -o descent.model &&\n"
          "gen-task --like descent.model --seed 1 --count 256 -o corrupt.prompts &&\n"
          "attribute descent.model --held-out --count 256 --corrupt corrupt.prompts",
      .options = Options::of(options),
      .runs_models = true};

  return run_command("attribute", std::move(command), argc, argv, [&](const Invocation& call) {
    check_side_inputs(call, {options.corrupt, options.vector});
    return analyse(call, "attribute",
                   [&](auto&... context) { attribute_effects(options, context...); });
  });
}

#include "analysis/probe/probe.h"
#include "cli/analyse.h"
#include "cli/sections.h"

int main(int argc, char** argv) {
  using namespace iclab;
  ProbeOptions options;
  Command command{
      .usage = "[OPTIONS] [FILE..]",
      .summary =
          "Measure what a linear map can read out of a hidden state, beside an untrained control.",
      .reads = "models and prompts, unless files are named; - names stdin",
      .writes = "`probe` rows",
      .example =
          "gen-model pre-gd --dim 4 --steps 2 | probe --held-out --target rhat-x --tokens query",
      .options = Options::of(options),
      .sections = {baseline_section()},
      .runs_models = true};

  return run_command("probe", std::move(command), argc, argv, [&](const Invocation& call) {
    check_side_inputs(call, options.interventions.files());
    return analyse(call, "probe", [&](auto&... context) { run_probes(options, context...); });
  });
}

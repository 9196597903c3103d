#include "cli/command.h"
#include "core/error.h"
#include "sweep/steps.h"

int main(int argc, char** argv) {
  using namespace iclab;
  VariantSection steps{"Steps", VariantSection::Style::settings};
  for (const sweep::Step& step : sweep::step_table())
    steps.variants.emplace_back(step.name, fmt::format("{}: {}", step.arguments, step.summary),
                                Options());
  Command command{
      .usage = "STEP SWEEP ARGUMENT..",
      .summary =
          "Plan, track and gather the runs of a sweep. `sweep` calls this; scripts should not.",
      .reads = "nothing",
      .writes = "what the step has to tell make",
      .example = "echo 'runs/grid/1|1|||true' >plan && sweep-runs status grid plan",
      .sections = {steps},
      .takes_tags = false};

  return run_command("sweep-runs", std::move(command), argc, argv, [](const Invocation& call) {
    OutputFile output(call.output);
    const int code = sweep::run_step(call.words, output);
    output.commit();
    return code;
  });
}

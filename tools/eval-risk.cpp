#include "analysis/predictions/outside_model.h"
#include "analysis/risk/risk.h"
#include "cli/analyse.h"
#include "cli/sections.h"
#include "core/error.h"

int main(int argc, char** argv) {
  using namespace iclab;
  RiskOptions options;
  Command command{.usage = "[OPTIONS] [FILE..]",
                  .summary = "Score models and baselines on the same prompts.",
                  .reads = "models and prompts, unless files are named; - names stdin",
                  .writes = "`risk` rows, or `prediction` rows",
                  .example =
                      "gen-task linear-regression --noise 0.5 | train --arch lsa --steps 1000 |\n"
                      "eval-risk --held-out --baseline ridge --baseline bayes",
                  .options = Options::of(options),
                  .sections = {baseline_section()},
                  .runs_models = true};

  return run_command("eval-risk", std::move(command), argc, argv, [&](const Invocation& call) {
    if (options.list_settings) {
      if (!call.words.empty()) throw UsageError("--list-settings reads no file");
      const auto output = call.open_output();
      write_setting_list(options, *output);
      output->finish();
      return 0;
    }
    require_one_reader_of_stdin(options.predictions, call.words);
    check_side_inputs(call, options.interventions.files());
    return analyse(call, "eval-risk",
                   [&](auto&... context) { evaluate_risk(options, context...); });
  });
}

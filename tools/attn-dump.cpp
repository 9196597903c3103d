#include "analysis/views/dump.h"
#include "cli/analyse.h"

int main(int argc, char** argv) {
  using namespace iclab;
  DumpOptions options;
  Command command{
      .usage = "[OPTIONS] [FILE..]",
      .summary =
          "Look at attention maps, their statistics, any activation, or the spectrum of a weight.",
      .reads = "models and prompts, unless files are named; - names stdin",
      .writes = "`attention` rows, by default the mean pattern of every head; tensors with --hook",
      .example =
          "gen-model pre-gd --dim 4 --steps 1 | attn-dump --held-out --layer 0 --coordinates",
      .options = Options::of(options),
      .runs_models = true};

  return run_command("attn-dump", std::move(command), argc, argv, [&](const Invocation& call) {
    check_side_inputs(call, options.interventions.files());
    return analyse(call, "attn-dump",
                   [&](auto&... context) { dump_attention(options, context...); });
  });
}

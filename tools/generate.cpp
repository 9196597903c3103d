#include "analysis/generations.h"
#include "cli/analyse.h"

int main(int argc, char** argv) {
  using namespace iclab;
  GenerateOptions options;
  Command command{
      .usage = "[OPTIONS] MODEL [PROMPTS..]",
      .summary = "Continue prompts with a causal model, a token at a time.",
      .reads = "token prompts, unless files of them or --text are given; - names stdin",
      .writes = "a `generation` row for each prompt",
      .example =
          "gen-task markov-tokens --length 16 |\n"
          "train --arch gpt2 --layers 1 --width 16 --steps 50 -o chain.model &&\n"
          "echo '{\"tokens\":[0,1,0,1]}' | generate chain.model --new-tokens 8 --temperature 1",
      .options = Options::of(options),
      .runs_models = true};

  return run_command("generate", std::move(command), argc, argv, [&](const Invocation& call) {
    if (!options.vocabulary.empty()) require_distinct_files({options.vocabulary}, {call.output});
    check_side_inputs(call, options.interventions.files());
    if (call.words.size() == 1 && options.texts.empty())
      require_distinct_files({"-"}, {call.output});
    const auto output = call.open_output();
    ThreadPool pool(call.threads);
    ProgressBar progress("generate");
    write_generations(options, call.words, *output, pool, progress);
    output->finish();
    return 0;
  });
}

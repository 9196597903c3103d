#include "analysis/pairing.h"
#include "cli/command.h"
#include "core/error.h"
#include "model/editing.h"

int main(int argc, char** argv) {
  using namespace iclab;
  EditOptions options;
  Command command{
      .usage = "[OPTIONS] [FILE..]",
      .summary = "Prune heads, or switch the attention variant.",
      .reads = "models, unless files are named; - names stdin",
      .writes = "each model, edited",
      .example = "gen-model pre-gd --dim 8 | edit-model --prune 0.3 | eval-risk --held-out",
      .options = Options::of(options)};

  return run_command("edit-model", std::move(command), argc, argv, [&](const Invocation& call) {
    const Value tags = parse_tags(call.tags);
    RecordReader input(call.words);
    const auto output = call.open_output();
    for_each_model(input, [&](const Model& model) {
      Model edited = at_place(model.origin, [&] { return edit_model(model, options); });
      edited.tags.merge(tags);
      output->write(to_record(edited));
      output->flush();
    });
    output->finish();
    return 0;
  });
}

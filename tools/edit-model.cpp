#include "analysis/pairing.h"
#include "cli/command.h"
#include "core/error.h"
#include "model/editing.h"

int main(int argc, char** argv) {
  using namespace iclab;
  EditOptions options;
  Command command{
      .usage = "[OPTIONS] [FILE..]",
      .summary = "Prune heads, switch or modify the attention, or cut and paste layers.",
      .reads = "models, unless files are named; - names stdin",
      .writes = "each model, edited",
      .example = "gen-model pre-gd --dim 8 | edit-model --prune 0.3 | eval-risk --held-out",
      .options = Options::of(options)};

  std::string lower;
  command.options
      .add("paste", lower, "instead of a new embedding, put this model's start under the rest")
      .shown_as("MODEL");
  return run_command("edit-model", std::move(command), argc, argv, [&](const Invocation& call) {
    const Value tags = parse_tags(call.tags);
    if (!lower.empty()) options.paste.lower = load_model(lower);
    require_distinct_files({lower}, {call.output});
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

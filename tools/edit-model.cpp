#include "analysis/pairing.h"
#include "cli/command.h"
#include "core/error.h"
#include "core/text.h"
#include "interop/exchange.h"
#include "model/editing.h"

int main(int argc, char** argv) {
  using namespace iclab;
  EditOptions options;
  Command command{
      .usage = "[OPTIONS] [FILE..]",
      .summary =
          "Prune heads, switch or modify the attention, cut and paste layers, or import and "
          "export.",
      .reads = "models, unless files are named; - names stdin",
      .writes = "each model, edited",
      .example = "gen-model pre-gd --dim 8 | edit-model --prune 0.3 | eval-risk --held-out",
      .options = Options::of(options)};

  std::string lower;
  std::string from;
  std::string to;
  ImportOptions import;
  command.options
      .add("paste", lower, "instead of a new embedding, put this model's start under the rest")
      .shown_as("MODEL");
  command.options.add("import", from, "read a Hugging Face BERT or GPT-2, or Garg et al.'s weights")
      .shown_as("FOLDER");
  import.declare(command.options);
  command.options.add("export", to, "write the model for transformers, into this new folder")
      .shown_as("FOLDER");
  return run_command("edit-model", std::move(command), argc, argv, [&](const Invocation& call) {
    const Value tags = parse_tags(call.tags);
    if (!lower.empty()) options.paste.lower = load_model(lower);
    require_distinct_files({lower}, {call.output});
    const auto edited = [&](const Model& model) {
      Model result = at_place(model.origin, [&] { return edit_model(model, options); });
      result.tags.merge(tags);
      return result;
    };
    if (from.empty() && (import.heads || !import.skip.empty()))
      throw UsageError("--heads and --skip apply only with --import");
    if (!from.empty() && !call.words.empty())
      throw UsageError("--import is the whole input; leave out {}", excerpt(call.words[0]));
    if (!to.empty()) {
      if (!call.output.empty() || call.words.size() > 1)
        throw UsageError("--export takes one model, and is the whole output");
      export_model(edited(from.empty() ? load_model(call.words.empty() ? "-" : call.words[0])
                                       : import_model(from, import)),
                   to);
      return 0;
    }
    std::optional<RecordReader> input;
    from.empty() ? void(input.emplace(call.words)) : require_outside_checkpoint(from, call.output);
    const auto output = call.open_output();
    const auto write = [&](const Model& model) {
      output->write(to_record(edited(model)));
      output->flush();
    };
    input ? for_each_model(*input, write) : write(import_model(from, import));
    output->finish();
    return 0;
  });
}

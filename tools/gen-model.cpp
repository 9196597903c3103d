#include "cli/command.h"
#include "cli/sections.h"
#include "cli/tags.h"
#include "core/error.h"
#include "core/text.h"
#include "papers/construction.h"

int main(int argc, char** argv) {
  using namespace iclab;
  Precision precision = Precision::f64;
  std::string name;
  Command command{.usage = "CONSTRUCTION [OPTIONS]",
                  .summary = "Write the explicit weights of a proof as an ordinary model.",
                  .reads = "nothing",
                  .writes = "the model",
                  .example =
                      "gen-model pre-gd --dim 16 --steps 4 --rate 0.5 |\n"
                      "eval-risk --held-out --baseline pre-gd:steps=4,rate=0.5",
                  .sections = {construction_section()}};
  command.options.add("dtype", precision, "of the weights");
  command.options.add("name", name, "of the model; unset, that of the construction")
      .shown_as("NAME");

  return run_command("gen-model", std::move(command), argc, argv, [&](const Invocation& call) {
    if (call.words.size() != 1)
      throw UsageError("name one construction: {}", join(names_in(construction_table())));
    const Value tags = parse_tags(call.tags);
    RecordWriter output(call.output, call.format);  // first, since a search may take minutes
    Model model = construct(call.words[0], call.settings, precision);
    model.tags = tags;
    if (!name.empty()) model.name = name;
    output.write(to_record(model));
    output.finish();
    return 0;
  });
}

#include "analysis/rows/conversion.h"
#include "cli/command.h"
#include "core/error.h"

int main(int argc, char** argv) {
  using namespace iclab;
  ConversionOptions options;
  Command command{.usage = "[OPTIONS] [FILE..]",
                  .summary = "Convert, describe, split or summarise records.",
                  .reads =
                      "any records, unless files are named, which may also be .csv, .npy or .npz; "
                      "- names stdin",
                  .writes = "the same records in --format, or descriptions or means of them",
                  .example = "gen-task histogram --count 3 | cat-records --format ndjson",
                  .options = Options::of(options)};

  return run_command("cat-records", std::move(command), argc, argv, [&](const Invocation& call) {
    if (!options.split.empty() && !call.output.empty())
      throw UsageError("-o does not apply with --split");
    const auto output = call.open_output();
    convert_records(call.words, options, *output);
    output->finish();
    return 0;
  });
}

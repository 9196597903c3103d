#include "cli/command.h"
#include "cli/progress_bar.h"
#include "cli/sections.h"
#include "core/error.h"
#include "core/text.h"
#include "papers/claim.h"

namespace iclab {
namespace {

int list_claims(const Invocation& call) {
  Options().apply(call.settings, "the list of claims");
  RecordWriter output(call.output, call.format);
  for (const auto& entry : claim_table()) {
    output.write_row(
        Value::object({{"kind", "claim"}, {"claim", entry.name}, {"summary", entry.summary}}));
  }
  output.finish();
  return 0;
}

int check_claim(Invocation call, bool strict) {
  const std::string name = call.words.front();
  call.words.erase(call.words.begin());
  const auto claim = find_named(claim_table(), "claim", name).make();
  Options::of(*claim).apply(call.settings, name);
  const auto output = call.open_output();
  ThreadPool pool(call.threads);
  ProgressBar progress("bound-check");
  Checking checking(name, call.words, *output, pool, progress);
  try {
    claim->check(checking);
    output->finish();
  } catch (const ReaderLeft&) {
    if (!strict || !checking.was_violated()) throw;
  }
  return strict && checking.was_violated() ? 1 : 0;
}

}  // namespace
}  // namespace iclab

int main(int argc, char** argv) {
  using namespace iclab;
  bool strict = false;
  Command command{
      .usage = "[CLAIM] [OPTIONS] [FILE..]",
      .summary = "Hold what a theorem says against what is measured. Without a claim, list them.",
      .reads = "what the claim needs, unless files are named; - names stdin",
      .writes = "`check` rows",
      .example = "gen-model pre-gd | bound-check construction --held-out --strict",
      .sections = {claim_section()},
      .runs_models = true};
  command.options.add("strict", strict, "exit with 1 if a check is violated");

  return run_command("bound-check", std::move(command), argc, argv, [&](const Invocation& call) {
    return call.words.empty() ? list_claims(call) : check_claim(call, strict);
  });
}

#include <filesystem>

#include "cli/command.h"
#include "cli/progress_bar.h"
#include "cli/sections.h"
#include "core/error.h"
#include "core/text.h"
#include "core/thread_pool.h"
#include "model/provenance.h"
#include "tasks/source.h"
#include "tasks/text/corpus.h"

namespace iclab {
namespace {

struct GenTaskOptions {
  std::optional<Index> count;
  std::string like;

  void declare(Options& options) {
    options.add("count", count, kPositiveCount,
                "prompts to write; unset, all of a file of texts, or else until the reader leaves");
    options
        .add("like", like,
             "test prompts of this model's task, or of the task named at this model's sizes; "
             "other options change them")
        .shown_as("MODEL");
  }
};

PromptSource source_of(const GenTaskOptions& options, const Invocation& call) {
  const auto& words = call.words;
  if (words.empty() && options.like.empty())
    throw UsageError("name a task ({}) or give --like MODEL", join(names_in(task_table())));
  if (words.empty()) {
    const Model model = load_model(options.like);
    if (is_our_task(model.task))
      return PromptSource::held_out_for(trained_data_of(model), call.settings);
    throw UsageError("{}: was not trained on one task of gen-task; name a task as well",
                     options.like);
  }
  const auto named = find_named(task_table(), "task", words[0]).make();
  const std::size_t most_words = Options::of(*named).find("data") != nullptr ? 2 : 1;
  if (words.size() > most_words)
    throw UsageError("unexpected argument {}; each option takes one word",
                     excerpt(words[most_words]));
  Value settings =
      words.size() == 2 ? Value::object({{"data", words[1]}}).merge(call.settings) : call.settings;
  if (options.like.empty()) return {words[0], settings};
  const Model model = load_model(options.like);
  if (!model.files.empty() && Options::of(*named).find("vocabulary") != nullptr &&
      settings.has("data") && std::filesystem::is_regular_file(options.like))
    settings.fill(Value::object({{"vocabulary", options.like}}));
  return PromptSource::for_model(words[0], settings, trained_data_of(model));
}

int generate(const GenTaskOptions& options, const Invocation& call) {
  const PromptSource source = source_of(options, call);
  const Value& task = source.description();
  require_distinct_files({options.like, task.get("data").text(), task.get("vocabulary").text()},
                         {call.output});
  const auto output = std::make_unique<RecordWriter>(call.output, call.format);
  const Index total = options.count.value_or(prompts_left_in(task).value_or(kEndless));
  if (!options.count && output->format() == Format::table) {
    output->write(source.block(0, total).record());  // a sample to look at
  } else if (total == kEndless && !output->can_be_endless()) {
    throw UsageError("without --count the prompts never end, so they can only stream into a pipe");
  } else {
    output->file().lend_tensors();
    wake_without_preempting();
    ProgressBar progress("gen-task");
    const bool is_last_stage = output->file().is_regular();
    // In a pipeline the later stages need most of the cores.
    ThreadPool pool(is_last_stage ? call.threads : call.threads / 4);
    source.for_blocks(total, pool, [&](const Prompts& block) {
      output->write(block.record());
      output->flush();
      if (is_last_stage)
        progress.update("prompts", block.place()->first + block.count(), total, {});
    });
  }
  output->finish();
  return 0;
}

}  // namespace
}  // namespace iclab

int main(int argc, char** argv) {
  using namespace iclab;
  GenTaskOptions options;
  Command command{
      .usage = "TASK [FILE] [OPTIONS]",
      .summary = "Draw prompts from a task, or from real data.",
      .reads = "nothing",
      .writes = "prompts",
      .example =
          "gen-task sparse-regression --dim 8 --sparsity 2 --examples 6 --count 1000 |\n"
          "eval-risk --baseline ridge --baseline lasso",
      .options = Options::of(options),
      .sections = {sampling_section(), task_section()},
      .takes_tags = false};
  return run_command("gen-task", std::move(command), argc, argv,
                     [&](const Invocation& call) { return generate(options, call); });
}

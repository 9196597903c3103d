#include "cli/command.h"
#include "core/error.h"
#include "plot/plot.h"
#include "plot/report.h"
#include "records/output_file.h"

int main(int argc, char** argv) {
  using namespace iclab;
  plot::PlotOptions options;
  Command command{
      .usage = "[OPTIONS] [FILE..]",
      .summary = "Draw rows or tensors; with no options, as the figure that is natural for them.",
      .reads = "rows or tensors, unless files are named; - names stdin",
      .writes = "one SVG figure, or with --report one HTML page; --format does not apply",
      .example =
          "gen-task linear-regression --noise 0.5 --count 256 |\n"
          "eval-risk --at all --baseline ridge --baseline ols | plot-results",
      .options = Options::of(options),
      .takes_tags = false};

  return run_command("plot-results", std::move(command), argc, argv, [&](const Invocation& call) {
    if (call.format != Format::automatic)
      throw UsageError("--format does not apply: the output is SVG, or HTML with --report");
    require_distinct_files(call.words.empty() ? std::vector<std::string>{"-"} : call.words,
                           {call.output});
    OutputFile output(call.output);
    if (output.is_terminal())
      throw UsageError("the output is a terminal; redirect it, or use -o FILE");
    output.write(options.report ? plot::report_page(call.words, options)
                                : to_svg(plot::read_figure(call.words, options)));
    output.commit();
    return 0;
  });
}

#include <algorithm>

#include "cli/command.h"
#include "core/error.h"
#include "core/text.h"
#include "io/files/output_file.h"
#include "plot/plot.h"
#include "plot/report/report.h"

namespace iclab {
namespace {

void warn_of_misleading_name(const std::string& path, bool is_report) {
  const std::string extension = extension_of(path);
  const bool is_picture =
      std::ranges::count(split("png pdf eps ps jpg jpeg gif tif tiff webp", ' '), extension) > 0;
  if (is_report && (is_picture || extension == "svg")) {
    warn(fmt::format("{} is written as HTML, as a report always is; name it .html", path));
  } else if (is_picture) {
    warn(
        fmt::format("{} is written as SVG, as a figure always is; name it .svg, and make a PNG or "
                    "PDF of that with rsvg-convert",
                    path));
  }
}

}  // namespace
}  // namespace iclab

int main(int argc, char** argv) {
  using namespace iclab;
  plot::PlotOptions options;
  Command command{
      .usage = "[OPTIONS] [FILE..]",
      .summary = "Draw rows or tensors; with no options, as the figure that is natural for them.",
      .reads = "rows, also as CSV, or tensors, unless files are named; - names stdin",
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
                                : to_svg(plot::read_figure(call.words, options), options.layout));
    output.commit();
    warn_of_misleading_name(call.output, options.report);
    return 0;
  });
}

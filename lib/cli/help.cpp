#include "cli/help.h"

#include <algorithm>

#include "cli/outline.h"
#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

constexpr std::size_t kTextColumn = 28;
constexpr std::size_t kLineWidth = 100;

// `label`, and `text` folded in a column beside it.
std::string entry(const std::string& label, const std::string& text,
                  std::size_t column = kTextColumn) {
  std::string lines;
  std::string line = label;
  for (const auto& word : split(text, ' ')) {
    const bool is_first = line == label;
    if (is_first ? line.size() + 1 > column : line.size() + 1 + word.size() > kLineWidth) {
      lines += std::exchange(line, "") + '\n';
    }
    line.resize(std::max(line.size() + 1, column), ' ');
    line += word;
  }
  return lines + line + '\n';
}

// As one line of roff.
std::string roff(std::string_view text) {
  std::string escaped = "\\&";
  for (const char c : text) {
    if (c == '\\') {
      escaped += "\\e";
    } else if (c == '\'') {
      escaped += "\\(aq";
    } else {
      escaped += c == '-' ? "\\-" : std::string(1, c);
    }
  }
  return escaped + '\n';
}

}  // namespace

std::string help_text(const std::string& name, const Command& command, const Options& common) {
  std::string text = fmt::format("Usage: {} {}\n\n{}\n", name, command.usage, command.summary);
  text += entry("  stdin:", command.reads, 10) + entry("  stdout:", command.writes, 10);
  for (const OutlineSection& section : outline_of(command, common)) {
    text += "\n" + section.title + ":\n";
    for (const OutlineEntry& own : section.entries)
      text += entry((own.is_nested ? "    " : "  ") + own.label, own.text);
  }
  return text + "\nExample:\n  " + join(split(command.example, '\n'), "\n    ") + "\n";
}

std::string man_page(const std::string& name, const Command& command, const Options& common) {
  std::string text = fmt::format(".TH {} 1 \"\" \"iclab {}\"\n.nh\n.ad l\n", name, ICLAB_VERSION);
  text += ".SH NAME\n" + roff(name + " - " + command.summary);
  text += ".SH SYNOPSIS\n.B\n" + roff(name) + roff(command.usage);
  text += ".SH STDIN\n" + roff(command.reads) + ".SH STDOUT\n" + roff(command.writes);
  for (const OutlineSection& section : outline_of(command, common)) {
    text += ".SH\n" + roff(section.title);
    for (const OutlineEntry& own : section.entries) {
      const std::string item = ".TP\n.B\n" + roff(own.label) + roff(own.text);
      text += own.is_nested ? ".RS\n" + item + ".RE\n" : item;
    }
  }
  text +=
      ".SH EXIT STATUS\n0: done. 1: a check was violated under bound\\-check \\-\\-strict. 2: bad "
      "usage or input. 3: the run failed.\n.SH EXAMPLE\n.nf\n";
  for (const std::string& line : split(command.example, '\n')) text += roff(line);
  return text + ".fi\n";
}

}  // namespace iclab

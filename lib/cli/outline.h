#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace iclab {

// What a tool's options and alternatives are, for --help and the man page to lay out.
struct OutlineEntry {
  std::string label;
  std::string text;
  bool is_nested = false;  // a flag of the alternative before it
};

struct OutlineSection {
  std::string title;
  std::vector<OutlineEntry> entries{};
};

std::vector<OutlineSection> outline_of(const Command& command, const Options& common);

}  // namespace iclab

#pragma once

#include <string>
#include <vector>

#include "cli/command.h"

namespace iclab {

struct Flags {
  Value settings = Value::object();  // from --config, and over those from the command line
  std::vector<std::string> words;
  bool wants_help = false;
  bool wants_version = false;
};

// Every option that the command line may hold, once.
Options all_flags(const Command& command, const Options& common);
// Only splits the arguments: values are read by the options that they belong to.
Flags parse_flags(const Options& known, int argc, char** argv);

}  // namespace iclab

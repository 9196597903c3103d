#pragma once

#include <string>

#include "cli/command.h"

namespace iclab {

// A bash script that completes the tool's flags, their choices, and its tasks, constructions or
// claims with the flags of the one chosen. Anything else is completed as a file.
std::string bash_completion(const std::string& name, const Command& command, const Options& common);

}  // namespace iclab

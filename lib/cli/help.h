#pragma once

#include <string>

#include "cli/command.h"

namespace iclab {

std::string help_text(const std::string& name, const Command& command, const Options& common);

}  // namespace iclab

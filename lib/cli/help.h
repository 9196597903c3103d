#pragma once

#include <string>

#include "cli/command.h"

namespace iclab {

std::string help_text(const std::string& name, const Command& command, const Options& common);
// The same in roff, for man.
std::string man_page(const std::string& name, const Command& command, const Options& common);

}  // namespace iclab

#include "core/error.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/text.h"

namespace iclab {
namespace {

std::string& tool_name() {
  static std::string name = "iclab";
  return name;
}

}  // namespace

std::string system_message() { return std::generic_category().message(errno); }

void set_tool_name(std::string name) { tool_name() = std::move(name); }

void report(std::string_view message) {
  const char* erase_progress_bar = isatty(STDERR_FILENO) != 0 ? "\r\033[K" : "";
  const auto line = fmt::format("{}{}: {}\n", erase_progress_bar, tool_name(), one_line(message));
  std::fputs(line.c_str(), stderr);
}

void warn(std::string_view message) { report(fmt::format("warning: {}", message)); }

}  // namespace iclab

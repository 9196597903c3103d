#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

namespace iclab {

// Bad usage or bad input: exit 2. The message gives the place, the cause and the remedy.
class UsageError : public std::runtime_error {
 public:
  template <class... Args>
  explicit UsageError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// The run failed although its input was good (divergence, I/O): exit 3.
class RunError : public std::runtime_error {
 public:
  template <class... Args>
  explicit RunError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

// Whoever reads our output has left: exit 0.
class ReaderLeft : public std::runtime_error {
 public:
  ReaderLeft() : std::runtime_error("the reader closed the pipe") {}
};

// Runs `work`, putting `place` in front of any UsageError that it throws.
template <class Work>
decltype(auto) at_place(std::string_view place, Work&& work) {
  try {
    return work();
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", place, error.what());
  }
}

// The text of the current errno.
std::string system_message();

// Writes "TOOL: MESSAGE" to stderr as exactly one line.
void report(std::string_view message);
void warn(std::string_view message);
void set_tool_name(std::string name);

}  // namespace iclab

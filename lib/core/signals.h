#pragma once

#include <exception>
#include <string>

namespace iclab {

// Thrown where a deferred signal is noticed.
struct Interrupted : std::exception {};

// From now on the signals by which users and schedulers stop a job remove the temporary files and
// end the process, and a closed pipe or a file size limit makes write() fail instead of raising a
// signal.
void install_signal_handlers();

// While one lives, the first such signal is only noted, so that work can be saved.
class DeferSignals {
 public:
  DeferSignals();
  ~DeferSignals();
  DeferSignals(const DeferSignals&) = delete;
  DeferSignals& operator=(const DeferSignals&) = delete;
};

void throw_if_interrupted();
// Ends the process by the noted signal, if there is one.
void die_if_interrupted();
// Leaves those signals to the main thread.
void block_signals_in_this_thread();

// A file that is removed with this object, or when a signal ends the process.
class TemporaryPath {
 public:
  explicit TemporaryPath(std::string path);
  ~TemporaryPath();
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  const char* c_str() const { return path_.c_str(); }

 private:
  std::string path_;
};

}  // namespace iclab

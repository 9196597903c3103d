#pragma once

#include <string>

namespace iclab {

// An exclusive flock on a file, which is made if it is absent. If another process has the lock, it
// waits, and says so if it is given `what` to name.
class FileLock {
 public:
  explicit FileLock(const std::string& path, const std::string& what = "");
  ~FileLock();
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;

 private:
  int descriptor_;
};

}  // namespace iclab

#include "io/files/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

#include "core/error.h"

namespace iclab {

FileLock::FileLock(const std::string& path, const std::string& what)
    : descriptor_(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) throw RunError("{}: cannot be opened: {}", path, system_message());
  if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
  if (errno == EWOULDBLOCK && !what.empty())
    report("waiting for another process that is at work on " + what);
  if (flock(descriptor_, LOCK_EX) == 0) return;
  close(descriptor_);
  throw RunError("cannot lock {}; use a file system that supports flock", path);
}

FileLock::~FileLock() { close(descriptor_); }

}  // namespace iclab

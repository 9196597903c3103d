#include "io/files/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <set>

#include "core/error.h"
#include "io/files/input_file.h"

namespace iclab {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kBufferBytes = 32768;
constexpr mode_t kNewFileMode = 0666;

bool is_written_directly(const std::string& path) {
  struct stat status {};
  return path == "/dev/stdout" || path == "/dev/stderr" || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/") ||
         (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode));
}

// The file behind any symbolic links, so that a link is written through and not replaced.
std::string resolved(const std::string& path) {
  constexpr int kMostLinks = 40;
  std::error_code ignored;
  fs::path target = fs::absolute(path, ignored);
  for (int i = 0; i < kMostLinks && fs::is_symlink(target, ignored); ++i) {
    target = target.parent_path() / fs::read_symlink(target, ignored);
  }
  return target;
}

std::string temporary_name(const std::string& target) {
  const fs::path path(target);
  return path.parent_path() /
         fmt::format(".{}.{}.partial", path.filename().string().substr(0, 200), getpid());
}

}  // namespace

void require_distinct_files(const std::vector<std::string>& inputs,
                            const std::vector<std::string>& outputs) {
  std::error_code ignored;
  std::set<fs::path> taken;
  for (const auto& path : inputs)
    taken.insert(fs::weakly_canonical(resolved(path == "-" ? "/dev/stdin" : path), ignored));
  for (const auto& path : outputs) {
    if (path.empty() || path == "-" || is_written_directly(path)) continue;
    if (taken.insert(fs::weakly_canonical(resolved(path), ignored)).second) continue;
    throw UsageError("{}: would be overwritten; inputs and outputs each need a file of their own",
                     path);
  }
}

OutputFile::OutputFile(const std::string& path, Mode mode)
    : name_(path.empty() || path == "-" ? "stdout" : path) {
  if (path.empty() || path == "-") {
    descriptor_ = STDOUT_FILENO;
  } else if (mode == Mode::append || is_written_directly(path)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, kNewFileMode);
  } else {
    target_ = resolved(path);
    open_beside_target();
  }
  if (descriptor_ < 0) throw UsageError("{}: cannot be written: {}", name_, system_message());
  enlarge_pipe(descriptor_);
}

void OutputFile::open_beside_target() {
  struct stat existing {};
  const bool exists = stat(target_.c_str(), &existing) == 0;
  descriptor_ = -1;
  if (exists ? access(target_.c_str(), W_OK) != 0 : errno != ENOENT) return;
  // A nameless file leaves nothing behind even after SIGKILL. It is linked through /proc, and NFS
  // has none.
  if (access("/proc/self/fd", F_OK) == 0) {
    const fs::path folder = fs::path(target_).parent_path();
    descriptor_ = open(folder.c_str(), O_WRONLY | O_TMPFILE | O_CLOEXEC, kNewFileMode);
  }
  if (descriptor_ < 0) {
    temporary_.emplace(temporary_name(target_));
    descriptor_ = open(temporary_->c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, kNewFileMode);
  }
  if (descriptor_ >= 0 && exists) fchmod(descriptor_, existing.st_mode & 0777);
}

OutputFile::~OutputFile() {
  if (descriptor_ != STDOUT_FILENO) close(descriptor_);
}

bool OutputFile::is_terminal() const { return isatty(descriptor_) != 0; }

bool OutputFile::is_regular() const {
  struct stat status {};
  return fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode);
}

void OutputFile::lend_tensors() {
  if (fcntl(descriptor_, F_GETPIPE_SZ) > 0) pages_.emplace(descriptor_);
}

ssize_t OutputFile::write_some(std::string_view text) {
  if (can_lend(text)) {
    const auto lent = pages_->lend(text);
    if (lent >= 0 || errno == EINTR) return lent;  // write() reports any real error again
  }
  return ::write(descriptor_, text.data(), text.size());
}

void OutputFile::fail() const {
  if (errno == EPIPE) throw ReaderLeft();
  throw RunError("{}: writing failed: {}", name_, system_message());
}

void OutputFile::write_through(std::string_view text) {
  while (!text.empty()) {
    const auto written = write_some(text);
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) text.remove_prefix(written);
    if (!text.empty()) throw_if_interrupted();
  }
}

void OutputFile::write(std::string_view text) {
  const bool is_direct = text.size() > kBufferBytes || can_lend(text);
  if (is_direct || buffer_.size() + text.size() > kBufferBytes) flush();
  if (is_direct) {
    write_through(text);
  } else {
    buffer_ += text;
  }
}

void OutputFile::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (target_.empty()) return;
  if (fsync(descriptor_) != 0 && errno != EINVAL) fail();
  if (!temporary_) {
    temporary_.emplace(temporary_name(target_));
    unlink(temporary_->c_str());
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, temporary_->c_str(), AT_SYMLINK_FOLLOW) != 0)
      fail();
  }
  if (std::rename(temporary_->c_str(), target_.c_str()) != 0) fail();
  temporary_.reset();
  target_.clear();
}

}  // namespace iclab

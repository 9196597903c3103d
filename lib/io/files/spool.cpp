#include "io/files/spool.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <utility>

#include "core/error.h"

namespace iclab {
namespace {

// Not std::tmpfile, which ignores TMPDIR: on a cluster's node /tmp is often small, or memory.
std::FILE* open_nameless_file() {
  std::error_code ignored;
  for (const auto& folder :
       {std::filesystem::temp_directory_path(ignored), std::filesystem::path("/tmp")}) {
    if (folder.empty()) continue;
    std::string path = folder / "iclab-XXXXXX";
    const int descriptor = mkstemp(path.data());
    if (descriptor < 0) continue;
    unlink(path.c_str());
    return fdopen(descriptor, "w+");
  }
  return nullptr;
}

void require(bool succeeded) {
  if (succeeded) return;
  throw RunError("a temporary file failed: {}; set TMPDIR to a folder with room", system_message());
}

}  // namespace

void Spool::add(std::string_view piece) {
  if (!file_) file_.reset(open_nameless_file());
  if (std::exchange(is_reading_, false)) require(std::fseek(file_.get(), added_, SEEK_SET) == 0);
  const std::size_t size = piece.size();
  added_ += static_cast<long>(sizeof(size) + size);
  require(file_ && std::fwrite(&size, sizeof(size), 1, file_.get()) == 1 &&
          std::fwrite(piece.data(), 1, size, file_.get()) == size);
}

void Spool::replay(const std::function<void(std::string_view)>& visit) {
  if (!file_) return;
  require(std::fflush(file_.get()) == 0 && std::fseek(file_.get(), 0, SEEK_SET) == 0);
  std::string piece;
  for (std::size_t size = 0; std::fread(&size, sizeof(size), 1, file_.get()) == 1;) {
    piece.resize(size);
    require(std::fread(piece.data(), 1, size, file_.get()) == size);
    visit(piece);
  }
  require(std::ferror(file_.get()) == 0 && std::fseek(file_.get(), 0, SEEK_END) == 0);
}

std::optional<std::string> Spool::read_at(long& offset) const {
  if (offset == added_) return std::nullopt;
  require(std::fflush(file_.get()) == 0);
  const auto read = [&](char* to, std::size_t size) {
    for (ssize_t got = 0; size > 0; size -= got, to += got, offset += got)
      require((got = pread(fileno(file_.get()), to, size, offset)) > 0);
  };
  std::size_t size = 0;
  read(reinterpret_cast<char*>(&size), sizeof(size));
  std::string piece(size, '\0');
  read(piece.data(), size);
  return piece;
}

std::optional<std::string> Spool::take() {
  if (taken_ == added_) return std::nullopt;
  if (!std::exchange(is_reading_, true)) require(std::fseek(file_.get(), taken_, SEEK_SET) == 0);
  std::size_t size = 0;
  require(std::fread(&size, sizeof(size), 1, file_.get()) == 1);
  std::string piece(size, '\0');
  require(std::fread(piece.data(), 1, size, file_.get()) == size);
  taken_ += static_cast<long>(sizeof(size) + size);
  if (taken_ == added_) taken_ = added_ = 0;
  return piece;
}

}  // namespace iclab

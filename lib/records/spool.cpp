#include "records/spool.h"

#include <string>

#include "core/error.h"

namespace iclab {
namespace {

void require(bool succeeded) {
  if (!succeeded) throw RunError("a temporary file failed: {}", system_message());
}

}  // namespace

void Spool::add(std::string_view piece) {
  if (!file_) file_.reset(std::tmpfile());
  const std::size_t size = piece.size();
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

}  // namespace iclab

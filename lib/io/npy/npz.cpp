#include "io/npy/npz.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <optional>
#include <set>

#include "core/error.h"
#include "core/text.h"
#include "io/files/other_formats.h"
#include "io/npy/npy.h"

namespace iclab {
namespace {

constexpr std::string_view kArrayEnding = ".npy";

// The files of a zip archive, in their order.
class ZipReader {
 public:
  explicit ZipReader(InputFile& input) : input_(input) {
    if (!archive_) throw std::bad_alloc();
    archive_read_support_format_zip_streamable(archive_.get());
    checked(archive_read_open(archive_.get(), this, nullptr, supply, nullptr));
  }

  // Null after the last file.
  std::optional<std::string> next_name() {
    archive_entry* entry = nullptr;
    const int result = archive_read_next_header(archive_.get(), &entry);
    if (result == ARCHIVE_EOF) return std::nullopt;
    const char* name = result < ARCHIVE_WARN ? nullptr : archive_entry_pathname(entry);
    if (result == ARCHIVE_WARN && name == nullptr)
      throw UsageError("the name of an array is not ASCII; rename it");
    if (name == nullptr) fail();
    return name;
  }

  // Of the file last named. Its checksum is verified at its end.
  Index read_some(void* to, Index count) {
    return checked(archive_read_data(archive_.get(), to, count));
  }

  // After the last file. The library stops before the archive's directory, and has read ahead, so
  // anything after that would be lost.
  void require_end() {
    constexpr std::size_t kEndRecordBytes = 22;
    const Index unused = supplied_ - archive_filter_bytes(archive_.get(), 0);
    const std::string rest =
        piece_.substr(std::max<Index>(0, std::ssize(piece_) - unused)) + input_.read_all();
    const auto end = rest.find("PK\5\6");
    if (end == std::string::npos) throw UsageError("the .npz file is cut inside its directory");
    if (rest.size() > end + kEndRecordBytes)
      throw UsageError("other data follow the .npz file; name the files, and do not join them");
  }

 private:
  // An exception must not pass through the C library, so it is kept until that returns.
  static la_ssize_t supply(archive* /*archive*/, void* self, const void** piece) {
    auto& reader = *static_cast<ZipReader*>(self);
    constexpr std::size_t kPieceBytes = 65536;
    try {
      if (reader.input_.peek(1).empty()) return 0;
      reader.piece_.resize(kPieceBytes);
      reader.piece_.resize(reader.input_.read(std::as_writable_bytes(std::span(reader.piece_))));
      reader.supplied_ += std::ssize(reader.piece_);
      *piece = reader.piece_.data();
      return std::ssize(reader.piece_);
    } catch (...) {
      reader.input_error_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  [[noreturn]] void fail() const {
    if (input_error_) std::rethrow_exception(input_error_);
    const char* reason = archive_error_string(archive_.get());
    throw UsageError("the .npz file is cut or damaged ({})",
                     trim(one_line(reason != nullptr ? reason : "it ends too early")));
  }

  Index checked(Index result) const {
    if (result < 0) fail();
    return result;
  }

  InputFile& input_;
  std::string piece_;  // the last that the library was given
  Index supplied_ = 0;
  std::exception_ptr input_error_;
  std::unique_ptr<archive, int (*)(archive*)> archive_{archive_read_new(), archive_read_free};
};

}  // namespace

bool npz_follows(InputFile& input) {
  constexpr Index kHeaderAndName = 512;
  return input.peek(4) == "PK\3\4" &&
         first_name_in_zip(input.peek(kHeaderAndName)).ends_with(kArrayEnding);
}

void for_npz_arrays(InputFile& input,
                    const std::function<void(const std::string& name, InputFile& array)>& read) {
  ZipReader zip(input);
  std::set<std::string> seen;
  while (const auto file = zip.next_name()) {
    at_place(excerpt(*file), [&] {
      InputFile array(*file, std::bind_front(&ZipReader::read_some, &zip));
      if (!file->ends_with(kArrayEnding) || !npy_follows(array))
        throw UsageError("is not a .npy file, and a .npz file holds only those");
      read(file->substr(0, file->size() - kArrayEnding.size()), array);
      if (!array.peek(1).empty()) throw UsageError("holds more than its one array");
      if (!seen.insert(*file).second) throw UsageError("is in the archive twice");
    });
  }
  zip.require_end();
}

TensorMap read_npz(InputFile& input) {
  TensorMap tensors;
  Index bytes = 0;
  for_npz_arrays(input, [&](const std::string& name, InputFile& array) {
    bytes += (tensors[name] = read_npy(array, bytes)).byte_count();
  });
  return tensors;
}

}  // namespace iclab

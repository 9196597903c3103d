#include "io/files/gzip.h"

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "core/error.h"
#include "core/signals.h"

namespace iclab {
namespace {

class Inflater {
 public:
  Inflater(std::string_view start, ByteSource rest)
      : rest_(std::move(rest)), packed_(start.begin(), start.end()) {
    constexpr int kGzipOnly = 16;
    constexpr std::size_t kPieceBytes = 65536;
    packed_.resize(std::max(start.size(), kPieceBytes));
    stream_.next_in = packed_.data();
    stream_.avail_in = start.size();
    if (inflateInit2(&stream_, MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() { inflateEnd(&stream_); }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;

  Index read_some(void* to, Index count) {
    const auto room =
        static_cast<uInt>(std::min(count, Index{1} << 24));  // signals are seen between
    stream_.next_out = static_cast<Bytef*>(to);
    stream_.avail_out = room;
    for (;;) {
      throw_if_interrupted();
      if (!has_ended_ || begin_next_file()) unpack();
      if (stream_.avail_out < room) return room - stream_.avail_out;
      if (stream_.avail_in > 0 || refill()) continue;
      if (has_ended_) return 0;
      throw UsageError("the gzip data are cut; did the copy or their writer fail?");
    }
  }

 private:
  bool refill() {
    stream_.next_in = packed_.data();
    stream_.avail_in = rest_(packed_.data(), std::ssize(packed_));
    return stream_.avail_in > 0;
  }

  // Zeros may pad a file.
  bool begin_next_file() {
    for (; stream_.avail_in > 0 && *stream_.next_in == 0; --stream_.avail_in) ++stream_.next_in;
    if (stream_.avail_in == 0) return false;
    if (*stream_.next_in != 0x1F)
      throw UsageError("plain data follow gzip data; name the files, or join them with zcat -f");
    return inflateReset(&stream_) == Z_OK;
  }

  void unpack() {
    const int result = inflate(&stream_, Z_SYNC_FLUSH);
    has_ended_ = result == Z_STREAM_END;
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result == Z_DATA_ERROR) throw UsageError("the gzip data are damaged ({})", stream_.msg);
  }

  ByteSource rest_;
  std::vector<Bytef> packed_;
  z_stream stream_{};
  bool has_ended_ = false;
};

}  // namespace

bool is_gzip(std::string_view start) {
  // A safetensors file with a header of 0x088B1F bytes starts alike, but its ninth byte is a brace.
  return start.starts_with("\x1F\x8B\x08") && (start.size() < 9 || start[8] != '{');
}

ByteSource gunzipped(std::string_view start, ByteSource rest) {
  return std::bind_front(&Inflater::read_some, std::make_shared<Inflater>(start, std::move(rest)));
}

std::string without_gzip_ending(std::string path) {
  if (path.ends_with(".gz") || path.ends_with(".GZ")) path.resize(path.size() - 3);
  return path;
}

}  // namespace iclab

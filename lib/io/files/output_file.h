#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/pipe_pages.h"
#include "core/signals.h"

namespace iclab {

// Buffered bytes to a file that is whole or absent: they go to a nameless file beside it, which
// `commit` renames into place. Standard output ("" or "-"), devices and FIFOs are written directly.
class OutputFile {
 public:
  enum class Mode { replace, append };  // `append` writes in place, for logs

  explicit OutputFile(const std::string& path, Mode mode = Mode::replace);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  bool is_terminal() const;
  bool is_regular() const;
  // Into a pipe, the tensors that this thread makes from now on go without a copy. None may change
  // once it is written.
  void lend_tensors();

  void write(std::string_view text);
  void write(std::span<const std::byte> bytes) {
    write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  }
  void flush();
  void commit();

 private:
  void open_beside_target();
  bool can_lend(std::string_view text) const { return pages_ && pages_->hold(text); }
  ssize_t write_some(std::string_view text);
  void write_through(std::string_view text);
  [[noreturn]] void fail() const;

  std::string name_;
  std::string target_;  // empty when written directly
  std::optional<TemporaryPath> temporary_;
  int descriptor_ = 1;
  std::string buffer_;
  std::optional<PipePages> pages_;
};

// Refuses outputs that would overwrite an input ("-" is standard input) or each other.
void require_distinct_files(const std::vector<std::string>& inputs,
                            const std::vector<std::string>& outputs);

}  // namespace iclab

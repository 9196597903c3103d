#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string_view>

#include "core/index.h"

namespace iclab {

// Memory that a pipe can borrow. write() allocates, charges and fills a page for every 4 KiB, which
// costs as much as a small model's training step; vmsplice() only lends pages. So while one of
// these lives, this thread's tensors are placed in huge pages. Such a tensor must not change once
// it is lent.
//
// A reader that splices may hold on to a page for any time, so a page is used only once, unless the
// reader has promised to copy.
class PipePages {
 public:
  explicit PipePages(int pipe);
  ~PipePages();
  PipePages(const PipePages&) = delete;
  PipePages& operator=(const PipePages&) = delete;

  // Null if none lives, or the size does not suit.
  static std::shared_ptr<std::byte> allocate(Index bytes);
  bool hold(std::string_view bytes) const;
  // As write(), for bytes that these pages hold.
  ssize_t lend(std::string_view bytes);

 private:
  struct Page {
    std::shared_ptr<std::byte> memory;
    pid_t copier = 0;      // the reader that had promised when the page was begun
    Index lent_until = 0;  // `lent_` after its last loan

    bool holds(std::string_view bytes) const;
  };
  bool is_returned(const Page& page) const;
  void turn_page();

  int pipe_;
  std::array<Page, 2> pages_;  // the one that is being filled, and the one before
  Index room_ = 0;
  Index requested_ = 0;
  Index lent_ = 0;
};

// Tells the writer of a pipe that this process takes from it only by read(). The promise is a lock
// on the pipe, which ends with the process.
void promise_to_copy(int pipe);

}  // namespace iclab

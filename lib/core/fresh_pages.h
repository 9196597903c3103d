#pragma once

#include <cstddef>
#include <memory>

#include "core/index.h"

namespace iclab {

// Memory that a pipe can borrow. write() allocates, charges and fills a page for every 4 KiB, which
// costs as much as a small model's training step; vmsplice() only lends pages, but a reader may
// hold on to them for any time. So while one of these lives, this thread's tensors are placed in
// huge pages that are used once and then unmapped. Such a tensor must not change once it is
// written.
class FreshPages {
 public:
  FreshPages();
  ~FreshPages();
  FreshPages(const FreshPages&) = delete;
  FreshPages& operator=(const FreshPages&) = delete;

  // Null if none lives, or the size does not suit.
  static std::shared_ptr<std::byte> allocate(Index bytes);
  static bool hold(const void* data);

 private:
  std::shared_ptr<std::byte> page_;
  std::weak_ptr<std::byte> page_before_;
  Index room_ = 0;
  Index requested_ = 0;
};

}  // namespace iclab

#include "core/pipe_pages.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>
#include <utility>

#include "core/memory.h"

namespace iclab {
namespace {

constexpr Index kHugePage = Index{2} << 20;
constexpr Index kSmallestTensor = 4096;  // each takes one of the pipe's few slots

thread_local PipePages* active = nullptr;

// With small pages, the faults would cost more than write() does.
bool has_huge_pages() {
  std::string setting;
  std::getline(std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled"), setting);
  return !setting.empty() && setting.find("[never]") == std::string::npos;
}

std::shared_ptr<std::byte> map_huge_page() {
  std::size_t space = 2 * kHugePage;  // so that it holds an aligned one
  void* const mapping =
      mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  void* page = mapping;
  madvise(std::align(kHugePage, kHugePage, page, space), kHugePage, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(page),
          [mapping](std::byte* /*page*/) { munmap(mapping, 2 * kHugePage); }};
}

struct flock promise_lock(short type) {
  constexpr off_t kPromiseByte = 0x1C1AB;  // any that no other program locks by itself
  struct flock lock {};
  lock.l_type = type;
  lock.l_start = kPromiseByte;
  lock.l_len = 1;
  return lock;
}

// The reader that has promised to copy, or 0.
pid_t copier_of(int pipe) {
  auto lock = promise_lock(F_WRLCK);
  const bool is_promised =
      fcntl(pipe, F_GETLK, &lock) == 0 && lock.l_type == F_RDLCK && lock.l_len == 1;
  return is_promised ? std::max(lock.l_pid, 0) : 0;
}

}  // namespace

void promise_to_copy(int pipe) {
  auto lock = promise_lock(F_RDLCK);
  fcntl(pipe, F_SETLK, &lock);  // without it the writer is only slower
}

PipePages::PipePages(int pipe) : pipe_(pipe) { active = has_huge_pages() ? this : nullptr; }
PipePages::~PipePages() { active = nullptr; }

bool PipePages::Page::holds(std::string_view bytes) const {
  const auto offset = reinterpret_cast<std::uintptr_t>(bytes.data()) -
                      reinterpret_cast<std::uintptr_t>(memory.get());
  return memory && offset < kHugePage;
}

// No tensor is left in it, it has left the pipe, and the one reader since it was begun copied it.
bool PipePages::is_returned(const Page& page) const {
  int unread = 0;
  return page.memory.use_count() == 1 && ioctl(pipe_, FIONREAD, &unread) == 0 &&
         unread <= lent_ - page.lent_until && page.copier != 0 && page.copier == copier_of(pipe_);
}

void PipePages::turn_page() {
  std::swap(pages_[0], pages_[1]);
  if (!is_returned(pages_[0])) pages_[0] = {map_huge_page(), copier_of(pipe_)};
  room_ = pages_[0].memory ? kHugePage : 0;
}

std::shared_ptr<std::byte> PipePages::allocate(Index bytes) {
  if (active == nullptr || bytes < kSmallestTensor || bytes > kHugePage / 4) return nullptr;
  active->requested_ += bytes;
  if (active->requested_ < kHugePage / 4) return nullptr;  // only a long stream is worth a page
  bytes = round_up(bytes, kAlignment);
  if (active->room_ < bytes) active->turn_page();
  if (active->room_ < bytes) return nullptr;
  const auto& memory = active->pages_[0].memory;
  return {memory, memory.get() + kHugePage - std::exchange(active->room_, active->room_ - bytes)};
}

bool PipePages::hold(std::string_view bytes) const {
  return pages_[0].holds(bytes) || pages_[1].holds(bytes);
}

ssize_t PipePages::lend(std::string_view bytes) {
  const iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
  const ssize_t lent = vmsplice(pipe_, &piece, 1, 0);
  lent_ += std::max<ssize_t>(lent, 0);
  pages_[pages_[0].holds(bytes) ? 0 : 1].lent_until = lent_;
  return lent;
}

}  // namespace iclab

#include "core/fresh_pages.h"

#include <sys/mman.h>

#include <cstdint>
#include <fstream>
#include <string>

#include "core/memory.h"

namespace iclab {
namespace {

constexpr Index kHugePage = Index{2} << 20;
constexpr Index kSmallestTensor = 4096;  // each takes one of the pipe's few slots

thread_local FreshPages* active = nullptr;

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

bool is_within(const void* data, const std::shared_ptr<std::byte>& page) {
  return page &&
         reinterpret_cast<std::uintptr_t>(data) - reinterpret_cast<std::uintptr_t>(page.get()) <
             kHugePage;
}

}  // namespace

FreshPages::FreshPages() { active = has_huge_pages() ? this : nullptr; }
FreshPages::~FreshPages() { active = nullptr; }

std::shared_ptr<std::byte> FreshPages::allocate(Index bytes) {
  if (active == nullptr || bytes < kSmallestTensor || bytes > kHugePage / 4) return nullptr;
  active->requested_ += bytes;
  if (active->requested_ < kHugePage / 4) return nullptr;  // only a long stream is worth a page
  bytes = round_up(bytes, kAlignment);
  if (active->room_ < bytes) {
    active->page_before_ = active->page_;
    active->page_ = map_huge_page();
    active->room_ = active->page_ ? kHugePage : 0;
    if (!active->page_) return nullptr;
  }
  active->room_ -= bytes;
  return {active->page_, active->page_.get() + kHugePage - active->room_ - bytes};
}

bool FreshPages::hold(const void* data) {
  return active != nullptr &&
         (is_within(data, active->page_) || is_within(data, active->page_before_.lock()));
}

}  // namespace iclab

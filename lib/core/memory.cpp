#include "core/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <string>

#include "core/error.h"
#include "core/pipe_pages.h"
#include "core/text.h"

namespace iclab {
namespace {

void lower_to_file(double& limit, const std::string& path) {
  double bytes = 0;
  if (std::ifstream(path) >> bytes && bytes > 0) limit = std::min(limit, bytes);
}

// A Slurm job's limit sits on one of the ancestors of the process's own group.
void lower_to_control_groups(double& limit) {
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const auto fields = split(line, ':');
    if (fields.size() != 3 || (!fields[1].empty() && fields[1] != "memory")) continue;
    std::string folder = "/sys/fs/cgroup/" + fields[1];
    for (const auto& name : split(fields[2], '/')) {
      folder += name + "/";
      lower_to_file(limit, folder + (fields[1].empty() ? "memory.max" : "memory.limit_in_bytes"));
    }
  }
}

double find_memory_limit() {
  double limit =
      static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit cap{};
    if (getrlimit(resource, &cap) == 0 && cap.rlim_cur != RLIM_INFINITY) {
      limit = std::min(limit, static_cast<double>(cap.rlim_cur));
    }
  }
  lower_to_control_groups(limit);
  return limit;
}

}  // namespace

void* with_huge_pages(void* data, std::size_t bytes) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  void* first = data;
  if (bytes >= 8 * kHugePage && std::align(kHugePage, kHugePage, first, bytes) != nullptr)
    madvise(first, bytes - bytes % kHugePage, MADV_HUGEPAGE);  // only advice, so it may fail
  return data;
}

std::shared_ptr<std::byte> allocate_bytes(Index bytes) {
  if (auto lendable = PipePages::allocate(bytes)) return lendable;
  return {AlignedAllocator<std::byte>().allocate(bytes),
          [](std::byte* data) { AlignedAllocator<std::byte>().deallocate(data, 0); }};
}

double memory_limit() {
  static const double limit = find_memory_limit();
  return limit;
}

void require_memory(double bytes, std::string_view what, std::string_view remedy) {
  constexpr double kUsableShare = 0.85;  // the rest is for code, stacks and buffers
  const double usable = kUsableShare * memory_limit();
  if (bytes <= usable) return;
  throw UsageError("{} needs {} of memory and {} is usable; {}", what, bytes_text(bytes, usable),
                   bytes_text(usable), remedy);
}

}  // namespace iclab

#pragma once

#include <cstdio>
#include <cstdlib>

namespace iclab::emulated {

// For a rule of CUDA's that the engine must never break.
inline void require(bool is_kept, const char* rule) {
  if (is_kept) return;
  std::fprintf(stderr, "emulated GPU: %s\n", rule);
  std::abort();
}

}  // namespace iclab::emulated

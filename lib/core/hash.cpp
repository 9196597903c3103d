#include "core/hash.h"

#include <fmt/format.h>
#include <xxhash.h>
#ifdef ICLAB_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>  // the same functions, with AVX2 or AVX-512 chosen at run time
#endif

#include <new>

namespace iclab {

void Hash::Free::operator()(XXH3_state_s* state) const { XXH3_freeState(state); }

Hash::Hash() : state_(XXH3_createState()) {
  if (!state_) throw std::bad_alloc();
  XXH3_64bits_reset(state_.get());
}

Hash& Hash::add(std::span<const std::byte> bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
  return *this;
}

std::uint64_t Hash::number() const { return XXH3_64bits_digest(state_.get()); }

std::string Hash::digest() const { return fmt::format("xxh3:{:016x}", number()); }

}  // namespace iclab

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace iclab {

// A running 64-bit XXH3. The digest does not depend on how the bytes were cut into pieces.
class Hash {
 public:
  Hash();
  Hash& add(std::span<const std::byte> bytes);
  Hash& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }
  template <class T>
  Hash& add(const T* values, std::size_t count) {
    return add(std::as_bytes(std::span(values, count)));
  }
  std::uint64_t number() const;
  // "xxh3:" and 16 hex digits; the prefix stops pandas from reading a digest as a number.
  std::string digest() const;

 private:
  struct Free {
    void operator()(XXH3_state_s* state) const;
  };
  std::unique_ptr<XXH3_state_s, Free> state_;
};

}  // namespace iclab

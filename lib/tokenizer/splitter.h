#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace iclab {

// Cuts text into the pieces that a PCRE2 pattern matches.
class Splitter {
 public:
  explicit Splitter(std::u32string_view pattern);
  // Views into `text`. The pattern must match at least one character wherever a piece starts.
  std::vector<std::u32string_view> pieces(std::u32string_view text) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace iclab

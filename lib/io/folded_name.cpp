#include "io/folded_name.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "core/text.h"

namespace iclab {

std::string folded_name(std::string_view name) {
  const auto fold = [](utf8proc_int32_t c, void* /*data*/) -> utf8proc_int32_t {
    return std::u32string_view(U"\t\r\n_-\u00A0").find(c) != std::u32string_view::npos
               ? ' '
               : utf8proc_tolower(c);
  };
  utf8proc_uint8_t* units = nullptr;
  const auto size = utf8proc_map_custom(reinterpret_cast<const utf8proc_uint8_t*>(name.data()),
                                        std::ssize(name), &units, {}, fold, nullptr);
  if (size < 0) return std::string(name);
  const std::unique_ptr<void, decltype(&std::free)> owner(units, std::free);
  const auto* end =
      std::unique(units, units + size, [](auto a, auto b) { return a == ' ' && b == ' '; });
  return std::string(
      trim({reinterpret_cast<const char*>(units), static_cast<std::size_t>(end - units)}));
}

}  // namespace iclab

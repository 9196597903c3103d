#include "cli/tags.h"

#include <algorithm>
#include <array>

#include "core/error.h"
#include "core/text.h"
#include "io/csv/csv_cells.h"

namespace iclab {

Value parse_tags(const std::vector<std::string>& words) {
  constexpr std::array<std::string_view, 24> kTaken{
      "kind", "task",     "model",     "step",   "method",   "metric",     "value", "error",
      "se",   "examples", "prompts",   "prompt", "position", "prediction", "y",     "loss",
      "x",    "tokens",   "grad_norm", "claim",  "quantity", "expected",   "bound", "verdict"};
  Value tags = Value::object();
  for (const auto& word : words) {
    const auto equals = word.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError("--tag: {} is not KEY=VALUE", excerpt(word));
    }
    const std::string key = word.substr(0, equals);
    if (std::ranges::count(kTaken, key) > 0 || key == "checksum") {
      throw UsageError("--tag: rows have a field {} of their own; choose another key",
                       excerpt(key));
    }
    tags.set(key, typed_word(word.substr(equals + 1)));
  }
  return tags;
}

}  // namespace iclab

#include "io/records/lookalikes.h"

#include "core/warn_once.h"

namespace iclab {

void warn_of_lookalike_arrays(const Prompts& block) {
  const auto check = [&](const char* name, const Shape& shape, std::string_view meant) {
    const Tensor* array = block.find(name);
    if (array == nullptr || array->shape() != shape || block.find(meant) != nullptr ||
        block.is_per_position(name))
      return;
    warn_once(fmt::format("'{}' is only a latent, and changes no loss or score; was '{}' meant?",
                          name, meant));
  };
  const Shape each_position{block.count(), block.positions()};
  check("loss_mask", each_position, "weight");
  if (block.positions() != block.dim()) {  // or they may be a regression's weights and support
    check("weights", each_position, "weight");
    check("mask", each_position, "weight");
  }
  if (!block.has_tokens()) return;
  check("attention_mask", each_position, "lengths");
  if (block.find("label") != nullptr) check("length", {block.count()}, "lengths");
}

}  // namespace iclab

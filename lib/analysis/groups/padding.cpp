#include "analysis/groups/padding.h"

#include <algorithm>

namespace iclab {
namespace {

// [B, T, ..] to [B, width, ..].
template <class T>
Tensor with_width(const Tensor& tensor, Index width, T filling) {
  const Tensor from = tensor.converted(kDTypeOf<T>);
  Shape shape = from.shape();
  const Index old_row = from.size() / shape[0];
  const Index row = old_row / shape[1] * width;
  shape[1] = width;
  std::vector<T> values(shape[0] * row, filling);
  for (Index i = 0; i < shape[0]; ++i)
    std::copy_n(from.values<T>().begin() + i * old_row, std::min(row, old_row), &values[i * row]);
  return Tensor::of(shape, values);
}

}  // namespace

Prompts padded(const Prompts& block, Index width) {
  Record record = block.record();
  for (auto& [name, tensor] : record.tensors) {
    if (!block.is_per_position(name)) continue;
    const Index filling = name == "targets" ? -1 : 0;
    tensor = is_floating(tensor.dtype()) ? with_width(tensor, width, static_cast<double>(filling))
                                         : with_width(tensor, width, filling);
  }
  const Tensor* lengths = block.find("lengths");
  record.tensors["lengths"] =
      lengths != nullptr
          ? lengths->converted(DType::i64)
          : Tensor::of({block.count()}, std::vector<Index>(block.count(), block.positions()));
  return Prompts(std::move(record));
}

bool can_join_padded(const Prompts& a, const Prompts& b) {
  return a.is_like(b) || (a.has_tokens() && b.has_tokens() &&
                          padded(a.slice(0, 1), 1).is_like(padded(b.slice(0, 1), 1)));
}

Prompts join_padded(std::span<const Prompts> blocks) {
  if (std::ranges::all_of(blocks, [&](const Prompts& block) { return block.is_like(blocks[0]); }))
    return Prompts::concatenate(blocks);
  const Index width = std::ranges::max_element(blocks, {}, &Prompts::positions)->positions();
  std::vector<Prompts> wide;
  for (const Prompts& block : blocks) wide.push_back(padded(block, width));
  return Prompts::concatenate(wide);
}

}  // namespace iclab

#include "papers/dual_model/block_maps.h"

#include <numeric>

#include "core/error.h"

namespace iclab {
namespace {

// The columns from `first` on of a matrix with `cols` in all, times x, plus any bias.
BlockMaps::Vector times(std::span<const double> matrix, Index cols, Index first,
                        std::span<const double> x, std::span<const double> bias = {}) {
  BlockMaps::Vector y(matrix.size() / cols);
  for (Index i = 0; i < std::ssize(y); ++i)
    y[i] = std::inner_product(x.begin(), x.end(), &matrix[i * cols + first],
                              bias.empty() ? 0 : bias[i]);
  return y;
}

}  // namespace

BlockMaps::BlockMaps(const Model& model, Index layer)
    : block_(model.spec.blocks[layer]),
      weights_(model.weights),
      prefix_(model.spec.weights_prefix(layer)) {}

std::span<const double> BlockMaps::weight(const std::string& name) const {
  const auto found = weights_.find(prefix_ + name);
  return found != weights_.end() ? found->second.values<double>() : std::span<double>();
}

BlockMaps::Vector BlockMaps::into_stream(Index head, std::span<const double> z) const {
  if (!block_.attention().output_projection) return {z.begin(), z.end()};
  return times(weight("attn.o.weight"), block_.attention().heads * std::ssize(z),
               head * std::ssize(z), z);
}

BlockMaps::Vector BlockMaps::attention_offset(std::span<const double> x) const {
  Vector offset(x.size());
  if (block_.mixer_residual.wiring != Wiring::no_skip) std::ranges::copy(x, offset.begin());
  std::ranges::transform(weight("attn.o.bias"), offset, offset.begin(), std::plus());
  return offset;
}

BlockMaps::Vector BlockMaps::through_mlp(std::span<const double> x,
                                         std::span<const double> preactivations,
                                         bool with_bias) const {
  const auto bias = [&](const char* name) {
    return with_bias ? weight(name) : std::span<const double>();
  };
  Vector units = times(weight("mlp.up.weight"), std::ssize(x), 0, x, bias("mlp.up.bias"));
  for (std::size_t i = 0; i < units.size(); ++i) units[i] = preactivations[i] > 0 ? units[i] : 0;
  Vector y = times(weight("mlp.down.weight"), std::ssize(units), 0, units, bias("mlp.down.bias"));
  if (block_.mlp_residual.wiring == Wiring::skip)
    std::ranges::transform(x, y, y.begin(), std::plus());
  return y;
}

}  // namespace iclab

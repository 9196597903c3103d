#include "analysis/latents.h"

#include <algorithm>

#include "core/error.h"

namespace iclab {

Latent Latent::parse(const std::string& text) {
  const auto [name, settings] = parse_named_settings(text);
  Latent latent{name};
  Options::of(latent).apply(settings, "an array", "");
  return latent;
}

void Latent::declare(Options& options) {
  options.add("index", index, kSizeOrZero, "");
  options.add("lag", lag, kSizeOrZero, "");
}

Tensor latent_values(const Prompts& block, const Latent& latent) {
  const Tensor all = block.at(latent.name).converted(DType::f64);
  if (all.size() == 0 || !all.all_finite())
    throw UsageError("'{}' is empty or not finite", latent.name);
  const bool has_positions = block.is_per_position(latent.name);
  const Index positions = has_positions ? block.positions() : 1;
  const Index rows = block.count() * positions;
  if (!latent.index && latent.lag == 0)
    return all.reshaped({block.count(), positions, all.size() / rows});

  if (latent.lag >= positions) {
    throw UsageError("'{}' has a value at {} position(s), too few for a lag of {}", latent.name,
                     positions, latent.lag);
  }
  const Index axis = has_positions ? 2 : 1;
  const Index parts = latent.index && axis < all.rank() ? all.shape()[axis] : 1;
  if (latent.index >= parts)
    throw UsageError("'{}' has no index {}; valid: 0..{}", latent.name, *latent.index, parts - 1);
  const Index width = all.size() / rows / parts;
  Tensor values = Tensor::zeros(DType::f64, {block.count(), positions, width});
  for (Index row = 0; row < rows; ++row) {
    if (row % positions < latent.lag) continue;
    std::copy_n(
        &all.values<double>()[((row - latent.lag) * parts + latent.index.value_or(0)) * width],
        width, &values.values<double>()[row * width]);
  }
  return values;
}

}  // namespace iclab

#include "analysis/latents.h"

#include <algorithm>

#include "core/error.h"
#include "core/text.h"
#include "tasks/source.h"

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
  require_not_text(block, latent.name);
  const Tensor all = block.at(latent.name).converted(DType::f64);
  if (all.size() == 0 || !all.all_finite())
    throw UsageError("'{}' is empty or not finite", latent.name);
  const bool has_positions = block.is_per_position(latent.name);
  const Index positions = has_positions ? block.positions() : 1;
  const Index rows = block.count() * positions;
  if (!latent.index && latent.lag == 0)
    return all.reshaped({block.count(), positions, all.size() / rows});

  if (latent.lag >= positions) {
    throw UsageError("'{}' has a value at {} position(s), too few for a lag of {}{}", latent.name,
                     positions, latent.lag, per_position_advice(block, latent.name));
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

void require_not_text(const Prompts& block, const std::string& name) {
  const Value& field = block.record().fields.get(name);
  if (block.find(name) != nullptr || field.is_null() || field.is_number()) return;
  throw UsageError(
      "{} holds {}, but a latent is a number or an array of numbers; write a category as an "
      "integer",
      excerpt(name), excerpt(field.text()));
}

std::string per_position_advice(const Prompts& block, const std::string& name) {
  const Tensor* array = block.find(name);
  if (array == nullptr || array->rank() < 2 || array->shape()[1] != block.positions() ||
      block.positions() == 1 || block.is_per_position(name) || is_our_task(block.task()))
    return "";
  return fmt::format(R"(; if it has a value at each of the {} positions, add "per_position":["{}"])"
                     " to the prompts",
                     block.positions(), name);
}

LatentCondition LatentCondition::parse(const std::string& text, const Prompts& first) {
  const auto parts = split(text, '=');
  if (parts.size() == 2) require_not_text(first, parts[0]);
  const auto value = parts.size() == 2 ? parse_number(parts[1]) : std::nullopt;
  if (!value) throw UsageError("{} is not ARRAY=NUMBER, as in network=0", excerpt(text));
  if (latent_values(first, {parts[0]}).shape()[2] > 1) {
    throw UsageError("'{}' has several numbers at a point{}", parts[0],
                     per_position_advice(first, parts[0]));
  }
  return {parts[0], *value};
}

Prompts LatentCondition::weighted(const Prompts& block) const {
  const Tensor latent = latent_values(block, {array});
  if (latent.shape()[2] > 1) throw UsageError("'{}' has several numbers at a point", array);
  const Tensor* own = block.find("weight");
  const Tensor given = own != nullptr ? own->converted(DType::f64) : Tensor();
  const Tensor weight = Tensor::zeros(DType::f64, {block.count(), block.positions()});
  const Index points_per_value = weight.size() / latent.size();
  for (Index i = 0; i < weight.size(); ++i) {
    if (latent.values<double>()[i / points_per_value] == value)
      weight.values<double>()[i] = own != nullptr ? given.values<double>()[i] : 1;
  }
  Record record = block.record();
  record.tensors["weight"] = weight;
  return Prompts(std::move(record));
}

}  // namespace iclab

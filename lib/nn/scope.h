#pragma once

#include <string>

#include "nn/pass.h"

namespace iclab {

// What the parts of a network register as they are built.
struct Registry {
  ParameterTable parameters;
  std::vector<HookPoint> hooks, hooks_on_request;
  Index state_slots = 0;
};

// Where a part sits while the network is built. Its hooks are named after its own block, and its
// weights after the block that it is tied to.
struct Scope {
  Registry& registry;
  const EncoderSpec& encoder;
  const NormSpec& norm;
  Index block = 0;
  std::string weights{};  // such as "blocks.0.attn."
  std::string hooks{};

  Scope inside(const std::string& part) const {
    return {registry, encoder, norm, block, weights + part + ".", hooks + part + "."};
  }
  // Returns the number for Pass::parameter.
  Index add_parameter(Parameter parameter) const {
    parameter.name = weights + parameter.name;
    return registry.parameters.add(std::move(parameter));
  }
  // Returns the point for Pass::hook.
  HookPoint add_hook(HookPoint point) const {
    point.name = hooks + point.name;
    point.block = block;
    point.number = std::ssize(registry.hooks) + std::ssize(registry.hooks_on_request);
    auto& list = point.is_on_request ? registry.hooks_on_request : registry.hooks;
    return list.emplace_back(std::move(point));
  }
  HookPoint add_hook(const std::string& name, Index width) const {
    return add_hook({.name = name, .width = width});
  }
};

}  // namespace iclab

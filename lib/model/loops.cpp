#include "model/loops.h"

#include "core/error.h"
#include "model/spec_file.h"

namespace iclab {
namespace {

Spec first_loop_repeated(Spec spec, Index loops) {
  const Index layers = spec.loop_layers.value();
  spec.blocks.resize(layers);
  for (Index i = layers; i < loops * layers; ++i) {
    BlockSpec block = spec.blocks[i % layers];
    block.tied_to = block.tied_to.value_or(i % layers);
    spec.blocks.push_back(std::move(block));
  }
  return spec;
}

}  // namespace

Spec with_loops(Spec spec, Index loops) {
  if (spec.blocks.empty()) throw UsageError("the model has no layer to loop over");
  spec.loop_layers = spec.loop_layers.value_or(std::ssize(spec.blocks));
  if (loops == spec.loop_count()) return spec;
  if (static_cast<double>(loops * *spec.loop_layers) > kLayers.high) {
    throw UsageError("{} loops of {} layers are more than the limit of {} layers", loops,
                     *spec.loop_layers, kLayers.high);
  }
  if (to_value(first_loop_repeated(spec, spec.loop_count())) != to_value(spec))
    throw UsageError("an edit has made the model's loops differ, so their number cannot change");
  return first_loop_repeated(std::move(spec), loops);
}

}  // namespace iclab

#include "model/edit/task_head.h"

#include "nn/initialise.h"

namespace iclab {

void give_task_head(Model& model, Index classes, Index seed) {
  ReadoutSpec& readout = model.spec.readout;
  if (readout.kind == Readout::none) readout.pooler = readout.bias = true;
  readout.kind = Readout::linear;
  readout.negate = false;
  readout.outputs = classes > 0 ? classes : model.spec.encoder.label_dim;
  readout.loss = classes > 0 ? Loss::cross_entropy : Loss::mse;
  model.class_names.clear();
  std::erase_if(model.weights,
                [](const auto& entry) { return entry.first.starts_with("readout."); });
  add_missing_weights(model.weights, model.spec, seed, 1, dtype_of(model.precision));
}

}  // namespace iclab

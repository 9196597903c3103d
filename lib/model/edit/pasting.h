#pragma once

#include "model/model.h"

namespace iclab {

// linear: a linear read-in; copy: the same, with each label's token also given its input;
// transformer: a linear read-in and one layer.
enum class NewEmbedding { linear, copy, transformer };
inline Names names_of(NewEmbedding /*unused*/) { return {"linear", "copy", "transformer"}; }

struct PasteOptions {
  void declare(Options& options);

  std::optional<Index> cut;
  std::optional<NewEmbedding> embedding;
  std::optional<Index> dim;
  std::optional<Index> context;
  std::optional<Index> paste_layers;
  std::optional<Model> lower;  // what --paste names
};

// The layers from `cut` on and the read-out, on a fresh embedding or on the start of `lower`.
// Without `cut`, the model as it is.
Model cut_and_paste(Model upper, const PasteOptions& options, Index seed);

// The two maps may be the same.
void copy_layer_weights(const TensorMap& from, Index from_layer, TensorMap& to, Index to_layer);

}  // namespace iclab

#pragma once

#include "model/edits.h"

namespace iclab {

// The vectors of --vector: one array, or several that are named after their hooks.
class VectorFile {
 public:
  explicit VectorFile(std::string path);

  // What goes into the edit's hook, or into its head. It has one axis.
  Tensor source_for(const Edit& edit, DType dtype) const;

 private:
  std::string path_;
  TensorMap tensors_;
};

// What the mean at a hook, or at one of its heads, is called in such a file.
std::string vector_name(const Edit& edit);

}  // namespace iclab

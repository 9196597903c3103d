#pragma once

#include <optional>

#include "core/tensor.h"
#include "io/files/input_file.h"
#include "io/files/output_file.h"
#include "io/files/spool.h"

// NumPy's .npy files.
namespace iclab {

bool npy_follows(InputFile& input);
// Takes either byte order and either axis order. Object arrays are pickles, and are refused.
Tensor read_npy(InputFile& input);

// Joins tensors along axis 0 into one file, in constant memory.
class NpyWriter {
 public:
  void add(Tensor tensor);
  void finish(OutputFile& output);

 private:
  std::optional<DType> dtype_;
  Shape shape_;
  Spool data_;
};

}  // namespace iclab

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
// `record_bytes` are those of the other tensors of its record, which count towards the limits.
Tensor read_npy(InputFile& input, Index record_bytes = 0);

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

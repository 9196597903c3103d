#pragma once

#include <deque>
#include <optional>

#include "core/tensor.h"
#include "io/files/input_file.h"
#include "io/files/output_file.h"
#include "io/files/spool.h"
#include "io/records/record.h"

// NumPy's .npy files.
namespace iclab {

bool npy_follows(InputFile& input);
// Takes either byte order and either axis order. Object arrays are pickles, and are refused.
// `record_bytes` are those of the other tensors of its record, which count towards the limits.
Tensor read_npy(InputFile& input, Index record_bytes = 0);

// The same array, an entry of axis 0 at a time. Only one in Fortran's order is held whole.
class NpyRows {
 public:
  explicit NpyRows(InputFile& input);
  const Shape& shape() const { return shape_; }
  // With the axis, as [1, ..]; null after the last.
  std::optional<Tensor> next();

 private:
  InputFile& input_;
  DType dtype_;
  Shape shape_;
  bool is_big_endian_;
  std::optional<Tensor> whole_;
  Index done_ = 0;
};

// Joins the one tensor of each record along axis 0, in constant memory. The weights or activations
// of several models get a new first axis, with an entry for each.
class NpyWriter {
 public:
  void add(const Record& record);
  void finish(OutputFile& output);

 private:
  struct Series {
    Value model;  // the fields that tell it from the others
    Value task{};
    Value next_prompt{};
    Shape shape{};
    Spool data{};
  };
  Series& series_for(const Record& record);

  std::optional<DType> dtype_;
  std::deque<Series> series_;
};

}  // namespace iclab

#include "autodiff/ops.h"
#include "math/simd/kernels.h"

namespace iclab {

// The host draws them, so that every device gets the same numbers.
Var random_normals(Tape& tape, std::span<const RandomRows> parts, double sd) {
  const Index rows = parts.back().first_row + parts.back().rows;
  const Index cols = parts.back().cols;
  const auto normals = tape.array<float>(rows * cols);
  for (const RandomRows& part : parts)
    kernels<float>().random_normals(part.stream, part.rows * cols, &normals[part.first_row * cols]);
  return scaled(tape, tape.constant(rows, cols, normals), sd);
}

}  // namespace iclab

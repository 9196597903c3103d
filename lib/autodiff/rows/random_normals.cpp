#include "autodiff/ops.h"

namespace iclab {

Var random_normals(Tape& tape, std::span<const RandomRows> parts, double sd) {
  const Var y = tape.result(parts.back().first_row + parts.back().rows, parts.back().cols);
  tape.run(op::DrawNormals{.parts = tape.upload(parts), .sd = sd, .y = y->value});
  return y;
}

}  // namespace iclab

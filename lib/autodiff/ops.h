#pragma once

#include <span>

#include "autodiff/tape.h"

// The operations on rows. Each has a file of its own, with forward and backward side by side.
// Spans must live as long as the pass: take them from Tape::array.
namespace iclab {

// x [rows, in] weight' + bias + residual, with weight [out, in] as in PyTorch. The last two may be
// null.
Var linear(Tape& tape, Var x, Var weight, Var bias = nullptr, Var residual = nullptr);

// x has a block of columns for each head, which goes through that head's block of the weight into a
// block of the result. The bias may be null.
enum class HeadBlocks { rows, columns };
Var linear_by_head(Tape& tape, Var x, Var weight, Var bias, Index heads, HeadBlocks blocks);

Var add(Tape& tape, Var a, Var b);

// silu(gate) * x, entry by entry.
Var swiglu(Tape& tape, Var gate, Var x);

// factor * x[:, first .. first + count)
Var scaled_columns(Tape& tape, Var x, Index first, Index count, double factor);
inline Var scaled(Tape& tape, Var x, double factor) {
  return scaled_columns(tape, x, 0, x->cols, factor);
}

// Row i of the result is x[rows[i]]. It serves embeddings, positions and selections.
Var gather_rows(Tape& tape, Var x, std::span<const Index> rows);

// The same for rows that ascend, at no cost if they are all of x.
inline Var kept_rows(Tape& tape, Var x, std::span<const Index> rows) {
  return std::ssize(rows) == x->rows ? x : gather_rows(tape, x, rows);
}

// The rows of `upper`, and then those of `lower`.
Var concatenate_rows(Tape& tape, Var upper, Var lower);

// Under a GELU or SiLU, an x that needs a gradient has its values overwritten.
Var activate(Tape& tape, Var x, ActivationKind function);

// Each entry becomes 0 with probability `rate`, or else is divided by 1 - rate. The parts cover x.
Var dropout(Tape& tape, Var x, std::span<const RandomRows> parts, double rate);

// A constant of N(0, sd^2) draws. The parts cover it, and all have its columns.
Var random_normals(Tape& tape, std::span<const RandomRows> parts, double sd);

// gain and bias: [1, cols]
Var layer_norm(Tape& tape, Var x, Var gain, Var bias, double eps);

// gain * x / sqrt(mean(x^2) + eps), where the mean is over each group of `size` columns. The gain
// is [1, cols], or [1, size] if the groups share it.
Var rms_norm(Tape& tape, Var x, Var gain, Index size, double eps);

// RoPE, on x [rows, heads * head_size]. op::Rotate has the formula.
Var rotate(Tape& tape, Var x, Index head_size, const Rotation& rotation);

// op::Loss has the formulas. The targets and the weights [rows, 1] get no gradient.
Var loss(Tape& tape, Loss kind, Var outputs, Var targets, Var weights);

// The scalar sum of x * weights, entry by entry. The weights get no gradient.
Var weighted_sum(Tape& tape, Var x, Var weights);

// Ablating, patching and steering: in these runs of entries, x is replaced by scale * source, or
// has that added. A null source is zeros. Gradients go on through whatever is left of x.
enum class EditMode { replace, add };
struct EntryEdit {
  std::span<const EntryRun> runs;
  Var source = nullptr;  // a constant
  double scale = 1;
  EditMode mode = EditMode::replace;
};
Var edit_entries(Tape& tape, Var x, const EntryEdit& edit);

// A copy of x to go on from, and a matrix that holds the gradient at that copy once `backward` has
// run. This works even where no weight needs a gradient.
struct Watched {
  Var value;
  Var gradient;
};
Watched watch(Tape& tape, Var x);

}  // namespace iclab

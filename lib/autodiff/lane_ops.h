#pragma once

#include "autodiff/ops.h"

// Operations on one tiny matrix per prompt, with the prompts across the SIMD lanes.
namespace iclab {

// A Var of [rows * cols, kLaneCount], or the part of an ordinary Var that starts at `offset` and is
// shared by all lanes. Either is read as it is or transposed.
struct LaneMatrix {
  Var entries = nullptr;
  Index rows = 0;
  Index cols = 0;
  bool is_shared = false;
  Index offset = 0;
  bool is_transposed = false;

  LaneMatrix transposed() const { return {entries, cols, rows, is_shared, offset, !is_transposed}; }
  // `data` is the value or the gradient of `entries`.
  MatrixView<Real> view(Output data) const {
    const Index entry = is_shared ? 1 : kLaneCount;
    return is_transposed ? MatrixView<Real>{data + offset, entry, rows * entry}
                         : MatrixView<Real>{data + offset, cols * entry, entry};
  }
  MatrixView<Real> values() const { return view(entries->value); }
};

// a b + addend. One of a and b may be shared; the addend may be absent, and is neither shared nor
// transposed.
LaneMatrix lane_product(Tape& tape, const LaneMatrix& a, const LaneMatrix& b,
                        const LaneMatrix& addend = {});

// (I + u)' g (I + u) for a symmetric g. Neither is shared or transposed.
LaneMatrix lane_congruence(Tape& tape, const LaneMatrix& g, const LaneMatrix& u);

// The first `count` lanes as ordinary rows: [count * x.rows, x.cols].
Var stack_lanes(Tape& tape, const LaneMatrix& x, Index count);

}  // namespace iclab

#pragma once

#include "autodiff/ops.h"

// Operations on one tiny matrix per prompt, with the prompts across the SIMD lanes.
namespace iclab {

// A Var of [rows * cols, kLaneCount], or the part of an ordinary Var that starts at `offset` and is
// shared by all lanes. Either is read as it is or transposed.
template <class T>
struct LaneMatrix {
  Var<T> entries = nullptr;
  Index rows = 0;
  Index cols = 0;
  bool is_shared = false;
  Index offset = 0;
  bool is_transposed = false;

  LaneMatrix transposed() const { return {entries, cols, rows, is_shared, offset, !is_transposed}; }
  Strided<T> strided(T* data) const {
    const Index entry = is_shared ? 1 : kLaneCount;
    return is_transposed ? Strided<T>{data + offset, entry, rows * entry}
                         : Strided<T>{data + offset, cols * entry, entry};
  }
};

// a b + addend. One of a and b may be shared; the addend may be absent, and is neither shared nor
// transposed.
template <class T>
LaneMatrix<T> lane_product(Tape<T>& tape, const LaneMatrix<T>& a, const LaneMatrix<T>& b,
                           const LaneMatrix<T>& addend = {});

// (I + u)' g (I + u) for a symmetric g. Neither is shared or transposed.
template <class T>
LaneMatrix<T> lane_congruence(Tape<T>& tape, const LaneMatrix<T>& g, const LaneMatrix<T>& u);

// The first `count` lanes as ordinary rows: [count * x.rows, x.cols].
template <class T>
Var<T> stack_lanes(Tape<T>& tape, LaneMatrix<T> x, Index count);

}  // namespace iclab

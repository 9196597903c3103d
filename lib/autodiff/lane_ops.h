#pragma once

#include "autodiff/ops.h"

// Operations on one tiny matrix per prompt, with the prompts across the SIMD lanes.
namespace iclab {

// A Var of [rows * cols, lanes], read as it is or transposed.
template <class T>
struct LaneMatrix {
  Var<T> entries = nullptr;
  Index rows = 0;
  Index cols = 0;
  bool is_transposed = false;

  LaneMatrix transposed() const { return {entries, cols, rows, !is_transposed}; }
  Strided<T> strided(T* data) const {
    const Index lanes = entries->cols;
    return is_transposed ? Strided<T>{data, lanes, rows * lanes}
                         : Strided<T>{data, cols * lanes, lanes};
  }
};

// a b + addend, which may be absent and is not transposed.
template <class T>
LaneMatrix<T> lane_product(Tape<T>& tape, LaneMatrix<T> a, LaneMatrix<T> b,
                           LaneMatrix<T> addend = {});

// x[first_row .. first_row + rows) in every lane.
template <class T>
LaneMatrix<T> spread_over_lanes(Tape<T>& tape, Var<T> x, Index first_row, Index rows, Index lanes);

// The first `count` lanes as ordinary rows: [count * x.rows, x.cols].
template <class T>
Var<T> stack_lanes(Tape<T>& tape, LaneMatrix<T> x, Index count);

}  // namespace iclab

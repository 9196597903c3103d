#pragma once

#include "backend/cpu/rows.h"

namespace iclab::cpu {

template <class T>
void run(const Cpu<T>& cpu, const op::LaneProduct& o) {
  cpu.math.lane_gemm(product_of(cpu, o.product), o.shared);
}

template <class T>
void run(const Cpu<T>& cpu, const op::LaneSymmetrise& o) {
  const T* const x = cpu(o.x);
  T* const y = cpu(o.y);
  for (Index i = 0; i < o.side; ++i) {
    for (Index j = 0; j < o.side; ++j) {
      const Index entry = (i * o.side + j) * kLaneCount;
      cpu.math.add(kLaneCount, x + entry, x + (j * o.side + i) * kLaneCount, y + entry);
    }
  }
}

}  // namespace iclab::cpu

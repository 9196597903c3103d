#pragma once

#include "backend/cpu/rows.h"

namespace iclab::cpu {

template <class T>
void run(const Cpu<T>& cpu, const op::Swiglu& o) {
  cpu.in_parts(o.count, 1, [&](Index i, Index count) {
    cpu.math.swiglu(count, cpu(o.gate) + i, cpu(o.x) + i, cpu(o.y) + i);
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::SwigluBackward& o) {
  const op::Swiglu& f = o.forward;
  cpu.in_parts(f.count, 1, [&](Index i, Index count) {
    cpu.math.swiglu_backward(count, cpu(f.gate) + i, cpu(f.x) + i, cpu(o.grad) + i,
                             cpu(o.dgate) + i);
  });
}

// `first` is a multiple of the number of gains.
template <class T>
RmsNormArgs<T> norm_vectors(const Cpu<T>& cpu, const op::RmsNorm& o, Index first, Index count) {
  return {
      count, o.size, o.gains, cpu(o.x) + first * o.size, cpu(o.gain), cpu(o.inverse_rms) + first};
}

template <class T>
void run(const Cpu<T>& cpu, const op::RmsNorm& o) {
  cpu.in_parts(o.vectors / o.gains, o.gains * o.size, [&](Index first, Index count) {
    cpu.math.rms_norm(norm_vectors(cpu, o, first * o.gains, count * o.gains), static_cast<T>(o.eps),
                      cpu(o.y) + first * o.gains * o.size);
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::RmsNormBackward& o) {
  const op::RmsNorm& f = o.forward;
  const Index size = f.gains * f.size;
  cpu.in_summed_blocks(f.vectors / f.gains, size, std::array{cpu(o.dgain)},
                       [&](Index first, Index count, std::array<T*, 1> sums) {
                         start_from(cpu, o.addend, o.dx, first * size, count * size);
                         cpu.math.rms_norm_backward(
                             norm_vectors(cpu, f, first * f.gains, count * f.gains),
                             cpu(o.dy) + first * size, cpu(o.dx) + first * size, sums[0]);
                       });
}

template <class T>
void run(const Cpu<T>& cpu, const op::Rotate& o) {
  const Index cols = o.heads * o.head_size;
  const Rotation& rotation = o.rotation;
  if (2 * rotation.pairs < o.head_size && o.x != Input{o.y})
    run(cpu, op::Copy{o.rows * cols, o.x, o.y});
  cpu.in_parts(o.rows, cols, [&](Index first, Index rows) {
    cpu.math.rotate({.rows = rows,
                     .heads = o.heads,
                     .head_size = o.head_size,
                     .pairs = rotation.pairs,
                     .interleaved = rotation.interleaved,
                     .direction = T(o.turns_back ? -1 : 1),
                     .places = cpu(rotation.places) + first,
                     .angles = cpu(rotation.angles)},
                    cpu(o.x) + first * cols, cpu(o.y) + first * cols);
  });
}

}  // namespace iclab::cpu

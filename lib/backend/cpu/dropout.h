#pragma once

#include <vector>

#include "backend/cpu/cpu.h"

namespace iclab::cpu {

inline void draw_kept(const RandomRows& part, Index stride, double rate, std::uint8_t* kept) {
  thread_local std::vector<std::uint32_t> words;
  words.resize(part.rows * part.cols);
  kernels<float>().random_words(part.stream, std::ssize(words), words.data());
  const auto lowest_kept = static_cast<std::uint32_t>(rate * 0x1p32);
  const Index cols = part.cols;
  const std::uint32_t* word = words.data();
  for (Index r = 0; r < part.rows; ++r, kept += stride, word += cols) {
    for (Index j = 0; j < cols; ++j) kept[j] = word[j] >= lowest_kept ? 1 : 0;
    std::fill(kept + cols, kept + stride, 0);
  }
}

template <class T>
void scale_kept(Index count, const std::uint8_t* kept, double rate, const T* x, T* y) {
  const auto scale = static_cast<T>(1 / (1 - rate));
  for (Index i = 0; i < count; ++i) y[i] = x[i] * (scale * kept[i]);
}

template <class T>
void run(const Cpu<T>& cpu, const op::Dropout& o) {
  cpu.in_parts(o.parts.count, o.rows * o.cols / o.parts.count, [&](Index first, Index count) {
    for (const RandomRows& part : cpu(o.parts).subspan(first, count)) {
      const Index i = part.first_row * o.cols;
      draw_kept(part, o.cols, o.rate, cpu(o.kept) + i);
      scale_kept(part.rows * o.cols, cpu(o.kept) + i, o.rate, cpu(o.x) + i, cpu(o.y) + i);
    }
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::DropoutBackward& o) {
  const op::Dropout& f = o.forward;
  cpu.in_parts(f.rows * f.cols, 1, [&](Index i, Index count) {
    scale_kept(count, cpu(f.kept) + i, f.rate, cpu(o.grad) + i, cpu(o.grad) + i);
  });
}

}  // namespace iclab::cpu

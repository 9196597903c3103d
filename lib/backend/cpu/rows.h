#pragma once

#include <cmath>

#include "backend/cpu/cpu.h"

namespace iclab::cpu {

template <class T>
void run(const Cpu<T>& cpu, const op::Fill& o) {
  T* const y = cpu(o.y);
  cpu.in_parts(o.count, 1, [&](Index i, Index count) {
    // The compiler turns a constant 0 into memset, which is several times faster.
    o.value == 0 ? std::fill_n(y + i, count, T{0}) : std::fill_n(y + i, count, T(o.value));
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::Copy& o) {
  std::copy_n(cpu(o.x), o.count, cpu(o.y));
}

template <class T>
void run(const Cpu<T>& cpu, const op::Add& o) {
  cpu.in_parts(o.count, 1, [&](Index i, Index count) {
    cpu.math.add(count, cpu(o.a) + i, cpu(o.b) + i, cpu(o.sum) + i);
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::Scale& o) {
  const auto factor = static_cast<T>(o.factor);
  const Strided<const T> x = cpu(o.x);
  const Strided<T> y = cpu(o.y);
  const auto for_entries = [rows = o.rows, cols = o.cols, x, y](const auto& visit) {
    for (Index i = 0; i < rows; ++i) {
      for (Index j = 0; j < cols; ++j) visit(*x.from(i, j).data, *y.from(i, j).data);
    }
  };
  o.accumulates ? for_entries([=](T from, T& to) { to += factor * from; })
                : for_entries([=](T from, T& to) { to = factor * from; });
}

// The kernel has one addend, which is the bias if there is one.
template <class T>
Product<T> product_of(const Cpu<T>& cpu, const op::Product& o) {
  return {o.m,
          o.n,
          o.k,
          cpu(o.a),
          cpu(o.b),
          cpu(o.c),
          o.bias ? Strided<const T>{cpu(o.bias), 0} : cpu(o.addend)};
}

// Up to this many rows of a, a product takes as long as its weights take to read, or to transpose.
inline constexpr Index kFewRows = 12;

// Each thread takes some of the rows of the weights, which are the columns of c.
template <class T>
void multiply_few_rows(const Cpu<T>& cpu, const Product<float>& p, StoredRows weights) {
  const Index work = kStoredBlockRows * p.k * (p.m + 1);
  cpu.in_parts(ceil_div(p.n, kStoredBlockRows), work, [&](Index block, Index blocks) {
    const Index first = block * kStoredBlockRows;
    stored_kernels().gemm(p.part(0, p.m, first, std::min(blocks * kStoredBlockRows, p.n - first)),
                          weights.from(first));
  });
}

// Parts that share columns each pack the same b, so columns are split first, while they stay wide.
template <class T>
void multiply(const Cpu<T>& cpu, const Product<T>& p) {
  constexpr Index kColumnStep = 64;
  constexpr Index kNarrowest = 384;
  constexpr Index kSmallestToShare = Index{1} << 22;
  if constexpr (std::is_same_v<T, float>) {
    constexpr Index kUncached = Index{1} << 16;
    if (p.m <= kFewRows && p.n * p.k >= kUncached && p.a.col == 1 && p.b.row == 1 && p.b.col == p.k)
      return multiply_few_rows(cpu, p, {DType::f32, p.b.data, p.k});
  }
  if (cpu.helpers == nullptr || p.m * p.n * p.k < kSmallestToShare) return cpu.math.gemm(p);

  const Index threads = cpu.helpers->size();
  Index across = p.m >= 2 * p.n ? 1 : std::clamp<Index>(p.n / kNarrowest, 1, threads);
  while (threads % across != 0) --across;
  const Index rows = ceil_div(p.m, threads / across);
  const Index cols = round_up(ceil_div(p.n, across), kColumnStep);
  across = ceil_div(p.n, cols);
  cpu.helpers->run(ceil_div(p.m, rows) * across, [&](Index job, Index /*thread*/) {
    const Index i = job / across * rows;
    const Index j = job % across * cols;
    cpu.math.gemm(p.part(i, std::min(rows, p.m - i), j, std::min(cols, p.n - j)));
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::Product& o) {
  cpu.prefetch(o.b.data, o.k * o.n);
  if (o.addend.data) cpu.prefetch(o.addend.data, o.m * o.n);
  multiply(cpu, product_of(cpu, o));
  if (!o.bias || !o.addend.data) return;
  const bool is_dense = o.c.row == o.n && o.addend.row == o.n;
  for (Index i = 0; i < (is_dense ? 1 : o.m); ++i) {
    const Output row = o.c.data + i * o.c.row;
    run(cpu, op::Add{is_dense ? o.m * o.n : o.n, o.addend.data + i * o.addend.row, row, row});
  }
}

template <class T>
void run(const Cpu<T>& cpu, const op::AddColumnSums& o) {
  cpu.math.add_column_sums(o.rows, o.cols, cpu(o.x), cpu(o.sums));
}

// Calls visit(i, length) for each run of consecutive rows, which can move as one piece.
template <class Visit>
void for_consecutive(std::span<const Index> rows, const Visit& visit) {
  for (Index i = 0, end = 1; i < std::ssize(rows); i = end++) {
    while (end < std::ssize(rows) && rows[end] == rows[end - 1] + 1) ++end;
    visit(i, end - i);
  }
}

template <class T>
void run(const Cpu<T>& cpu, const op::GatherRows& o) {
  const auto rows = cpu(o.rows);
  for_consecutive(rows, [rows, x = cpu(o.x), y = cpu(o.y), cols = o.cols](Index i, Index length) {
    std::copy_n(x + rows[i] * cols, length * cols, y + i * cols);
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::ScatterRows& o) {
  const auto rows = cpu(o.rows);
  for_consecutive(rows, [&, dx = cpu(o.dx), dy = cpu(o.dy), cols = o.cols](Index i, Index length) {
    cpu.math.add(length * cols, dx + rows[i] * cols, dy + i * cols, dx + rows[i] * cols);
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::EditRuns& o) {
  const auto scale = static_cast<T>(o.scale);
  for (const EntryRun& entries : cpu(o.runs)) {
    T* const y = cpu(o.y) + entries.to;
    if (!o.accumulates) std::fill_n(y, entries.count, T{0});
    if (o.source) cpu.math.add_scaled(entries.count, scale, cpu(o.source) + entries.from, y);
  }
}

template <class T>
void run(const Cpu<T>& cpu, const op::Activate& o) {
  cpu.in_parts(o.count, 1, [&](Index i, Index count) {
    const T* const x = cpu(o.x) + i;
    T* const y = cpu(o.y) + i;
    switch (o.function) {
      case ActivationKind::relu:
        return cpu.math.relu(count, x, y);
      case ActivationKind::gelu:
        return cpu.math.gelu(count, x, y, cpu(o.slope + i));
      case ActivationKind::exact_gelu:
        return cpu.math.exact_gelu(count, x, y, cpu(o.slope + i));
      case ActivationKind::silu:
        return cpu.math.silu(count, x, y, cpu(o.slope + i));
      case ActivationKind::tanh:  // no kernel: only a pooler uses it, on one row a prompt
        std::transform(x, x + count, y, [](T value) { return std::tanh(value); });
    }
  });
}

template <class T>
void run(const Cpu<T>& cpu, const op::ActivateBackward& o) {
  cpu.in_parts(o.count, 1, [&](Index i, Index count) {
    const T* const saved = cpu(o.saved) + i;
    T* const grad = cpu(o.grad) + i;
    if (o.function == ActivationKind::relu) return cpu.math.relu_backward(count, saved, grad);
    if (o.function != ActivationKind::tanh) return cpu.math.multiply(count, saved, grad);
    for (Index j = 0; j < count; ++j) grad[j] *= 1 - saved[j] * saved[j];
  });
}

template <class T>
LayerNormArgs<T> norm_rows(const Cpu<T>& cpu, const op::LayerNorm& o, Index first, Index rows) {
  T* const mean = cpu(o.statistics) + first;
  return {rows, o.cols, cpu(o.x) + first * o.cols, cpu(o.gain), mean, mean + o.rows};
}

template <class T>
void run(const Cpu<T>& cpu, const op::LayerNorm& o) {
  cpu.in_parts(o.rows, o.cols, [&](Index first, Index rows) {
    cpu.math.layer_norm(norm_rows(cpu, o, first, rows), cpu(o.bias), static_cast<T>(o.eps),
                        cpu(o.y) + first * o.cols);
  });
}

// A norm's backward kernel adds to dx, which this starts from the addend or from zero.
template <class T>
void start_from(const Cpu<T>& cpu, Input addend, Output dx, Index first, Index count) {
  if (!addend) std::fill_n(cpu(dx) + first, count, T{0});
  if (addend && addend != Input{dx}) std::copy_n(cpu(addend) + first, count, cpu(dx) + first);
}

template <class T>
void run(const Cpu<T>& cpu, const op::LayerNormBackward& o) {
  const Index cols = o.forward.cols;
  cpu.in_summed_blocks(o.forward.rows, cols, std::array{cpu(o.dgain), cpu(o.dbias)},
                       [&](Index first, Index rows, std::array<T*, 2> sums) {
                         start_from(cpu, o.addend, o.dx, first * cols, rows * cols);
                         cpu.math.layer_norm_backward(norm_rows(cpu, o.forward, first, rows),
                                                      cpu(o.dy) + first * cols,
                                                      cpu(o.dx) + first * cols, sums[0], sums[1]);
                       });
}

}  // namespace iclab::cpu

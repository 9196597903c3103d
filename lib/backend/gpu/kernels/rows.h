#pragma once

#include "backend/gpu/simt.h"

// Kernels that move, normalise or add up the rows of a matrix.
namespace iclab::gpu {

struct GatherRows {
  op::GatherRows o;
  Index count() const { return o.rows.count * ceil_div(o.cols, 4); }
  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index four) const {
    const Index row = four / ceil_div(o.cols, 4);
    const Index j = four % ceil_div(o.cols, 4) * 4;
    store_four(gpu(o.y) + row * o.cols + j, o.cols - j,
               load_four(gpu(o.x) + gpu(o.rows)[row] * o.cols + j, o.cols - j));
  }
};

// A row of dy, in a list that is sorted by the rows of dx. The first for each of those knows where
// the last one ends; for the others `end` is 0.
struct ScatterTerm {
  std::int32_t row;
  std::int32_t end;
};

// One thread adds all the terms of an entry in order, so no atomics are needed.
struct ScatterRows {
  op::ScatterRows o;
  Buffer<const ScatterTerm> terms;
  Index count() const { return o.rows.count * o.cols; }
  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index entry) const {
    const Index first = entry / o.cols;
    const Index j = entry % o.cols;
    const ScatterTerm lead = gpu(terms)[first];
    if (lead.end == 0) return;
    T& target = gpu(o.dx)[gpu(o.rows)[lead.row] * o.cols + j];
    T sum = target;
    for (Index i = first; i < lead.end; ++i) sum += gpu(o.dy)[gpu(terms)[i].row * o.cols + j];
    target = sum;
  }
};

struct EditRuns {
  op::EditRuns o;
  Index count() const { return o.runs.count * kWarp; }
  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index thread) const {
    const EntryRun entries = gpu(o.runs)[thread / kWarp];
    for (Index i = thread % kWarp; i < entries.count; i += kWarp) {
      const T value = o.source ? static_cast<T>(o.scale) * gpu(o.source)[entries.from + i] : 0;
      set_or_add(gpu(o.y)[entries.to + i], value, o.accumulates);
    }
  }
};

struct LayerNorm {
  static constexpr bool kByWarp = true;
  op::LayerNorm o;
  Index count() const { return o.rows; }
  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index row, Index lane) const {
    const T* const x = gpu(o.x) + row * o.cols;
    const auto cols = static_cast<T>(o.cols);
    T sum = 0;
    for (Index j = 4 * lane; j < o.cols; j += Index{4} * kWarp) {
      const Four<T> a = load_four(x + j, o.cols - j);
      FOR_FOUR(i) sum += a.at[i];
    }
    const T mean = sum_of_lanes(sum) / cols;
    T squares = 0;
    for (Index j = 4 * lane; j < o.cols; j += Index{4} * kWarp) {
      const Four<T> a = load_four(x + j, o.cols - j);
      FOR_FOUR(i) if (j + i < o.cols) squares += (a.at[i] - mean) * (a.at[i] - mean);
    }
    const T inverse_sd = 1 / std::sqrt(sum_of_lanes(squares) / cols + static_cast<T>(o.eps));
    for (Index j = 4 * lane; j < o.cols; j += Index{4} * kWarp) {
      Four<T> a = load_four(x + j, o.cols - j);
      const Four<T> gain = load_four(gpu(o.gain) + j, o.cols - j);
      const Four<T> bias = load_four(gpu(o.bias) + j, o.cols - j);
      FOR_FOUR(i) a.at[i] = (a.at[i] - mean) * inverse_sd * gain.at[i] + bias.at[i];
      store_four(gpu(o.y) + row * o.cols + j, o.cols - j, a);
    }
    if (lane != 0) return;
    gpu(o.statistics)[row] = mean;
    gpu(o.statistics)[o.rows + row] = inverse_sd;
  }
};

// With u the normalised x and g = dy gain: dx = (g - mean(g) - u mean(g u)) / sd + addend.
struct LayerNormInputGradient {
  static constexpr bool kByWarp = true;
  Index rows, cols;
  Input x, gain, statistics, dy;
  Input addend;  // may be absent
  Output dx;
  Index count() const { return rows; }

  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index row, Index lane) const {
    const T mean = gpu(statistics)[row];
    const T inverse_sd = gpu(statistics)[rows + row];
    Four<T> u;
    Four<T> g;
    const auto load = [&](Index j) {
      const Four<T> gains = load_four(gpu(gain) + j, cols - j);
      u = load_four(gpu(x) + row * cols + j, cols - j);
      g = load_four(gpu(dy) + row * cols + j, cols - j);
      FOR_FOUR(i) u.at[i] = (u.at[i] - mean) * inverse_sd;
      FOR_FOUR(i) g.at[i] *= gains.at[i];
    };
    T plain = 0;
    T along = 0;
    for (Index j = 4 * lane; j < cols; j += Index{4} * kWarp) {
      load(j);
      FOR_FOUR(i) plain += g.at[i];
      FOR_FOUR(i) along += g.at[i] * u.at[i];
    }
    plain = sum_of_lanes(plain) / static_cast<T>(cols);
    along = sum_of_lanes(along) / static_cast<T>(cols);
    for (Index j = 4 * lane; j < cols; j += Index{4} * kWarp) {
      load(j);
      Four<T> sum = addend ? load_four(gpu(addend) + row * cols + j, cols - j) : Four<T>{};
      FOR_FOUR(i) sum.at[i] += inverse_sd * (g.at[i] - plain - u.at[i] * along);
      store_four(gpu(dx) + row * cols + j, cols - j, sum);
    }
  }
};

// sums [slabs, cols]: slab s has the sum of the rows s, s + slabs, .. of dy. Given a norm's input
// and statistics, each entry is first multiplied by the normalised one.
struct ColumnSums {
  Index rows, cols;
  Index slabs = 1;
  Input dy;
  Input x{}, statistics{};
  Output sums{};
  bool accumulates = false;
  Index count() const { return slabs * ceil_div(cols, 4); }

  template <class T>
  ON_GPU void run(Gpu<T> gpu, Index four) const {
    const Index slab = four / ceil_div(cols, 4);
    const Index j = four % ceil_div(cols, 4) * 4;
    T* const target = gpu(sums) + slab * cols + j;
    Four<T> sum = accumulates ? load_four<T>(target, cols - j) : Four<T>{};
    if (cols % 4 != 0 || !is_whole_four(gpu(dy), 4) || !is_whole_four(gpu(x), 4)) {
      add_rows<1>(gpu, slab, j, sum, [&](const T* first) { return load_four(first, cols - j); });
    } else {
      add_rows<8>(gpu, slab, j, sum, [](const T* first) { return four_at(first); });
    }
    store_four(target, cols - j, sum);
  }

  // The loads of `InFlight` rows come first and have no branch, so that they overlap.
  template <int InFlight, class T, class Load>
  ON_GPU void add_rows(Gpu<T> gpu, Index slab, Index j, Four<T>& sum, const Load& load) const {
    for (Index first = slab; first < rows; first += InFlight * slabs) {
      const auto row = [&](int n) { return std::min(first + n * slabs, rows - 1); };
      Four<T> terms[InFlight];
      UNROLL
      for (int n = 0; n < InFlight; ++n) terms[n] = load(gpu(dy) + row(n) * cols + j);
      if (x) {
        UNROLL
        for (int n = 0; n < InFlight; ++n) {
          const Four<T> a = load(gpu(x) + row(n) * cols + j);
          const T* const own = gpu(statistics) + row(n);
          FOR_FOUR(i) terms[n].at[i] *= (a.at[i] - own[0]) * own[rows];
        }
      }
      UNROLL
      for (int n = 0; n < InFlight; ++n)
        FOR_FOUR(i) sum.at[i] += first + n * slabs < rows ? terms[n].at[i] : 0;
    }
  }
};

}  // namespace iclab::gpu

#include "autodiff/ops.h"

namespace iclab {
namespace {

void draw_kept(const DropoutPart& part, Index stride, double rate, std::uint8_t* kept) {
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
void scale_kept(Index count, const std::uint8_t* kept, T scale, const T* x, T* y) {
  for (Index i = 0; i < count; ++i) y[i] = x[i] * (scale * kept[i]);
}

}  // namespace

template <class T>
Var<T> dropout(Tape<T>& tape, Var<T> x, std::span<const DropoutPart> parts, double rate) {
  const Var<T> y = tape.result(x->rows, x->cols, {x});
  std::uint8_t* kept = tape.arena().template array<std::uint8_t>(x->size()).data();
  const auto scale = static_cast<T>(1 / (1 - rate));
  tape.in_parts(std::ssize(parts), x->size() / std::ssize(parts), [&](Index first, Index count) {
    for (const DropoutPart& part : parts.subspan(first, count)) {
      const Index i = part.first_row * x->cols;
      draw_kept(part, x->cols, rate, kept + i);
      scale_kept(part.rows * x->cols, kept + i, scale, x->value + i, y->value + i);
    }
  });

  tape.on_backward(y, [=, &tape] {
    tape.in_parts(y->size(), 1, [&](Index i, Index count) {
      scale_kept(count, kept + i, scale, y->grad + i, y->grad + i);
    });
    tape.hand_over_grad(y, x);
  });
  return y;
}

ICLAB_FOR_BOTH_TYPES(dropout);

}  // namespace iclab

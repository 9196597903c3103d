#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "autodiff/tape.h"

// The operations on rows. Each has a file of its own, with forward and backward side by side.
// Spans must live as long as the tape's pass: take them from its arena.
namespace iclab {

// x [rows, in] weight' + bias, with weight [out, in] as in PyTorch. The bias may be null.
template <class T>
Var<T> linear(Tape<T>& tape, Var<T> x, Var<T> weight, std::type_identity_t<Var<T>> bias);

template <class T>
Var<T> add(Tape<T>& tape, Var<T> a, Var<T> b);

// factor * x[:, first .. first + count)
template <class T>
Var<T> scaled_columns(Tape<T>& tape, Var<T> x, Index first, Index count, T factor);

// Row i of the result is x[rows[i]]. It serves embeddings, positions and selections.
template <class T>
Var<T> gather_rows(Tape<T>& tape, Var<T> x, std::span<const Index> rows);

// The same for rows that ascend, at no cost if they are all of x.
template <class T>
Var<T> kept_rows(Tape<T>& tape, Var<T> x, std::span<const Index> rows) {
  return std::ssize(rows) == x->rows ? x : gather_rows(tape, x, rows);
}

template <class T>
Var<T> relu(Tape<T>& tape, Var<T> x);

// GPT-2 has the first, and BERT the second. If x needs a gradient, its values are used up.
enum class GeluForm { by_tanh, exact };
template <class T>
Var<T> gelu(Tape<T>& tape, Var<T> x, GeluForm form = GeluForm::by_tanh);

template <class T>
Var<T> hyperbolic_tangent(Tape<T>& tape, Var<T> x);

// Rows whose first `cols` entries draw from one stream. Their other entries are padding.
struct DropoutPart {
  Index first_row;
  Index rows;
  Index cols;
  RandomStreams stream;
};
// Each entry becomes 0 with probability `rate`, or else is divided by 1 - rate. The parts cover x.
template <class T>
Var<T> dropout(Tape<T>& tape, Var<T> x, std::span<const DropoutPart> parts, double rate);

template <class T>
Var<T> layer_norm(Tape<T>& tape, Var<T> x, Var<T> gain, Var<T> bias, T eps);

// The sum over rows of weight[row] * the mean over columns of (prediction - target)^2.
template <class T>
Var<T> squared_error(Tape<T>& tape, Var<T> prediction, const T* targets, const T* weights);

// The sum over rows of weight[row] * -log softmax(logits)[target[row]].
template <class T>
Var<T> cross_entropy(Tape<T>& tape, Var<T> logits, const T* targets, const T* weights);

// Compiles a function template for both number types, from the signature it was declared with.
#define ICLAB_FOR_BOTH_TYPES(function)                \
  template decltype(function<float>) function<float>; \
  template decltype(function<double>) function<double>

}  // namespace iclab

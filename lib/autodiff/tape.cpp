#include "autodiff/tape.h"

#include <algorithm>
#include <utility>

namespace iclab {

template <class T>
void Tape<T>::reset() {
  arena_.reset();
  steps_.clear();
  spent_grads_.clear();
}

template <class T>
Var<T> Tape<T>::result(Index rows, Index cols, std::initializer_list<Var<T>> inputs) {
  const bool needs_grad = std::ranges::any_of(inputs, [](Var<T> x) { return x && x->needs_grad; });
  return arena_.copy_of(
      Node<T>{rows, cols, arena_.array<T>(rows * cols).data(), nullptr, needs_grad});
}

template <class T>
Var<T> Tape<T>::leaf(Index rows, Index cols, const T* value, T* grad) {
  // Operations write only to results of their own.
  return arena_.copy_of(Node<T>{rows, cols, const_cast<T*>(value), grad, grad != nullptr});
}

template <class T>
T* Tape<T>::allocate_grad(Index size) {
  for (auto spent = spent_grads_.end(); spent != spent_grads_.begin();) {
    if (std::ssize(*--spent) != size) continue;
    T* reused = spent->data();
    spent_grads_.erase(spent);
    return reused;
  }
  return arena_.array<T>(size).data();
}

template <class T>
T* Tape<T>::grad_to_fill(Var<T> x) {
  if (x->grad == nullptr) x->grad = allocate_grad(x->size());
  return x->grad;
}

template <class T>
T* Tape<T>::grad(Var<T> x) {
  if (x->grad != nullptr) return x->grad;
  T* const fresh = grad_to_fill(x);
  in_parts(x->size(), 1, [=](Index i, Index count) { std::fill_n(fresh + i, count, T{0}); });
  return fresh;
}

template <class T>
void Tape<T>::hand_over_grad(Var<T> result, Var<T> x) {
  if (!x->needs_grad) return;
  if (x->grad == nullptr) {
    x->grad = std::exchange(result->grad, nullptr);
  } else {
    add_into(x->size(), x->grad, result->grad, x->grad);
  }
}

// Parts that share columns each pack the same b, so columns are split first, while they stay wide.
template <class T>
void Tape<T>::multiply(const Product<T>& product) const {
  constexpr Index kColumnStep = 64;
  constexpr Index kNarrowest = 384;
  constexpr Index kSmallestProduct = Index{1} << 22;
  const Index m = product.m;
  const Index n = product.n;
  if (pool_ == nullptr || m * n * product.k < kSmallestProduct) return kernels<T>().gemm(product);
  Index across = m >= 2 * n ? 1 : std::clamp<Index>(n / kNarrowest, 1, pool_->size());
  while (pool_->size() % across != 0) --across;
  const Index rows = ceil_div(m, pool_->size() / across);
  const Index cols = round_up(ceil_div(n, across), kColumnStep);
  across = ceil_div(n, cols);
  pool_->run(ceil_div(m, rows) * across, [&](Index job, Index /*thread*/) {
    const Index i = job / across * rows;
    const Index j = job % across * cols;
    kernels<T>().gemm(product.part(i, std::min(rows, m - i), j, std::min(cols, n - j)));
  });
}

template <class T>
void Tape<T>::add_into(Index size, const T* a, const T* b, T* sum) const {
  in_parts(size, 1, [=](Index i, Index count) { kernels<T>().add(count, a + i, b + i, sum + i); });
}

template <class T>
void Tape<T>::send_product(Product<T> product, Var<T> x) {
  product.addend = x->grads();
  product.c = {grad_to_fill(x), x->cols};
  multiply(product);
}

template <class T>
void Tape<T>::backward(Var<T> loss) {
  *grad(loss) = 1;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    Node<T>& result = *step->result;
    if (result.grad == nullptr) continue;
    step->run(step->closure);
    if (result.grad != nullptr) spent_grads_.emplace_back(result.grad, result.size());
    result.grad = nullptr;
  }
}

template class Tape<float>;
template class Tape<double>;

}  // namespace iclab

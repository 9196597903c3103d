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
  if (x->grad == nullptr) std::fill_n(grad_to_fill(x), x->size(), T{0});
  return x->grad;
}

template <class T>
void Tape<T>::hand_over_grad(Var<T> result, Var<T> x) {
  if (!x->needs_grad) return;
  if (x->grad == nullptr) {
    x->grad = std::exchange(result->grad, nullptr);
  } else {
    kernels<T>().add(x->size(), x->grad, result->grad, x->grad);
  }
}

template <class T>
void Tape<T>::send_product(Product<T> product, Var<T> x) {
  product.addend = x->grads();
  product.c = {grad_to_fill(x), x->cols};
  kernels<T>().gemm(product);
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

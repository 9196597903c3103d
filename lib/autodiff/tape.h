#pragma once

#include <initializer_list>
#include <vector>

#include "autodiff/arena.h"
#include "core/thread_pool.h"
#include "math/simd/kernels.h"

namespace iclab {

// A row-major matrix on the tape.
template <class T>
struct Node {
  Index rows = 0;
  Index cols = 0;
  T* value = nullptr;
  T* grad = nullptr;  // null until a gradient arrives
  bool needs_grad = false;

  Index size() const { return rows * cols; }
  Strided<T> values() const { return {value, cols}; }
  Strided<T> grads() const { return {grad, cols}; }
};

// Valid until its tape is reset. Null stands for an absent operand.
template <class T>
using Var = Node<T>*;

// Records coarse operations as they run, and runs their backward halves in reverse. An operation
// makes its result with `result`, fills it, and gives its backward half to `on_backward`.
// Nothing is recorded where no input needs a gradient, so scoring and frozen layers cost none.
template <class T>
class Tape {
 public:
  void reset();
  Arena& arena() { return arena_; }

  // From now on these threads share each large operation. They split its output and never a sum,
  // so the result is the same for any number of them.
  void share_with(ThreadPool& pool) { pool_ = &pool; }
  // Calls work(first, count) for parts that cover `items`, each of about `size` numbers.
  template <class Work>
  void in_parts(Index items, Index size, const Work& work) const {
    constexpr Index kSmallestPart = Index{1} << 16;  // takes longer than waking a thread
    const Index parts = pool_ ? std::min({pool_->size(), items, items * size / kSmallestPart}) : 1;
    if (parts <= 1) return work(0, items);
    pool_->run(parts, [&](Index part, Index /*thread*/) {
      work(items * part / parts, items * (part + 1) / parts - items * part / parts);
    });
  }
  // A product that is not a batch, and a sum, shared likewise.
  void multiply(const Product<T>& product) const;
  void add_into(Index size, const T* a, const T* b, T* sum) const;

  // Before an operation reads numbers that may have left the cache.
  void fetch(const T* numbers, Index count) const {
    arena_.fetch(numbers, count * Index{sizeof(T)});
  }
  void fetch(Var<T> x) const { fetch(x->value, x->size()); }

  // Uninitialised.
  Var<T> result(Index rows, Index cols, std::initializer_list<Var<T>> inputs = {});
  // A matrix that lives outside the tape. Gradients are added to `grad` unless it is null.
  Var<T> leaf(Index rows, Index cols, const T* value, T* grad = nullptr);

  template <class Backward>
  void on_backward(Var<T> result, const Backward& backward) {
    if (!result->needs_grad) return;
    steps_.push_back({result, arena_.copy_of(backward),
                      [](const void* erased) { (*static_cast<const Backward*>(erased))(); }});
  }

  // Sends a gradient of 1 back from a 1 x 1 result.
  void backward(Var<T> loss);

  // For backward halves. The gradient of `x` to add to, zero at first.
  T* grad(Var<T> x);
  // The same, but uninitialised at first, for a caller that fills it.
  T* grad_to_fill(Var<T> x);
  // Adds the gradient of a result, which is not used again, to that of `x`.
  void hand_over_grad(Var<T> result, Var<T> x);
  // Makes `product` add to the gradient of `x`, or fill it if this is the first to arrive.
  void send_product(Product<T> product, Var<T> x);

 private:
  struct Step {
    Var<T> result;
    const void* closure;
    void (*run)(const void*);
  };
  T* allocate_grad(Index size);

  Arena arena_;
  ThreadPool* pool_ = nullptr;
  std::vector<Step> steps_;
  std::vector<std::span<T>> spent_grads_;  // reused while they are still in the cache
};

}  // namespace iclab

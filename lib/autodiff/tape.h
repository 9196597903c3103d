#pragma once

#include <algorithm>
#include <initializer_list>
#include <vector>

#include "backend/device.h"

namespace iclab {

// A row-major matrix on the tape. The node is on the host, and its numbers are on the device.
struct Node {
  Index rows = 0;
  Index cols = 0;
  Output value{};
  Output grad{};  // absent until a gradient arrives
  bool needs_grad = false;
  bool is_leaf = false;  // then its gradient cannot move
  Index postponed = -1;  // for a parameter whose gradient is summed after the pass, its number

  Index size() const { return rows * cols; }
  MatrixView<Real> values() const { return {value, cols}; }
  MatrixView<Real> grads() const { return {grad, cols}; }
};

// Valid until its tape is rewound past it. Null stands for an absent operand.
using Var = Node*;

// One pass's term of a parameter's gradient, which is left for later: the product dy' x; or row i
// of dy for the row gathered[i]; or else dy itself. Its numbers live until the tape is reset.
struct PostponedTerm {
  Index parameter;
  MatrixView<const Real> dy;
  Index rows = 0;  // of dy and x
  MatrixView<const Real> x{};
  std::span<const Index> gathered{};
};

// Records coarse operations as they run, and runs their backward halves in reverse. An operation
// makes its result with `result`, has the backend fill it, and gives its backward half to
// `on_backward`. Nothing is recorded where no input needs a gradient, so scoring costs no record.
class Tape {
 public:
  Tape(Device& device, Precision precision, ThreadPool* helpers = nullptr)
      : device_(device),
        helpers_(helpers),
        backend_(device.open(precision, helpers)),
        reuses_grads_(!device.host_runs_ahead()) {}

  Precision precision() const { return backend_->precision(); }
  Device& device() const { return device_; }
  ThreadPool* helpers() const { return helpers_; }
  Backend& backend() { return *backend_; }
  void run(const Operation& operation) { backend_->run(operation); }

  // Rewinding to a mark frees all that was made after it, on the host and on the device.
  struct Mark {
    Arena::Mark host, device;
    std::size_t steps;
  };
  Mark mark() const { return {host_.mark(), backend_->mark(), steps_.size()}; }
  void rewind(const Mark& mark);
  void reset();

  // An uninitialised array on the host, which lives as long as the Vars made beside it.
  template <class U>
  std::span<U> array(Index count) {
    return host_.array<U>(count);
  }
  // Uninitialised numbers on the device.
  Output scratch(Index count) { return backend_->scratch(count); }

  // Here and in `constant`, the host's array must stay as it is for as long as the result is used.
  template <class U>
  DeviceSpan<std::remove_const_t<U>> upload(std::span<U> items) {
    using Item = std::remove_const_t<U>;
    return {backend_->upload<Item, Item>(items), std::ssize(items)};
  }
  // A matrix of the host's numbers, converted to the tape's precision. It gets no gradient.
  Var constant(Index rows, Index cols, std::span<const float> numbers);
  Var constant(Index rows, Index cols, std::span<const double> numbers);
  Var filled(Index rows, Index cols, double value);

  // Calls visit(the numbers of x) with a span of floats or of doubles, which is valid in that call.
  template <class Visit>
  decltype(auto) read(Var x, const Visit& visit) {
    if (precision() == Precision::f32) return visit(backend_->download<float>(x->value, x->size()));
    return visit(backend_->download<double>(x->value, x->size()));
  }
  std::vector<double> download(Var x) {
    return read(x,
                [](auto numbers) { return std::vector<double>(numbers.begin(), numbers.end()); });
  }

  // Uninitialised. It needs a gradient if any input does.
  Var result(Index rows, Index cols, std::initializer_list<Var> inputs = {});
  // A matrix that lives outside the tape. Gradients are added to `grad` unless it is absent.
  Var leaf(Index rows, Index cols, Output value, Output grad = {}) {
    return host_.copy_of(Node{rows, cols, value, grad, static_cast<bool>(grad), true});
  }

  // A parameter whose gradient comes as postponed terms, so that many tapes can share one sum.
  Var postponed_leaf(Index rows, Index cols, Output value, Index parameter);
  // After `backward`, in the order in which they arose.
  std::span<const PostponedTerm> postponed_terms(Index parameter) const;

  template <class Backward>
  void on_backward(Var result, const Backward& backward) {
    if (!result->needs_grad) return;
    steps_.push_back({result, host_.copy_of(backward),
                      [](const void* erased) { (*static_cast<const Backward*>(erased))(); }});
  }

  // Sends a gradient of 1 back from any 1 x 1 result.
  void backward(Var scalar);

  // The rest is for backward halves. The gradient of `x` to add to, which is zero at first.
  Output grad(Var x);
  // The gradient of `x` for an operation that can also overwrite, and whether it must add instead.
  struct GradientTarget {
    Output buffer;
    bool accumulates;
  };
  GradientTarget grad_target(Var x);
  // The same for an operation that adds to one buffer and writes the sum to another.
  struct GradientSum {
    Input addend;  // absent if no gradient has arrived
    Output sum;
  };
  GradientSum grad_sum(Var x);
  void add_to_grad(Var x, Input gradient);
  // Adds the gradient of a result, which is not used again, to that of `x`.
  void hand_over_grad(Var result, Var x);
  // The gradient of a result, kept for a postponed term. The result loses it, unless it `needs_it`.
  MatrixView<Real> kept_grad(Var result, bool needs_it = false);
  void postpone(const PostponedTerm& term) { postponed_.push_back(term); }

 private:
  struct Step {
    Var result;
    const void* closure;
    void (*run)(const void*);
  };
  struct SpentGradient {
    Output buffer;
    Index size;
  };
  template <class Own, class Given>
  Var constant_as(Index rows, Index cols, std::span<const Given> numbers);
  Output allocate_grad(Index size);

  Device& device_;
  ThreadPool* helpers_;
  std::unique_ptr<Backend> backend_;
  bool reuses_grads_;  // not on a GPU, where another stream may still be reading one
  Arena host_;
  std::vector<Step> steps_;
  std::vector<PostponedTerm> postponed_;
  std::vector<SpentGradient> spent_grads_;  // reused while they are still in the cache
};

}  // namespace iclab

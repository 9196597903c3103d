#include "autodiff/tape.h"

#include <utility>

namespace iclab {

void Tape::rewind(const Mark& mark) {
  host_.rewind(mark.host);
  backend_->rewind(mark.device);
  steps_.resize(mark.steps);
  spent_grads_.clear();
}

void Tape::reset() {
  rewind({});
  postponed_.clear();
  backend_->reset();
}

template <class Own, class Given>
Var Tape::constant_as(Index rows, Index cols, std::span<const Given> numbers) {
  if constexpr (std::is_same_v<Own, Given>) {
    return leaf(rows, cols, backend_->upload<Real>(numbers));
  } else {
    const std::span<Own> converted = array<Own>(std::ssize(numbers));
    std::ranges::transform(numbers, converted.begin(), [](Given x) { return static_cast<Own>(x); });
    return constant_as<Own, Own>(rows, cols, converted);
  }
}

Var Tape::constant(Index rows, Index cols, std::span<const float> numbers) {
  return precision() == Precision::f32 ? constant_as<float>(rows, cols, numbers)
                                       : constant_as<double>(rows, cols, numbers);
}

Var Tape::constant(Index rows, Index cols, std::span<const double> numbers) {
  return precision() == Precision::f32 ? constant_as<float>(rows, cols, numbers)
                                       : constant_as<double>(rows, cols, numbers);
}

Var Tape::filled(Index rows, Index cols, double value) {
  const Var x = result(rows, cols);
  run(op::Fill{x->size(), value, x->value});
  return x;
}

Var Tape::result(Index rows, Index cols, std::initializer_list<Var> inputs) {
  const bool needs_grad = std::ranges::any_of(inputs, [](Var x) { return x && x->needs_grad; });
  return host_.copy_of(Node{rows, cols, scratch(rows * cols), {}, needs_grad});
}

// Products and gathers postpone their terms themselves. Any other operation adds to a gradient of
// this pass alone, which is a term too.
Var Tape::postponed_leaf(Index rows, Index cols, Output value, Index parameter) {
  const Var x = host_.copy_of(Node{rows, cols, value, {}, true, true, parameter});
  on_backward(x, [=, this] { postpone({parameter, kept_grad(x)}); });
  return x;
}

std::span<const PostponedTerm> Tape::postponed_terms(Index parameter) const {
  return {std::ranges::lower_bound(postponed_, parameter, {}, &PostponedTerm::parameter),
          std::ranges::upper_bound(postponed_, parameter, {}, &PostponedTerm::parameter)};
}

MatrixView<Real> Tape::kept_grad(Var result, bool needs_it) {
  if (!needs_it) return {std::exchange(result->grad, {}), result->cols};
  const Output copy = scratch(result->size());
  run(op::Copy{result->size(), result->grad, copy});
  return {copy, result->cols};
}

Output Tape::allocate_grad(Index size) {
  for (auto spent = spent_grads_.end(); spent != spent_grads_.begin();) {
    if ((--spent)->size != size) continue;
    const Output reused = spent->buffer;
    spent_grads_.erase(spent);
    return reused;
  }
  return scratch(size);
}

Tape::GradientTarget Tape::grad_target(Var x) {
  if (x->grad) return {x->grad, true};
  x->grad = allocate_grad(x->size());
  return {x->grad, false};
}

Tape::GradientSum Tape::grad_sum(Var x) {
  const Input addend = x->grad;
  if (!addend || !(reuses_grads_ || x->is_leaf)) x->grad = allocate_grad(x->size());
  return {addend, x->grad};
}

Output Tape::grad(Var x) {
  if (!grad_target(x).accumulates) run(op::Fill{x->size(), 0, x->grad});
  return x->grad;
}

void Tape::add_to_grad(Var x, Input gradient) {
  const auto [dx, accumulates] = grad_target(x);
  accumulates ? run(op::Add{x->size(), dx, gradient, dx}) : run(op::Copy{x->size(), gradient, dx});
}

void Tape::hand_over_grad(Var result, Var x) {
  if (!x->needs_grad) return;
  if (x->grad) return add_to_grad(x, result->grad);
  x->grad = std::exchange(result->grad, {});
}

void Tape::backward(Var scalar) {
  run(op::Fill{1, 1, grad_target(scalar).buffer});
  for (std::size_t i = steps_.size(); i-- > 0;) {
    const Step step = steps_[i];
    Node& result = *step.result;
    if (!result.grad) continue;
    step.run(step.closure);
    const Output spent = std::exchange(result.grad, {});
    if (spent && reuses_grads_) spent_grads_.push_back({spent, result.size()});
  }
  std::ranges::stable_sort(postponed_, {}, &PostponedTerm::parameter);
}

}  // namespace iclab

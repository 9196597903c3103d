#include "training/optimizer.h"

#include <algorithm>
#include <cmath>

namespace iclab {

template <class T>
Optimizer<T>::Optimizer(const TrainOptions& options, const ParameterTable& parameters)
    : options_(options),
      parameters_(parameters),
      m_(parameters.buffer_size()),
      v_(options.optimizer == Method::sgd ? 0 : parameters.buffer_size()) {}

template <class T>
void Optimizer<T>::begin_step(Index step, double gradient_norm) {
  constexpr double kClipGuard = 1e-6;  // that of torch.nn.utils.clip_grad_norm_
  const TrainOptions& o = options_;
  const double lr = o.learning_rate(step);
  const bool is_decoupled = o.optimizer == Method::adamw;
  const auto unbiased = [&](double beta) { return 1 - std::pow(beta, static_cast<double>(step)); };
  step_ = {
      .gradient_scale = T(o.clip > 0 ? std::min(1.0, o.clip / (gradient_norm + kClipGuard)) : 1),
      .l2 = T(is_decoupled ? 0 : o.weight_decay),
      .keep = T(is_decoupled ? 1 - lr * o.weight_decay : 1),
      .one_minus_beta1 = T(1 - o.betas[0]),
      .one_minus_beta2 = T(1 - o.betas[1]),
      .step_size = T(o.optimizer == Method::sgd ? lr : lr / unbiased(o.betas[0])),
      .v_correction = T(1 / std::sqrt(unbiased(o.betas[1]))),
      .eps = T(o.eps)};
}

template <class T>
void Optimizer<T>::update(Stretch stretch, const T* gradient, T* weights) {
  const Index first = stretch.offset;
  if (options_.optimizer != Method::sgd) {
    kernels<T>().adam(stretch.size, step_, gradient + first, &m_[first], &v_[first],
                      weights + first);
    return;
  }
  const auto momentum = static_cast<T>(options_.momentum);
  const AdamStep<T> s = step_;
  for (Index i = first; i < first + stretch.size; ++i) {
    m_[i] = momentum * m_[i] + s.gradient_scale * gradient[i] + s.l2 * weights[i];
    weights[i] -= s.step_size * m_[i];
  }
}

template <class T>
TensorMap Optimizer<T>::state() const {
  TensorMap state = parameters_.to_tensors(m_, "optimizer.m.");
  if (!v_.empty()) state.merge(parameters_.to_tensors(v_, "optimizer.v."));
  return state;
}

template <class T>
void Optimizer<T>::restore(const TensorMap& state) {
  m_ = parameters_.to_buffer<T>(state, "optimizer.m.");
  if (!v_.empty()) v_ = parameters_.to_buffer<T>(state, "optimizer.v.");
}

template class Optimizer<float>;
template class Optimizer<double>;

}  // namespace iclab

#pragma once

#include "math/simd/kernels.h"
#include "nn/parameters.h"
#include "training/options.h"

namespace iclab {

// SGD, Adam and AdamW as PyTorch defines them, on the flat parameter buffer.
template <class T>
class Optimizer {
 public:
  Optimizer(const TrainOptions& options, const ParameterTable& parameters);

  // Prepares step 1, 2, .., whose gradient has this norm before clipping.
  void begin_step(Index step, double gradient_norm);
  // Stretches may be updated in parallel.
  void update(Stretch stretch, const T* gradient, T* weights);

  TensorMap state() const;
  void restore(const TensorMap& state);

 private:
  const TrainOptions& options_;
  const ParameterTable& parameters_;
  AlignedVector<T> m_;  // Adam's first moment, or SGD's momentum
  AlignedVector<T> v_;  // Adam's second moment
  AdamStep<T> step_{};
};

}  // namespace iclab

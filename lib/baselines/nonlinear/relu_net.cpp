#include <algorithm>
#include <cmath>

#include "baselines/baselines.h"
#include "core/memory.h"
#include "math/random.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// a . relu(x W + b) + c. Its weights are W [dim, hidden], b, a and c, end to end.
class TwoLayerNet {
 public:
  // As torch.nn.Linear starts: uniform within 1 / sqrt(fan-in). Every fit has the same start.
  TwoLayerNet(Index dim, Index hidden) : dim_(dim), hidden_(hidden), weights_(c() + 1) {
    Random random(random_streams(0, Purpose::weights, 0));
    for (Index i = 0; i <= c(); ++i)
      weights_[i] = (2 * random.uniform() - 1) / std::sqrt(i < a() ? dim : hidden);
  }

  std::vector<double>& weights() { return weights_; }

  void forward(const double* x, std::span<double> y) {
    const Index count = std::ssize(y);
    units_.resize(count * hidden_);
    math_.gemm({count,
                hidden_,
                dim_,
                {x, dim_},
                {weights_.data(), hidden_},
                {units_.data(), hidden_},
                {&weights_[b()], 0}});
    math_.relu(count * hidden_, units_.data(), units_.data());
    for (Index t = 0; t < count; ++t)
      y[t] = weights_[c()] + math_.dot(hidden_, &units_[t * hidden_], &weights_[a()]);
  }

  // After `forward` on the same x.
  void backward(const double* x, std::span<const double> dy, std::vector<double>& gradient) {
    const Index count = std::ssize(dy);
    gradient.assign(weights_.size(), 0);
    d_units_.assign(units_.size(), 0);
    for (Index t = 0; t < count; ++t) {
      gradient[c()] += dy[t];
      math_.add_scaled(hidden_, dy[t], &units_[t * hidden_], &gradient[a()]);
      math_.add_scaled(hidden_, dy[t], &weights_[a()], &d_units_[t * hidden_]);
    }
    math_.relu_backward(count * hidden_, units_.data(), d_units_.data());
    math_.add_column_sums(count, hidden_, d_units_.data(), &gradient[b()]);
    math_.gemm({dim_,
                hidden_,
                count,
                Strided<const double>{x, dim_}.transposed(),
                {d_units_.data(), hidden_},
                {gradient.data(), hidden_}});
  }

 private:
  Index b() const { return dim_ * hidden_; }
  Index a() const { return b() + hidden_; }
  Index c() const { return a() + hidden_; }

  const Kernels<double>& math_ = kernels<double>();
  Index dim_;
  Index hidden_;
  std::vector<double> weights_;
  std::vector<double> units_;  // [count, hidden]
  std::vector<double> d_units_;
};

// Fitted by Adam, with PyTorch's constants, on the mean squared error of all examples at once.
class ReluNet : public Estimator {
  void declare(Options& options) override {
    options.add("hidden", hidden_, kSize, "units of the network");
    options.add("steps", steps_, kSizeOrZero, "of Adam");
    options.add("rate", rate_, kPositive, "its learning rate");
  }

  void predict(const Examples& examples, const double* inputs,
               std::span<double> predictions) const override {
    constexpr double kBeta1 = 0.9;
    constexpr double kBeta2 = 0.999;
    const Index rows = 4 * examples.dim + 2 * std::max(examples.count, std::ssize(predictions));
    require_memory(sizeof(double) * static_cast<double>(rows * hidden_), "relu-net",
                   "use fewer hidden units");
    TwoLayerNet net(examples.dim, hidden_);
    const Index size = std::ssize(net.weights());
    std::vector<double> m(size);
    std::vector<double> v(size);
    std::vector<double> gradient;
    std::vector<double> misses(examples.count);
    for (Index step = 1; step <= steps_; ++step) {
      net.forward(examples.x, misses);
      for (Index t = 0; t < examples.count; ++t) misses[t] -= examples.y[t];
      net.backward(examples.x, misses, gradient);
      const AdamStep<double> adam{.gradient_scale = 2 / static_cast<double>(examples.count),
                                  .l2 = 0,
                                  .keep = 1,
                                  .one_minus_beta1 = 1 - kBeta1,
                                  .one_minus_beta2 = 1 - kBeta2,
                                  .step_size = rate_ / (1 - std::pow(kBeta1, step)),
                                  .v_correction = 1 / std::sqrt(1 - std::pow(kBeta2, step)),
                                  .eps = 1e-8};
      kernels<double>().adam(size, adam, gradient.data(), m.data(), v.data(), net.weights().data());
    }
    net.forward(inputs, predictions);
  }

  Index hidden_ = 100;
  Index steps_ = 100;
  double rate_ = 5e-3;
};

}  // namespace

std::unique_ptr<Estimator> make_relu_net() { return std::make_unique<ReluNet>(); }

}  // namespace iclab

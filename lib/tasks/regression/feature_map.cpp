#include "tasks/regression/feature_map.h"

#include <algorithm>
#include <cmath>

#include "core/memory.h"
#include "math/random.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// [rows, cols], with orthonormal rows or columns, whichever are fewer. Gram-Schmidt gives the Q of
// a Gaussian matrix whose R has a positive diagonal, which is uniform.
std::vector<double> random_orthogonal(Index rows, Index cols, const RandomStreams& stream) {
  const Kernels<double>& k = kernels<double>();
  const Index length = std::max(rows, cols);
  std::vector<float> normals(rows * cols);
  kernels<float>().random_normals(stream, rows * cols, normals.data());
  std::vector<double> vectors(normals.begin(), normals.end());
  for (Index i = 0; i < std::min(rows, cols); ++i) {
    double* v = &vectors[i * length];
    for (Index j = 0; j < 2 * i; ++j) {  // twice, against rounding
      const double* earlier = &vectors[j % i * length];
      k.add_scaled(length, -k.dot(length, v, earlier), earlier, v);
    }
    k.scale(length, 1 / std::sqrt(k.dot(length, v, v)), v);
  }
  if (rows <= cols) return vectors;
  std::vector<double> matrix(vectors.size());
  for (Index i = 0; i < rows * cols; ++i) matrix[i] = vectors[i % cols * rows + i / cols];
  return matrix;
}

}  // namespace

std::vector<double> FeatureMap::apply(std::span<const double> x) const {
  const Index rows = std::ssize(x) / inputs;
  std::vector<double> f(x.begin(), x.end());
  for (const auto& layer : layers) {
    const Index in = std::ssize(layer) / features;
    std::vector<double> next(rows * features);
    kernels<double>().gemm(
        {rows, features, in, {f.data(), in}, {layer.data(), 1, in}, {next.data(), features}});
    const double slope = activation == Nonlinearity::abs ? -1 : leak;
    for (double& z : next)
      z = activation == Nonlinearity::tanh ? std::tanh(z) : std::max(z, slope * z);
    f = std::move(next);
  }
  for (Index r = 0; normalises && r < rows; ++r) {
    double* row = &f[r * features];
    const double length = std::sqrt(kernels<double>().dot(features, row, row));
    if (length > 0) kernels<double>().scale(features, 1 / length, row);
  }
  return f;
}

std::vector<double> FeatureMap::along(const double* x, Index length, Index dim) const {
  std::vector<double> windows(length * inputs);
  for (Index t = 0; t < length; ++t) {
    const Index known = std::min(inputs, (t + 1) * dim);
    std::copy_n(x + (t + 1) * dim - known, known, windows.begin() + (t + 1) * inputs - known);
  }
  return apply(windows);
}

void RepresentationOptions::declare(Options& options) {
  options.add("dim", dim, kSize, "numbers in an input");
  if (window) options.add("window", window, {1, 1024}, "the latest states that the network sees");
  options.add("features", features, kSize, "numbers in the representation");
  options.add("depth", depth, {1, 1024},
              "layers of the fixed network, each with orthogonal weights");
  options.add("examples", examples, kSizeOrZero, "labelled points before the last");
  options.add("noise", noise, {0, 1e12}, "standard deviation of the label noise");
  options.add("scale", scale, {1e-12, 1e12}, "standard deviation of each prompt's weights");
  options.add("mixture", mixture, {1, 1024}, "networks, of which each prompt uses one");
  options.add("normalise", normalise, "scale the features to unit length");
  options.add("activation", activation, "of the network");
  options.add("leak", leak, {0, 1}, "the slope of leaky-relu below 0");
}

std::vector<FeatureMap> RepresentationOptions::networks(Index world_seed) const {
  const double widest =
      static_cast<double>(features) * static_cast<double>(std::max(features, inputs()));
  require_memory(sizeof(double) * widest * static_cast<double>(mixture * depth + 3),
                 "the fixed networks", "use smaller sizes");
  std::vector<FeatureMap> maps(mixture,
                               {inputs(), features, {}, leak, activation, normalise == Switch::on});
  for (Index m = 0; m < mixture; ++m) {
    for (Index l = 0; l < depth; ++l) {
      maps[m].layers.push_back(
          random_orthogonal(features, l == 0 ? inputs() : features,
                            random_streams(world_seed, Purpose::network, m << 32 | l)));
    }
  }
  return maps;
}

}  // namespace iclab

#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/options.h"

// The fixed representation of Guo et al. (arXiv 2310.10616), and what their two tasks share.
namespace iclab {

enum class Nonlinearity { leaky_relu, tanh, abs };
inline std::vector<std::string> names_of(Nonlinearity /*unused*/) {
  return {"leaky-relu", "tanh", "abs"};
}

enum class Switch { off, on };
inline std::vector<std::string> names_of(Switch /*unused*/) { return {"off", "on"}; }

// f(x) = s(B_L .. s(B_1 x)), perhaps scaled to unit length.
struct FeatureMap {
  Index inputs = 0;
  Index features = 0;
  std::vector<std::vector<double>> layers{};  // B_1 [features, inputs], and square ones
  double leak = 0;
  Nonlinearity activation = Nonlinearity::leaky_relu;
  bool normalises = false;

  // [rows, inputs] to [rows, features]
  std::vector<double> apply(std::span<const double> x) const;
  // The features at each of a sequence's points [length, dim]. Where `inputs` is several points
  // wide, it takes that many up to the present one, with zeros before the start.
  std::vector<double> along(const double* x, Index length, Index dim) const;
};

struct RepresentationOptions {
  void declare(Options& options);
  Index inputs() const { return dim * window.value_or(1); }
  Index outputs() const { return window ? dim : 1; }
  // The Bayes rule's penalty on the summed loss.
  double penalty() const { return noise * noise / (scale * scale); }
  // One for each member of the mixture.
  std::vector<FeatureMap> networks(Index world_seed) const;

  std::optional<Index> window{};  // only in a dynamical system
  Index dim = 20;
  Index features = 20;
  Index depth = 2;
  Index examples = 40;
  double noise = 0.1;
  double scale = 1;
  Index mixture = 1;
  Switch normalise = Switch::on;
  Nonlinearity activation = Nonlinearity::leaky_relu;
  double leak = 0.01;
};

inline constexpr Index kDefaultWindow = 3;

}  // namespace iclab

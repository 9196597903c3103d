#include "papers/counting/schemes.h"

#include <fmt/format.h>

#include <cmath>

namespace iclab {
namespace {

class SizedScheme : public CountingScheme {
 public:
  explicit SizedScheme(const CountingSizes& given)
      : sizes(given), L(static_cast<double>(given.length)) {}

  std::vector<VectorKind> kinds() const override {
    return {VectorKind::orthonormal, VectorKind::simplices, VectorKind::hadamard,
            VectorKind::search};
  }
  double default_kappa(const Overlaps& /*overlaps*/) const override { return 1; }

 protected:
  // The vectors as embeddings, a BOS of zeros, and hidden units of zeros.
  CountingParts plain_parts(const TokenVectors& v) const {
    const auto zeros = [&](Index rows) {
      return TokenVectors{rows, sizes.width, std::vector<double>(rows * sizes.width)};
    };
    CountingParts parts{zeros(v.count + 1), zeros(units())};
    for (Index t = 0; t < v.count; ++t) {
      for (Index j = 0; j < v.dim; ++j) parts.embeddings.at(t, j) = v.at(t, j);
    }
    return parts;
  }

  // One hidden unit for each token. The residual lifts only the position's own above zero.
  CountingParts inventory_parts(const TokenVectors& v) const {
    CountingParts parts = plain_parts(v);
    std::copy_n(parts.embeddings.entries.begin(), parts.units.entries.size(),
                parts.units.entries.begin());
    return parts;
  }

  // Why k + (L - k) g fails to tell the counts apart, or "" if it does. The closest are 1 and 2.
  std::string sum_failure(const Overlaps& g) const {
    const double spread = (L - 1) * g.most - (L - 2) * g.least;
    if (L < 2 || spread < 1 - kSlack) return "";
    return fmt::format(
        "(L - 1) gmax - (L - 2) gmin < 1, but overlaps in {:.4f}..{:.4f} give {:.3f}", g.least,
        g.most, spread);
  }

  // A condition that holds by less than this is only rounding.
  static constexpr double kSlack = 1e-9;

  CountingSizes sizes;
  double L;
};

// Attention compares the tokens, and writes the count along c, the sum of the orthonormal u_t.
class SharedDirection : public SizedScheme {
 public:
  using SizedScheme::SizedScheme;

  std::string name() const override { return "shared-direction"; }
  std::vector<VectorKind> kinds() const override { return {VectorKind::orthonormal}; }
  std::string failure(const Overlaps& /*overlaps*/, double /*kappa*/) const override { return ""; }

  CountingParts parts(const TokenVectors& v, double kappa) const override {
    const auto tokens = static_cast<double>(v.count);
    const bool is_dot = sizes.mixing == Mixing::dot;
    CountingParts parts = plain_parts(v);
    for (Index j = 0; j < v.count; ++j) {
      parts.units.at(0, j) = is_dot ? 1 / (tokens + 1) : 1;
      parts.embeddings.at(v.count, j) = 1;
      for (Index t = 0; is_dot && t < v.count; ++t) parts.embeddings.at(t, j) += 1;
    }
    parts.bias = sizes.softmax ? -2 : -1 - kappa * (is_dot ? L * (tokens + 2) : tokens);
    return parts;
  }

  double y(double k, double /*g*/, double kappa) const override {
    if (!sizes.softmax) return kappa * k;
    const double attention_to_bos = 1 / (k + 1 + (L - k) * std::exp(-kappa));
    return static_cast<double>(sizes.alphabet - 1) * attention_to_bos;
  }
};

// The same with nearly orthogonal vectors, and a coordinate of its own for the shared direction.
class SharedCoordinate : public SizedScheme {
 public:
  using SizedScheme::SizedScheme;

  std::string name() const override { return "shared-coordinate"; }
  Index extra_width() const override { return 1; }
  std::string failure(const Overlaps& g, double /*kappa*/) const override { return sum_failure(g); }
  double coherence_needed() const override { return 1 / std::max(2 * L - 3, 1.0); }

  CountingParts parts(const TokenVectors& v, double kappa) const override {
    constexpr double kAlpha = 0.1;
    CountingParts parts = plain_parts(v);
    for (Index t = 0; t < v.count; ++t) parts.embeddings.at(t, v.dim) = kAlpha;
    parts.units.at(0, v.dim) = 1 / kAlpha;
    parts.bias = -1 - kappa * L * kAlpha * kAlpha;
    return parts;
  }

  double y(double k, double g, double kappa) const override { return kappa * (k + (L - k) * g); }
};

// The mixer averages the tokens, and a hidden unit for each token reads its share.
class Inventory : public SizedScheme {
 public:
  using SizedScheme::SizedScheme;

  std::string name() const override { return "inventory"; }
  Index units() const override { return sizes.alphabet; }
  double coherence_needed() const override { return 1 / std::max(2 * L - 3, L + 1); }

  // With overlaps, dot+sftm attends uniformly, and so is lin+sftm.
  double default_kappa(const Overlaps& g) const override {
    if (!sizes.softmax) return 1 / L;
    return sizes.mixing != Mixing::lin && g.coherence() == 0 ? 1 : 0;
  }

  // Another token's unit is highest where that token fills all the other positions.
  std::string failure(const Overlaps& g, double kappa) const override {
    const double share = sizes.softmax ? 1 / L : kappa;
    const double limit = (1 - share * (L - 1)) / (1 + share);
    if (!sum_failure(g).empty() || g.most <= limit + kSlack) return sum_failure(g);
    return fmt::format(
        "gmax <= {:.4f} so that other tokens' units stay off (1 / (L + 1) at the usual kappa), but "
        "it is {:.4f}",
        limit, g.most);
  }

  CountingParts parts(const TokenVectors& v, double /*kappa*/) const override {
    return inventory_parts(v);
  }

  double y(double k, double g, double kappa) const override {
    if (!sizes.softmax) return kappa * (k + (L - k) * g);
    const double others = (L - k) * (sizes.mixing == Mixing::lin ? 1 : std::exp(kappa * (g - 1)));
    return (k + others * g) / (k + others);
  }
};

// Dot products weight that average, so another token adds only its squared overlap.
class WeightedInventory : public SizedScheme {
 public:
  using SizedScheme::SizedScheme;

  std::string name() const override { return "weighted-inventory"; }
  Index units() const override { return sizes.alphabet; }
  double default_kappa(const Overlaps& /*overlaps*/) const override { return 1 / L; }
  double coherence_needed() const override { return 1 / std::sqrt(std::max(L - 1, 4.0)); }

  std::string failure(const Overlaps& g, double kappa) const override {
    const double mu = g.coherence();
    const double limit = 1 / (1 + kappa * L);  // so that other tokens' units stay off
    if ((L - 1) * mu * mu < 1 - kSlack && mu <= limit + kSlack) return "";
    return fmt::format("a coherence mu with mu^2 < 1 / (L - 1) and mu <= {:.3g}, but it is {:.4f}",
                       limit, mu);
  }

  CountingParts parts(const TokenVectors& v, double /*kappa*/) const override {
    return inventory_parts(v);
  }

  double y(double k, double g, double kappa) const override {
    return kappa * (k + (L - k) * g * g);
  }
};

// A sharp softmax sees only BOS and the equal tokens; y is the attention paid to BOS.
// e_t = (v_t, alpha, 0) and BOS = (0, 1 / alpha, 1).
class SharpSoftmax : public SizedScheme {
 public:
  using SizedScheme::SizedScheme;

  std::string name() const override { return std::string(kSharpScheme); }
  Index extra_width() const override { return 2; }
  std::vector<VectorKind> kinds() const override {
    return {VectorKind::binary, VectorKind::circle};
  }
  double default_kappa(const Overlaps& g) const override {
    return std::max(1.0, 2 * needed_sharpness(sizes.length, g.most));
  }

  std::string failure(const Overlaps& g, double kappa) const override {
    const double needed = needed_sharpness(sizes.length, g.most);
    if (kappa > needed) return "";
    return fmt::format("kappa > ln(L - 1) / (1 - gmax) = {:.1f}, but it is {}", needed, kappa);
  }

  CountingParts parts(const TokenVectors& v, double kappa) const override {
    CountingParts parts = plain_parts(v);
    for (Index t = 0; t < v.count; ++t) parts.embeddings.at(t, v.dim) = alpha(kappa);
    parts.embeddings.at(v.count, v.dim) = 1 / alpha(kappa);
    parts.embeddings.at(v.count, v.dim + 1) = parts.units.at(0, v.dim + 1) = 1;
    parts.bias = 0;
    return parts;
  }

  double y(double k, double g, double kappa) const override {
    const double others = (L - k) * std::exp(kappa * (g - 1));
    return 1 / (1 + std::exp(kappa * std::pow(alpha(kappa), 2)) * (k + others));
  }

 private:
  // Small enough that kappa alpha^2 leaves BOS its share.
  static double alpha(double kappa) { return std::min(1e-3, 0.1 / std::sqrt(kappa)); }
};

}  // namespace

std::unique_ptr<CountingScheme> choose_scheme(const CountingSizes& sizes, bool is_orthonormal) {
  const bool compares =
      sizes.mixing == Mixing::bos || (sizes.mixing == Mixing::dot && !sizes.softmax);
  if (!compares) return std::make_unique<Inventory>(sizes);
  // With one token, BOS = c is that token, and the softmax could not tell them apart.
  if (is_orthonormal && (sizes.alphabet > 1 || !sizes.softmax))
    return std::make_unique<SharedDirection>(sizes);
  if (sizes.softmax) return std::make_unique<SharpSoftmax>(sizes);
  if (sizes.mlp_width >= sizes.alphabet) return std::make_unique<WeightedInventory>(sizes);
  return std::make_unique<SharedCoordinate>(sizes);
}

double needed_sharpness(Index length, double most_overlap) {
  return std::log(static_cast<double>(std::max<Index>(length - 1, 1))) / (1 - most_overlap);
}

}  // namespace iclab

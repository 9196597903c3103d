#pragma once

#include <memory>

#include "model/presets/preset.h"
#include "papers/counting/token_vectors.h"

// The ways in which one block can count (after Behrens, Biggio and Zdeborova, arXiv 2407.11542).
// Each makes y, the sum of the hidden units, a function of the count k and of the overlaps between
// the position's own token and the L - k others.
namespace iclab {

struct CountingSizes {
  Index alphabet = 32;  // T
  Index length = 10;    // L
  Mixing mixing = Mixing::dot;
  bool softmax = false;
  Index width = 0;      // d
  Index mlp_width = 0;  // p
};

// The weights before the read-out. Scores are kappa <e_t, e_s>, or for lin all equal to kappa.
struct CountingParts {
  TokenVectors embeddings;  // [T + 1, d]; the last is BOS
  TokenVectors units;       // [at most p, d]
  double bias = -1;         // of each of those units
};

class CountingScheme {
 public:
  virtual ~CountingScheme() = default;

  virtual std::string name() const = 0;
  // The coordinates that are needed besides those of the token vectors.
  virtual Index extra_width() const { return 0; }
  virtual Index units() const { return 1; }
  // The kinds of vectors to try, in order.
  virtual std::vector<VectorKind> kinds() const = 0;
  virtual double default_kappa(const Overlaps& overlaps) const = 0;
  // The condition that these overlaps fail, with its numbers; empty if there is none.
  virtual std::string failure(const Overlaps& overlaps, double kappa) const = 0;
  // The coherence below which vectors with overlaps of both signs suffice; 1 if any does.
  virtual double coherence_needed() const { return 1; }

  virtual CountingParts parts(const TokenVectors& v, double kappa) const = 0;
  // If all the other tokens have the overlap g.
  virtual double y(double k, double g, double kappa) const = 0;
};

// The scheme for these sizes. Where none has enough hidden units, it is the one that would work.
std::unique_ptr<CountingScheme> choose_scheme(const CountingSizes& sizes, bool is_orthonormal);

inline constexpr std::string_view kSharpScheme = "sharp-softmax";

// The kappa above which, under the softmax, L - 1 other tokens weigh less than one equal token.
double needed_sharpness(Index length, double most_overlap);

}  // namespace iclab

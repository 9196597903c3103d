#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/model.h"
#include "model/selectors.h"

// A model's weights as plain matrices, whatever form its specification gives them.
namespace iclab {

// In float64; empty if the model has no such weight.
std::vector<double> weight_values(const Model& model, const std::string& name);

Index last_width(const Spec& spec);
// Output k is readout_row(k) . the normed stream + readout_bias(k).
std::vector<double> readout_row(const Model& model, Index output);
double readout_bias(const Model& model, Index output);
// What a token, or one coordinate of a vector token, adds to the stream.
std::vector<double> embedding_row(const Model& model, Index input);

// Turns a direction that reads a norm's output into one that reads its input, but for the divisor:
// it takes the gain and, under LayerNorm, loses its mean. An empty gain is no norm.
void fold_norm(std::span<double> direction, std::span<const double> gain, NormKind kind);

// The matrix left' right of a head, with both factors [size, width].
struct LowRank {
  Index size;
  Index width;
  std::vector<double> left, right;
};

// With rows for vectors, QK = W_Q W_K' and OV = W_V W_O.
enum class HeadCircuit { ov, qk };
inline Names names_of(HeadCircuit /*unused*/) { return {"ov", "qk"}; }

// For each head of the layer. There is none without heads, and no QK where scores are learned.
std::vector<LowRank> head_circuits(const Model& model, const Network& network, Index layer,
                                   HeadCircuit circuit, bool folds_norms);

}  // namespace iclab

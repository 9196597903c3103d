#pragma once

#include "model/model.h"
#include "papers/markov/factors.h"

// Between models of `train --arch lsa` and the factors b and A of their heads.
namespace iclab::markov {

// Refuses a model that is not plain linear self-attention in P, Q form, with one label.
void require_plain_lsa(const Model& model);

// The last row of P and the first d columns of Q, for each head of a layer.
std::vector<Factors> heads_of(const Model& model, Index layer);
// Whether all other entries of P and Q are 0, in every layer.
bool has_only_factors(const Model& model);

// The X for which a model of one layer predicts X . (x_q kron g). Refuses any other model.
Vector coefficients_of(const Model& model);

// One dense layer with these heads, and zeros elsewhere.
Model one_layer_model(std::span<const Factors> heads);

}  // namespace iclab::markov

#include "papers/markov/lsa_weights.h"

#include "core/error.h"
#include "model/presets/preset.h"
#include "nn/fused/accepted.h"

namespace iclab::markov {
namespace {

// [heads, d + 1, d + 1]
Tensor matrices_of(const Model& model, Index layer, std::string_view name) {
  return model.weights.at(fmt::format("{}attn.{}", model.spec.weights_prefix(layer), name))
      .converted(DType::f64);
}

}  // namespace

void require_plain_lsa(const Model& model) {
  const Spec& spec = model.spec;
  if (!spec.blocks.empty() && lsa_lanes_accept(spec) && spec.encoder.label_dim == 1 &&
      spec.readout.loss == Loss::mse) {
    return;
  }
  throw UsageError(
      "{}: the theory covers only --arch lsa with its own attention, mask and norm, and one label; "
      "measure this model with eval-risk",
      model.origin);
}

std::vector<Factors> heads_of(const Model& model, Index layer) {
  const Index dim = model.spec.encoder.dim;
  const Index width = dim + 1;
  const Tensor p = matrices_of(model, layer, "P");
  const Tensor q = matrices_of(model, layer, "Q");
  std::vector<Factors> heads;
  for (Index first = 0; first < p.size(); first += width * width) {
    const auto last_row = p.values<double>().subspan(first + dim * width, width);
    Factors& head = heads.emplace_back(Factors{{last_row.begin(), last_row.end()}, {}});
    for (Index j = 0; j < dim; ++j) {
      for (Index k = 0; k < width; ++k) head.a.push_back(q.values<double>()[first + k * width + j]);
    }
  }
  return heads;
}

bool has_only_factors(const Model& model) {
  const Index dim = model.spec.encoder.dim;
  for (Index layer = 0; layer < std::ssize(model.spec.blocks); ++layer) {
    const Tensor p = matrices_of(model, layer, "P");
    const Tensor q = matrices_of(model, layer, "Q");
    for (Index i = 0; i < p.size(); ++i) {
      if (i / (dim + 1) % (dim + 1) < dim && p.values<double>()[i] != 0) return false;
      if (i % (dim + 1) == dim && q.values<double>()[i] != 0) return false;
    }
  }
  return true;
}

Vector coefficients_of(const Model& model) {
  require_plain_lsa(model);
  if (model.spec.blocks.size() != 1) {
    throw UsageError("{}: has {} layers, and this theory covers one; measure it with eval-risk",
                     model.origin, model.spec.blocks.size());
  }
  Vector x = phi(heads_of(model, 0));
  for (double& value : x) value *= model.spec.readout.negate ? -1 : 1;
  return x;
}

Model one_layer_model(std::span<const Factors> heads) {
  const Index dim = heads.front().dim();
  const Index width = dim + 1;
  ArchOptions arch(preset_named("lsa"));
  arch.layer.heads = std::ssize(heads);
  Model model;
  model.spec = expand_preset(arch, {.dim = dim});
  const Shape shape{std::ssize(heads), width, width};
  const auto p =
      (model.weights["blocks.0.attn.P"] = Tensor::zeros(DType::f64, shape)).values<double>();
  const auto q =
      (model.weights["blocks.0.attn.Q"] = Tensor::zeros(DType::f64, shape)).values<double>();
  for (Index h = 0; h < std::ssize(heads); ++h) {
    for (Index k = 0; k < width; ++k) {
      p[(h * width + dim) * width + k] = heads[h].b[k];
      for (Index j = 0; j < dim; ++j) q[(h * width + k) * width + j] = heads[h].a[j * width + k];
    }
  }
  return model;
}

}  // namespace iclab::markov

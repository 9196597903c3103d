#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "papers/construction.h"
#include "papers/counting/design.h"
#include "tasks/source.h"

namespace iclab {
namespace {

class CountingWeights : public Construction {
 public:
  void declare(Options& options) override {
    options.add("alphabet", sizes_.alphabet, {1, 1 << 14}, "different tokens, T");
    options.add("length", sizes_.length, {1, 1 << 14}, "tokens in a prompt, L");
    options.add("mixing", sizes_.mixing, "as in train --arch counting");
    options.add("softmax", sizes_.softmax, "likewise");
    options.add("width", width_, kSize, "d; unset, T");
    options.add("mlp-width", mlp_width_, kSize, "p; unset, the least that this mixer can do with");
    options.add("vectors", chosen_.kind,
                "the tokens' unit vectors; unset, the first kind that works");
    options.add(
        "kappa", chosen_.kappa, {0, 1e30},
        "the factor on the scores; unset, the construction's, and for a sharp softmax twice "
        "what it needs");
    options.add("force", chosen_.force, "write the weights even if a condition fails");
  }

  Model build() const override {
    CountingSizes sizes = sizes_;
    sizes.width = width_.value_or(sizes.alphabet);
    sizes.mlp_width = mlp_width_.value_or(1);
    const bool is_orthonormal =
        chosen_.kind ? chosen_.kind == VectorKind::orthonormal : sizes.width >= sizes.alphabet;
    const auto scheme = choose_scheme(sizes, is_orthonormal);
    sizes.mlp_width = mlp_width_.value_or(scheme->units());
    if (sizes.mlp_width < scheme->units()) {
      throw UsageError(
          "this mixer cannot write a count along one direction, so it needs a hidden unit for each "
          "token: --mlp-width {} is less than --alphabet {}",
          sizes.mlp_width, sizes.alphabet);
    }
    Model model = blank_model(sizes);
    const CountingDesign design = choose_design(*scheme, sizes, chosen_);
    set_mixer(model.weights, sizes, design.kappa);
    set_parts(model.weights, scheme->parts(design.vectors, design.kappa));
    set_read_out(model.weights, design);
    model.options = Value::object({{"width", sizes.width},
                                   {"mlp-width", sizes.mlp_width},
                                   {"vectors", name_of(design.kind)},
                                   {"kappa", design.kappa},
                                   {"scheme", scheme->name()},
                                   {"arch", "counting"}});
    return model;
  }

 private:
  static Model blank_model(const CountingSizes& sizes) {
    ArchOptions arch(preset_named("counting"));
    arch.mixing = sizes.mixing;
    arch.softmax = sizes.softmax;
    arch.width = sizes.width;
    arch.layer.mlp_width = sizes.mlp_width;
    Model model = zero_model(
        expand_preset(
            arch, {.length = sizes.length, .vocab = sizes.alphabet, .classes = sizes.length + 1}),
        "lower --width or --mlp-width");
    if (sizes.alphabet < sizes.length) return model;  // the task's sampler needs more tokens
    const Value task = Value::object({{"alphabet", sizes.alphabet}, {"length", sizes.length}});
    model.task = PromptSource("histogram", task).description();
    return model;
  }

  static std::span<double> entries_of(TensorMap& weights, const std::string& name) {
    return weights.at(name).values<double>();
  }

  static void set_mixer(TensorMap& weights, const CountingSizes& sizes, double kappa) {
    if (sizes.mixing == Mixing::lin)
      return void(std::ranges::fill(entries_of(weights, "blocks.0.attn.scores"), kappa));
    for (Index diagonal = 0; diagonal < sizes.width * sizes.width; diagonal += sizes.width + 1) {
      entries_of(weights, "blocks.0.attn.q.weight")[diagonal] =
          kappa * std::sqrt(static_cast<double>(sizes.width));
      entries_of(weights, "blocks.0.attn.k.weight")[diagonal] = 1;
    }
  }

  static void set_parts(TensorMap& weights, const CountingParts& parts) {
    const auto embeddings = entries_of(weights, "embed.weight");  // with BOS only if it has one
    std::copy_n(parts.embeddings.entries.begin(), embeddings.size(), embeddings.begin());
    std::ranges::copy(parts.units.entries, entries_of(weights, "blocks.0.mlp.up.weight").begin());
    std::fill_n(entries_of(weights, "blocks.0.mlp.up.bias").begin(), parts.units.count, parts.bias);
  }

  // logit_k = s ((k - 1) y - theta_1 - .. - theta_(k-1)), with theta_k in the middle of gap k and
  // s the direction in which y moves with k. So logit_(k+1) passes logit_k where y passes theta_k.
  static void set_read_out(TensorMap& weights, const CountingDesign& design) {
    const Tensor& slopes = weights.at("blocks.0.mlp.down.weight");
    const auto biases = entries_of(weights, "blocks.0.mlp.down.bias");
    biases[0] = -1;
    for (Index k = 1; k < std::ssize(design.intervals); ++k) {
      const auto [from, to] = design.gap(k);
      biases[k + 1] = biases[k] - design.direction() * (from + to) / 2;
      std::ranges::fill(slopes.slice(k + 1, 1).values<double>(),
                        design.direction() * static_cast<double>(k));
    }
  }

  CountingSizes sizes_;
  std::optional<Index> width_;
  std::optional<Index> mlp_width_;
  DesignOptions chosen_;
};

}  // namespace

std::unique_ptr<Construction> make_counting_construction() {
  return std::make_unique<CountingWeights>();
}

}  // namespace iclab

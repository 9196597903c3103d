// Gradient descent, and preprocess-then-descend, as linear attention (Chen, Zhao and Zou,
// Propositions 4.1 and 4.2). For each coordinate j the residual stream has three slots:
//   3j: x_j    3j + 1: y    3j + 2: 0, and r_j x_j after preprocessing
// Each descent layer subtracts rate * mean_i (residual_i) (u_i . u_t) from slot 1, where u is x or
// r o x. Slot 1 then holds y - w . u, which at a query is minus the prediction.
#include "core/error.h"
#include "papers/construction.h"
#include "tasks/source.h"

namespace iclab {
namespace {

class DescentWeights : public Construction {
 public:
  explicit DescentWeights(bool preprocesses) : preprocesses_(preprocesses) {}

  void declare(Options& options) override {
    options.add("dim", dim_, {1, 1 << 16}, "numbers in an input");
    options.add("steps", steps_, {1, kLayers.high - 1}, "steps of descent, a layer each");
    options.add("rate", rate_, kPositive, "the step size");
    options.add("heads", heads_, kSize, "heads in a descent layer; all but the first are zero");
  }

  Model build() const override {
    Model model = zero_model(spec(), "lower --dim or --steps");
    set_weights(model);
    const Value task = Value::object({{"dim", dim_},
                                      {"sparsity", std::min<Index>(4, dim_)},
                                      {"prior", "sign"},
                                      {"examples", 4 * dim_}});
    model.task = PromptSource("sparse-regression", task).description();
    return model;
  }

 private:
  Spec spec() const {
    const auto layer = [](Index heads, Index key_size) {
      return BlockSpec{attention_mixer({.heads = heads,
                                        .key_size = key_size,
                                        .normaliser = Normaliser::linear,
                                        .divisor = Divisor::keys,
                                        .mask = Mask::labelled})};
    };
    Spec spec{.encoder = {.dim = dim_, .width = 3 * dim_},
              .blocks = {},
              .readout = {},
              .init = Init::small};
    if (preprocesses_) spec.blocks.push_back(layer(dim_, 1));
    spec.blocks.insert(spec.blocks.end(), steps_, layer(heads_, dim_));
    return spec;
  }

  void set_weights(Model& model) const {
    const auto set = [&](const std::string& name, Index row, Index col, double value = 1) {
      weight_entry(model, name, row, col) = value;
    };
    for (Index j = 0; j < dim_; ++j) {
      set("embed", 3 * j, j);
      set("embed", 3 * j + 1, dim_);
      if (!preprocesses_) continue;
      set("blocks.0.attn.q", j, 3 * j);
      set("blocks.0.attn.k", j, 3 * j);
      set("blocks.0.attn.v", j, 3 * j + 1);
      set("blocks.0.attn.o", 3 * j + 2, j);
    }
    for (Index step = 0; step < steps_; ++step) {
      const std::string layer = fmt::format("blocks.{}.attn.", step + (preprocesses_ ? 1 : 0));
      for (Index j = 0; j < dim_; ++j) {
        set(layer + "q", j, 3 * j + (preprocesses_ ? 2 : 0));
        set(layer + "k", j, 3 * j + (preprocesses_ ? 2 : 0));
      }
      set(layer + "v", 0, 1);
      set(layer + "o", 1, 0, -rate_);
    }
    set("readout", 0, 1, -1);
  }

  bool preprocesses_;
  Index dim_ = 16;
  Index steps_ = 4;
  double rate_ = 0.5;
  Index heads_ = 1;
};

}  // namespace

std::unique_ptr<Construction> make_gd_construction() {
  return std::make_unique<DescentWeights>(false);
}
std::unique_ptr<Construction> make_pre_gd_construction() {
  return std::make_unique<DescentWeights>(true);
}

}  // namespace iclab

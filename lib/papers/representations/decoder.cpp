#include "papers/representations/decoder.h"

#include <cmath>

#include "core/error.h"
#include "papers/construction.h"

// After Theorems 1 and 2 of Guo et al. (arXiv 2310.10616). A head adds, at token t,
//   (1 / t) sum over s <= t of relu(<Q h_t, K h_s>) V h_s
// and relu(1 - u^2) is 1 at u = 0 and 0 at every other integer.
namespace iclab {
namespace {

// The first column of each part of the residual stream.
struct Slots {
  Slots(const FeatureMap& network, bool is_dynamical, Index dim)
      : outputs(is_dynamical ? dim : 1),
        y(is_dynamical ? network.inputs - dim : network.inputs),
        f(network.inputs + (is_dynamical ? 0 : 1)),
        g(is_dynamical ? f + network.features : f),
        w(g + network.features),
        one(w + outputs * network.features),
        o(one + (is_dynamical ? 4 : 5)) {}

  Index power(Index exponent) const { return one + exponent; }  // 1, t, t^2, t^3
  Index is_input() const { return one + 4; }                    // only in the supervised decoder

  Index outputs;
  Index y;  // the label that goes with g; the inputs X start at 0
  Index f;  // the features of the token's own input
  Index g;  // those of the token before
  Index w;
  Index one;
  Index o;  // the prediction
};

// One head of one layer, whose key and value coordinates are added one by one.
class HeadWriter {
 public:
  using Terms = std::initializer_list<std::pair<Index, double>>;  // slot and factor

  HeadWriter(Model& model, Index layer, Index head)
      : model_(model),
        prefix_(fmt::format("blocks.{}.attn.", layer)),
        key_(head * model.spec.blocks[layer].attention().key_size),
        value_(head * model.spec.blocks[layer].attention().value_size) {}

  // Adds (the sum of the terms at t) * (the slot at s) to the score.
  void score(Terms query, Index slot) {
    for (const auto& [from, factor] : query) entry("q", key_, from) += factor;
    entry("k", key_++, slot) = 1;
  }

  void score_product(double sign, Index query, Index key, Index size) {
    for (Index j = 0; j < size; ++j) score({{query + j, sign}}, key + j);
  }

  void move(Index from, Index to, Index size, double factor) {
    for (Index j = 0; j < size; ++j, ++value_) {
      entry("v", value_, from + j) = 1;
      entry("o", to + j, value_) = factor;
    }
  }

 private:
  double& entry(const char* name, Index row, Index col) {
    return weight_entry(model_, prefix_ + name, row, col);
  }

  Model& model_;
  std::string prefix_;
  Index key_;
  Index value_;
};

constexpr std::string_view kSmallerDecoder = "lower --dim or --features";

class DecoderBuilder {
 public:
  DecoderBuilder(const FeatureMap& network, const DescentPlan& plan, Index dim, Index examples,
                 double reach)
      : network_(network),
        plan_(plan),
        dim_(dim),
        size_(network.features),
        depth_(std::ssize(network.layers)),
        at_(network, plan.is_dynamical, dim),
        // A power of two, whose multiples cancel exactly, so that it can be far too large.
        mask_(std::ldexp(1, 64 + std::ilogb(std::max(reach, 1.0)))),
        spec_(spec(examples)) {}

  void require_room() const { require_room_for_model(spec_, kSmallerDecoder); }

  Model build() {
    model_ = zero_model(spec_, kSmallerDecoder);
    write_encoder();
    for (Index back = 1; back * dim_ < network_.inputs; ++back)
      copier(0, back - 1, back).move(at_.y, at_.y - back * dim_, dim_, 1);
    for (Index layer = 0; layer < depth_; ++layer) write_network_layer(layer);
    copier(depth_, 0, 1).move(at_.f, at_.g, size_, 1);
    for (Index c = 0; c < at_.outputs; ++c) {
      write_descent(c);
      write_read_out(c);
    }
    return std::move(model_);
  }

 private:
  Spec spec(Index examples) const {
    const Index width = at_.o + at_.outputs;
    const auto attention = [](Index heads, Index key_size, Index value_size) {
      return BlockSpec{attention_mixer({.heads = heads,
                                        .key_size = key_size,
                                        .value_size = value_size,
                                        .normaliser = Normaliser::relu,
                                        .divisor = Divisor::keys,
                                        .mask = Mask::causal})};
    };
    Spec spec{
        .encoder = {.layout = plan_.is_dynamical ? Layout::inputs : Layout::interleaved,
                    .label_token = plan_.is_dynamical ? LabelToken::padded : LabelToken::apart,
                    .dim = dim_,
                    .label_dim = at_.outputs,
                    .width = width,
                    .positions = Positions::learned,
                    .context = static_cast<Index>(plan_.tokens(examples))},
        .blocks = {},
        .readout = {.kind = Readout::last_columns,
                    .outputs = at_.outputs,
                    .loss_on = Coverage::all},
        .init = Init::small};
    for (Index layer = 0; layer < depth_; ++layer) {
      spec.blocks.push_back(attention(layer == 0 ? network_.inputs / dim_ - 1 : 0, 3, dim_));
      spec.blocks.back().mlp = {(layer == 0 ? 2 : 4) * size_, width, Activation::relu};
    }
    spec.blocks.push_back(attention(1, 3, size_));
    for (Index step = 0; step < plan_.steps; ++step) {
      spec.blocks.push_back(attention(3 * at_.outputs, size_ + 2, size_));
      if (step > 0) spec.blocks.back().tied_to = depth_ + 1;
    }
    spec.blocks.push_back(attention(2 * at_.outputs, size_ + 3, 1));
    return spec;
  }

  void write_encoder() {
    for (Index j = 0; j < model_.spec.encoder.token_width(); ++j)
      weight_entry(model_, "embed", network_.inputs - dim_ + j, j) = 1;
    for (Index row = 0; row < model_.spec.encoder.context; ++row) {
      double power = 1;
      for (Index exponent = 0; exponent < 4; ++exponent, power *= static_cast<double>(row + 1))
        weight_entry(model_, "positions", row, at_.power(exponent)) = power;
      if (!plan_.is_dynamical)
        weight_entry(model_, "positions", row, at_.is_input()) = row % 2 == 0 ? 1 : 0;
    }
  }

  // The score t (1 - (t - back - s)^2), so that the head reads exactly that earlier token.
  HeadWriter copier(Index layer, Index number, Index back) {
    const auto a = static_cast<double>(back);
    HeadWriter head(model_, layer, number);
    head.score({{at_.power(1), 1 - a * a}, {at_.power(2), 2 * a}, {at_.power(3), -1}}, at_.one);
    head.score({{at_.power(2), 2}, {at_.power(1), -2 * a}}, at_.power(1));
    head.score({{at_.power(1), -1}}, at_.power(2));
    return head;
  }

  // F += relu(B in) - leak relu(-B in), and after the first layer F -= relu(F) - relu(-F).
  void write_network_layer(Index layer) {
    const std::string up = fmt::format("blocks.{}.mlp.up", layer);
    const std::string down = fmt::format("blocks.{}.mlp.down", layer);
    const Index inputs = layer == 0 ? network_.inputs : size_;
    for (Index j = 0; j < size_; ++j) {
      for (const Index half : {0, 1}) {
        const double sign = half == 0 ? 1 : -1;
        const Index unit = half * size_ + j;
        for (Index i = 0; i < inputs; ++i)
          weight_entry(model_, up, unit, (layer == 0 ? 0 : at_.f) + i) =
              sign * network_.layers[layer][j * inputs + i];
        weight_entry(model_, down, at_.f + j, unit) = half == 0 ? 1 : -network_.leak;
        if (layer == 0) continue;
        weight_entry(model_, up, 2 * size_ + unit, at_.f + j) = sign;
        weight_entry(model_, down, at_.f + j, 2 * size_ + unit) = -sign;
      }
    }
  }

  // Two heads add the residual's positive and negative parts, and a third the penalty.
  void write_descent(Index c) {
    const Index w = at_.w + c * size_;
    for (const Index half : {0, 1}) {
      const double sign = half == 0 ? 1 : -1;
      HeadWriter head(model_, depth_ + 1, 3 * c + half);
      head.score_product(sign, w, at_.g, size_);
      head.score({{at_.one, -sign}}, at_.y + c);
      if (!plan_.is_dynamical) head.score({{at_.one, -mask_}}, at_.is_input());
      head.move(at_.g, w, size_, -sign * plan_.rate);
    }
    // The penalty at token t is c0 + c1 t, and the score (c0 + c1 t) (1 - (t - s)^2). Their common
    // size goes into the values, so that the score is in whole numbers if either penalty is 0.
    const double slope = plan_.lambda / (plan_.is_dynamical ? 1 : 2);
    const double size = std::max(plan_.penalty, slope);
    if (size == 0) return;
    const double c0 = (plan_.penalty - slope) / size;
    const double c1 = slope / size;
    HeadWriter head(model_, depth_ + 1, 3 * c + 2);
    head.score({{at_.one, c0}, {at_.power(1), c1}, {at_.power(2), -c0}, {at_.power(3), -c1}},
               at_.one);
    head.score({{at_.power(1), 2 * c0}, {at_.power(2), 2 * c1}}, at_.power(1));
    head.score({{at_.one, -c0}, {at_.power(1), -c1}}, at_.power(2));
    head.move(w, w, size_, -plan_.rate * size);
  }

  // The score +-w.f - mask (t - s)^2 and the value s, which undoes the division by t. The mask's
  // terms come first, so that they have cancelled before w.f is added.
  void write_read_out(Index c) {
    for (const Index half : {0, 1}) {
      const double sign = half == 0 ? 1 : -1;
      HeadWriter head(model_, depth_ + 1 + plan_.steps, 2 * c + half);
      head.score({{at_.power(2), -mask_}}, at_.one);
      head.score({{at_.power(1), 2 * mask_}}, at_.power(1));
      head.score({{at_.one, -mask_}}, at_.power(2));
      head.score_product(sign, at_.w + c * size_, at_.f, size_);
      head.move(at_.power(1), at_.o + c, 1, sign);
    }
  }

  const FeatureMap& network_;
  const DescentPlan& plan_;
  Index dim_;
  Index size_;
  Index depth_;
  Slots at_;
  double mask_;
  Spec spec_;
  Model model_;
};

}  // namespace

void require_room_for_decoder(const FeatureMap& network, const DescentPlan& plan, Index dim,
                              Index examples) {
  DecoderBuilder(network, plan, dim, examples, 1).require_room();
}

Model build_decoder(const FeatureMap& network, const DescentPlan& plan, Index dim, Index examples,
                    double reach) {
  return DecoderBuilder(network, plan, dim, examples, reach).build();
}

}  // namespace iclab

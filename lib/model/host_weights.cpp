#include "model/host_weights.h"

#include <numeric>

#include "core/error.h"

namespace iclab {
namespace {

std::vector<double> numbers_of(const Tensor& tensor) {
  const Tensor wide = tensor.converted(DType::f64);
  return {wide.values<double>().begin(), wide.values<double>().end()};
}

std::vector<double> unit_vector(Index size, Index place) {
  std::vector<double> unit(size);
  unit[place] = 1;
  return unit;
}

void centre(std::span<double> direction) {
  const double mean =
      std::reduce(direction.begin(), direction.end()) / static_cast<double>(direction.size());
  for (double& entry : direction) entry -= mean;
}

// The maps of one layer's heads, each [size, width].
class HeadMaps {
 public:
  HeadMaps(const Model& model, const Network& network, Index layer, bool folds_norms)
      : model_(model),
        network_(network),
        layer_(layer),
        prefix_(model.spec.weights_prefix(layer)),
        heads_(model.spec.blocks[layer].head_count()),
        width_(block_hook(network, layer, "hook_resid_pre").width) {
    if (folds_norms && model.spec.blocks[layer].mixer_residual.wiring == Wiring::pre_norm)
      gain_ = weight_values(model, prefix_ + "attn_norm.gain");
  }

  // `name` is q, k or v, and `square` its weight in P, Q form. Groups of heads may share a map.
  std::vector<std::vector<double>> reading(const std::string& name,
                                           const std::string& square) const {
    const HookPoint point = block_hook(network_, layer_, "attn.hook_" + name);
    const Index size = point.width / point.heads;
    std::vector<double> weight = weight_values(model_, prefix_ + "attn." + name + ".weight");
    if (weight.empty()) weight = weight_values(model_, prefix_ + "attn." + square);
    if (weight.empty()) weight = identity();
    for (Index row = 0; row < point.width; ++row)
      fold_norm(std::span(weight).subspan(row * width_, width_), gain_, model_.spec.norm.kind);
    std::vector<std::vector<double>> maps;
    for (Index head = 0; head < heads_; ++head) {
      const auto first = weight.begin() + head / (heads_ / point.heads) * size * width_;
      maps.emplace_back(first, first + size * width_);
    }
    return maps;
  }

  std::vector<std::vector<double>> writing() const {
    const std::vector<double> weight = weight_values(model_, prefix_ + "attn.o.weight");
    const Index size = std::ssize(weight) / width_ / heads_;
    std::vector<std::vector<double>> maps;
    for (Index head = 0; head < heads_; ++head) {
      auto& map =
          maps.emplace_back(weight.empty() ? identity() : std::vector<double>(size * width_));
      for (Index i = 0; i < size * width_; ++i)
        map[i] = weight[(i % width_ * heads_ + head) * size + i / width_];
      if (gain_.empty() || model_.spec.norm.kind != NormKind::layer) continue;
      for (Index first = 0; first < std::ssize(map); first += width_)
        centre(std::span(map).subspan(first, width_));
    }
    return maps;
  }

  Index width() const { return width_; }

 private:
  std::vector<double> identity() const {
    std::vector<double> matrix(width_ * width_);
    for (Index i = 0; i < width_; ++i) matrix[i * width_ + i] = 1;
    return matrix;
  }

  const Model& model_;
  const Network& network_;
  Index layer_;
  std::string prefix_;
  Index heads_;
  Index width_;
  std::vector<double> gain_;
};

}  // namespace

std::vector<double> weight_values(const Model& model, const std::string& name) {
  const auto found = model.weights.find(name);
  return found == model.weights.end() ? std::vector<double>() : numbers_of(found->second);
}

Index last_width(const Spec& spec) {
  Index width = spec.encoder.width;
  for (const BlockSpec& block : spec.blocks)
    width = block.mlp.hidden > 0 ? block.mlp.outputs : width;
  return width;
}

std::vector<double> readout_row(const Model& model, Index output) {
  const ReadoutSpec& readout = model.spec.readout;
  if (readout.kind == Readout::none || readout.pooler)
    throw UsageError("the model has no linear read-out of its last stream");
  const Index width = last_width(model.spec);
  std::vector<double> row =
      readout.kind == Readout::last_columns
          ? unit_vector(width, width - readout.outputs + output)
          : numbers_of(
                model.weights.at(readout.kind == Readout::tied ? "embed.weight" : "readout.weight")
                    .slice(output, 1));
  for (double& entry : row) entry = readout.negate ? -entry : entry;
  return row;
}

double readout_bias(const Model& model, Index output) {
  const auto bias = model.weights.find("readout.bias");
  if (bias == model.weights.end()) return 0;
  return (model.spec.readout.negate ? -1 : 1) * numbers_of(bias->second.slice(output, 1))[0];
}

std::vector<double> embedding_row(const Model& model, Index input) {
  const EncoderSpec& encoder = model.spec.encoder;
  if (encoder.layout == Layout::tokens)
    return numbers_of(model.weights.at("embed.weight").slice(input, 1));
  if (!encoder.read_in) return unit_vector(encoder.width, input);
  const std::vector<double> weight = weight_values(model, "embed.weight");
  std::vector<double> column(encoder.width);
  for (Index i = 0; i < encoder.width; ++i) column[i] = weight[i * encoder.token_width() + input];
  return column;
}

void fold_norm(std::span<double> direction, std::span<const double> gain, NormKind kind) {
  if (gain.empty()) return;
  for (std::size_t i = 0; i < direction.size(); ++i) direction[i] *= gain[i];
  if (kind == NormKind::layer) centre(direction);
}

std::vector<LowRank> head_circuits(const Model& model, const Network& network, Index layer,
                                   HeadCircuit circuit, bool folds_norms) {
  const bool is_qk = circuit == HeadCircuit::qk;
  if (model.spec.blocks[layer].head_count() == 0 ||
      (is_qk && find_block_hook(network, layer, "attn.hook_q") == nullptr))
    return {};
  const HeadMaps maps(model, network, layer, folds_norms);
  auto left = is_qk ? maps.reading("q", "Q") : maps.reading("v", "P");
  auto right = is_qk ? maps.reading("k", "K") : maps.writing();
  std::vector<LowRank> circuits;
  for (std::size_t head = 0; head < left.size(); ++head) {
    const Index size = std::ssize(left[head]) / maps.width();
    circuits.push_back({size, maps.width(), std::move(left[head]), std::move(right[head])});
  }
  return circuits;
}

}  // namespace iclab

#include <set>

#include "analysis/probe/probe.h"
#include "analysis/risk/metrics.h"
#include "core/error.h"
#include "core/text.h"
#include "math/simd/kernels.h"
#include "model/inspector.h"

namespace iclab {
namespace {

Index token_named(const EncoderSpec& encoder, const std::string& name) {
  if (encoder.bos && name == "bos") return encoder.vocab;
  const Index token = parse_integer(name).value_or(-1);
  if (token >= 0 && token < encoder.vocab) return token;
  throw UsageError("there is no token {}; valid: 0..{}{}", excerpt(name), encoder.vocab - 1,
                   encoder.bos ? " and bos" : "");
}

// Every way to share `grid` parts among two or three tokens, as fractions: [points, tokens].
std::vector<double> simplex_points(Index tokens, Index grid) {
  std::vector<double> shares;
  const auto share = [&](Index parts) {
    return static_cast<double>(parts) / static_cast<double>(grid);
  };
  for (Index first = 0; first <= grid; ++first) {
    if (tokens == 2) shares.insert(shares.end(), {share(first), share(grid - first)});
    for (Index second = 0; tokens == 3 && first + second <= grid; ++second)
      shares.insert(shares.end(), {share(first), share(second), share(grid - first - second)});
  }
  return shares;
}

// Runs prompts of the one token `own`, in which attention's output is replaced by each mixture.
class MixtureProbe {
 public:
  MixtureProbe(const Probing& probing, const Model& model)
      : probing_(probing),
        model_(model),
        inspector_(std::make_unique<Inspector>(model)),
        embeddings_(model.weights.at("embed.weight").converted(DType::f64)) {}

  void write_rows(const std::string& mixture, const std::vector<Index>& mixed, Index own) const {
    const Index count = std::ssize(mixed);
    const std::vector<double> shares = simplex_points(count, probing_.options.grid.value_or(100));
    const Index each = 1024 * count;
    for (Index first = 0; first < std::ssize(shares); first += each) {
      const auto part =
          std::span(shares).subspan(first, std::min(each, std::ssize(shares) - first));
      const Predictions predictions = predict(mixed, own, part);
      for (Index i = 0; i < std::ssize(part) / count; ++i) {
        Value row = Value::object({{"kind", "probe"},
                                   {"method", "model"},
                                   {"metric", "class"},
                                   {"mixture", mixture},
                                   {"token", own},
                                   {"a1", part[i * count]}});
        if (count == 3) row.set("a2", part[i * count + 1]);
        const std::span logits(predictions.at(i, 0), predictions.outputs);
        const Index best = best_class(logits);
        set_measurement(row, "value",
                        best >= 0 && std::isfinite(logits[best]) ? static_cast<double>(best) : NAN);
        probing_.output.write_row(std::move(row.fill(model_.row_fields())));
      }
    }
  }

 private:
  Predictions predict(const std::vector<Index>& mixed, Index own,
                      std::span<const double> shares) const {
    const Index points = std::ssize(shares) / std::ssize(mixed);
    const Tensor tokens = Tensor::of({points, 1}, std::vector<std::int64_t>(points, own));
    const Prompts block({Value::object({{"kind", "prompts"}}),
                         {{"tokens", tokens}, {"targets", Tensor::zeros(DType::i64, {points, 1})}},
                         model_.origin});
    const HookPoint point = block_hook(inspector_->network(), 0, "hook_attn_out");
    const Tensor output = Tensor::zeros(DType::f64, inspector_->captured_shape(block, point));
    const Index rows = output.shape()[1];  // the token comes after any BOS
    for (Index i = 0; i < std::ssize(shares); ++i) {
      const Index last_row = (i / std::ssize(mixed) + 1) * rows - 1;
      kernels<double>().add_scaled(
          point.width, shares[i],
          &embeddings_.values<double>()[mixed[i % mixed.size()] * point.width],
          &output.values<double>()[last_row * point.width]);
    }
    const std::vector<Edit> edit{
        {.point = point, .source = output.converted(dtype_of(model_.precision))}};
    return inspector_->predict(block, Coverage::all, {{&edit, 1}}, probing_.pool).back();
  }

  const Probing& probing_;
  const Model& model_;
  std::unique_ptr<Inspector> inspector_;
  Tensor embeddings_;
};

}  // namespace

void probe_mixtures(const Probing& probing, const Model& model) {
  const Spec& spec = model.spec;
  if (spec.encoder.layout != Layout::tokens || spec.readout.loss != Loss::cross_entropy)
    throw UsageError("--mixture needs a model from tokens to classes");
  const MixtureProbe probe(probing, model);
  for (const std::string& mixture : probing.options.mixtures) {
    std::vector<Index> mixed;
    for (const auto& name : split(mixture, ',')) mixed.push_back(token_named(spec.encoder, name));
    if (mixed.size() < 2 || mixed.size() > 3 ||
        std::set(mixed.begin(), mixed.end()).size() < mixed.size())
      throw UsageError("--mixture takes two or three different tokens, as in bos,3 or 0,1,2");
    for (const Index own : probing.options.own.empty() ? mixed : probing.options.own) {
      if (own == spec.encoder.vocab && probing.options.own.empty()) continue;  // BOS has no count
      probe.write_rows(mixture, mixed, token_named(spec.encoder, std::to_string(own)));
    }
  }
}

}  // namespace iclab

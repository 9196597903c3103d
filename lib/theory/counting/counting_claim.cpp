#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "model/runner.h"
#include "tasks/source.h"
#include "theory/claim.h"
#include "theory/construction.h"
#include "theory/counting/schemes.h"

namespace iclab {
namespace {

// A model on the sequences a^k b^(L-k). In every construction the sum of the hidden units is at an
// end of its interval when all other tokens are one token b, so these hold the worst cases.
class WorstCases {
 public:
  WorstCases(const Model& model, Index length)
      : model_(model), tokens_(model.spec.encoder.vocab), length_(length) {}

  void check(Checking& checking, const Value& fields) {
    const auto predictor = make_model_predictor(model_);
    const Index each = std::max<Index>(1, (Index{1} << 18) / length_ / model_.spec.readout.outputs);
    const Index total = tokens_ > 1 ? tokens_ * (tokens_ - 1) * length_ : 1;
    for (Index first = 0; first < total; first += each) {
      const Prompts block = sequences(first, std::min(each, total - first));
      score(PromptViews<double>(block), predictor->predict(block, Coverage::all, checking.pool));
      checking.progress.update("sequences", first + block.count(), total, {});
    }
    Value more = Value::object({{"expected", 1}, {"prompts", total}});
    if (wrong_ > 0) more.set("note", first_mistake_);
    checking.report("accuracy",
                    1 - static_cast<double>(wrong_) / static_cast<double>(total * length_),
                    wrong_ == 0 ? Verdict::holds : Verdict::violated, more.fill(fields));
    checking.report("margin", margin_, margin_ > 0 ? Verdict::holds : Verdict::violated,
                    Value::object({{"bound", 0}}).fill(fields));
  }

 private:
  Prompts sequences(Index first, Index count) const {
    const bool is_causal = model_.task.get("causal") == true;
    std::vector<std::int64_t> tokens;
    std::vector<std::int64_t> targets;
    for (Index number = first; number < first + count; ++number) {
      const Index k = length_ - number % length_;
      const Index a = number / length_ % tokens_;
      const Index b = (a + 1 + number / length_ / tokens_) % tokens_;
      for (Index l = 0; l < length_; ++l) {
        tokens.push_back(l < k ? a : b);
        const Index end = is_causal ? l + 1 : (l < k ? k : length_);
        targets.push_back(end - (l < k ? 0 : k));
      }
    }
    return Prompts({Value::object({{"kind", "prompts"}}),
                    {{"tokens", Tensor::of({count, length_}, tokens)},
                     {"targets", Tensor::of({count, length_}, targets)}},
                    model_.origin});
  }

  void score(const PromptViews<double>& prompts, const Predictions& predictions) {
    for (Index i = 0; i < prompts.size(); ++i) {
      for (Index l = 0; l < length_; ++l) {
        const auto target = static_cast<Index>(prompts[i].y[l]);
        const double* logits = predictions.at(i, l);
        Index rival = 0;
        for (Index k = 1; k < predictions.outputs; ++k) {
          if (k != target && logits[k] > logits[rival]) rival = k;
        }
        const double margin = logits[target] - logits[rival];
        if (std::isnan(margin) || margin < margin_) margin_ = margin;
        if (margin > 0 || wrong_++ > 0) continue;
        first_mistake_ = fmt::format("in {}, position {} is given the count {}, not {}",
                                     Value::array_of(std::span(prompts[i].tokens, length_)).text(),
                                     l, rival, target);
      }
    }
  }

  const Model& model_;
  Index tokens_;
  Index length_;
  Index wrong_ = 0;
  double margin_ = HUGE_VAL;
  std::string first_mistake_;
};

TokenVectors matrix_of(const Model& model, const std::string& name, Index rows) {
  const Tensor weight = model.weights.at(name).slice(0, rows).converted(DType::f64);
  return {
      rows, weight.shape()[1], {weight.values<double>().begin(), weight.values<double>().end()}};
}

// Without the coordinates that all tokens share: padding, or the axis that carries the count.
TokenVectors telling_coordinates(const TokenVectors& all) {
  std::vector<Index> kept;
  for (Index j = 0; j < all.dim; ++j) {
    bool differs = false;
    for (Index t = 1; t < all.count; ++t) differs = differs || all.at(t, j) != all.at(0, j);
    if (differs) kept.push_back(j);
  }
  TokenVectors v{all.count, std::ssize(kept)};
  for (Index t = 0; t < all.count; ++t) {
    for (const Index j : kept) v.entries.push_back(all.at(t, j));
  }
  return v;
}

// The least by which a token's score for itself passes its score for another token.
double least_score_gap(const Model& model, const TokenVectors& embeddings) {
  const AttentionSpec& spec = model.spec.blocks[0].attention;
  const auto projected = [&](const std::string& name) {
    const TokenVectors weight = matrix_of(model, name, spec.key_size);
    TokenVectors v{embeddings.count, spec.key_size,
                   std::vector<double>(embeddings.count * spec.key_size)};
    kernels<double>().gemm({v.count,
                            v.dim,
                            weight.dim,
                            {embeddings.entries.data(), weight.dim},
                            {weight.entries.data(), 1, weight.dim},
                            {v.entries.data(), v.dim}});
    return v;
  };
  TokenVectors q = projected("blocks.0.attn.q.weight");
  TokenVectors k = projected("blocks.0.attn.k.weight");
  const auto score = [&](Index t, Index s) {
    return spec.scale * kernels<double>().dot(q.dim, &q.at(t, 0), &k.at(s, 0));
  };
  double gap = HUGE_VAL;
  for (Index t = 0; t < q.count; ++t) {
    const double own = score(t, t);
    for (Index s = 0; s < q.count; ++s) gap = s == t ? gap : std::min(gap, own - score(t, s));
  }
  return gap;
}

bool compares_embeddings_by_softmax(const Spec& spec) {
  if (spec.blocks.empty() || spec.encoder.positions != Positions::none) return false;
  const AttentionSpec& a = spec.blocks[0].attention;
  return a.heads == 1 && a.scores == Scores::dot && a.normaliser == Normaliser::softmax &&
         !a.bias && a.wiring == Wiring::skip;
}

void report_geometry(Checking& checking, const Model& model, Index length, const Value& fields) {
  const TokenVectors embeddings = matrix_of(model, "embed.weight", model.spec.encoder.vocab);
  if (embeddings.count < 2) return;
  const TokenVectors v = telling_coordinates(embeddings);
  const Overlaps g = v.dim > 0 ? v.overlaps() : Overlaps{1, 1};
  checking.report(
      "coherence", g.coherence(),
      Value::object({{"gmin", g.least}, {"gmax", g.most}, {"dim", v.dim}}).fill(fields));
  checking.report("welch_bound", welch_bound(v.count, v.dim),
                  Value::object({{"dim", v.dim}}).fill(fields));
  if (!compares_embeddings_by_softmax(model.spec)) return;

  const double needed = needed_sharpness(length, g.most);
  const double sharpness = least_score_gap(model, embeddings) / (1 - g.most);
  checking.report("needed_sharpness", needed, fields);
  // Only this construction depends on it: the others tell the counts apart with a mild softmax.
  if (construction_of(model).get("scheme") != kSharpScheme || !std::isfinite(needed))
    return checking.report("sharpness", sharpness, fields);
  checking.report("sharpness", sharpness, sharpness > needed ? Verdict::holds : Verdict::violated,
                  Value::object({{"bound", needed}}).fill(fields));
}

class CountingClaim : public Claim {
  void declare(Options& options) override {
    options.add("length", length_, kSize, "of the sequences; unset, the model's classes less one");
  }

  void check(Checking& checking) const override {
    checking.for_each_model([&](const Model& model) {
      const Index length = at_place(model.origin, [&] { return length_for(model); });
      Value fields = model.row_fields().set("length", length);
      if (!model.task.is_null()) fields.set("task", model.task);
      WorstCases(model, length).check(checking, fields);
      report_geometry(checking, model, length, fields);
    });
  }

  Index length_for(const Model& model) const {
    const Spec& spec = model.spec;
    if (spec.encoder.layout != Layout::tokens || spec.readout.loss != Loss::cross_entropy ||
        (is_our_task(model.task) && model.task.get("name") != "histogram"))
      throw UsageError("is not a model of the histogram task; see gen-model counting");
    const Index longest = spec.readout.outputs - 1;
    if (length_.value_or(1) > longest)
      throw UsageError("counts only up to {}, less than --length {}", longest, length_.value_or(1));
    const auto tokens = static_cast<double>(spec.encoder.vocab);
    require_memory(sizeof(double) * tokens * tokens, "comparing all tokens",
                   "use a smaller alphabet");
    return length_.value_or(longest);
  }

  std::optional<Index> length_;
};

}  // namespace

std::unique_ptr<Claim> make_counting_claim() { return std::make_unique<CountingClaim>(); }

}  // namespace iclab

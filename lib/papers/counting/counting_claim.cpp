#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "model/runner.h"
#include "papers/counting/geometry_rows.h"
#include "papers/counting/token_vectors.h"
#include "tasks/source.h"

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

class CountingClaim : public Claim {
  void declare(Options& options) override {
    options.add("length", length_, kSize, "of the sequences; unset, the model's classes less one");
  }

  void check(Checking& checking) const override {
    checking.for_each_model([&](const Model& model) {
      const Index length = at_place(model.origin, [&] { return length_for(model); });
      Value fields = model.row_fields().set("length", length);
      if (!model.task.empty()) fields.set("task", model.task);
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
    require_room_for_overlaps(spec.encoder.vocab);
    return length_.value_or(longest);
  }

  std::optional<Index> length_;
};

}  // namespace

std::unique_ptr<Claim> make_counting_claim() { return std::make_unique<CountingClaim>(); }

}  // namespace iclab

#include "tasks/tokens/token_rule.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "io/records/prompt_views.h"

namespace iclab {
namespace {

class RuleFollower : public Predictor {
 public:
  explicit RuleFollower(std::shared_ptr<const TokenRule> rule) : rule_(std::move(rule)) {}

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& /*pool*/) override {
    require_task_inputs(block, 0);
    const PromptViews<double> prompts(block);
    Predictions predictions(block, coverage, rule_->classes(), true);
    std::ranges::fill(predictions.values, -HUGE_VAL);
    std::vector<std::int32_t> scratch(rule_->vocab());
    for (Index i = 0; i < prompts.size(); ++i) {
      const std::span tokens(prompts[i].tokens, prompts[i].length);
      std::vector<std::int32_t> targets(tokens.size());
      require_within(tokens, rule_->vocab(), block);
      rule_->find_targets(tokens, targets, scratch);
      require_within(targets, rule_->classes(), block);
      for (Index t = 0; t < prompts[i].length; ++t)
        predictions.at(i, t)[std::max(targets[t], 0)] = 0;
    }
    return predictions;
  }

 private:
  static void require_within(std::span<const std::int32_t> numbers, Index bound,
                             const Prompts& block) {
    if (std::ranges::all_of(numbers, [&](Index number) { return number < bound; })) return;
    throw UsageError("{}: the tokens do not fit the task that the record names",
                     block.record().origin);
  }

  std::shared_ptr<const TokenRule> rule_;
};

}  // namespace

void TokenRule::declare(Options& options) {
  options.add("alphabet", alphabet_, kSize, "different symbols");
  options.add("length", length_, kSize, "tokens in a prompt");
}

double TokenRule::bytes_per_prompt() const {
  return 2.0 * sizeof(std::int32_t) * static_cast<double>(length_);
}

Record TokenRule::draw(const Draw& draw) const {
  const Tensor tokens(DType::i32, {draw.count, length_});
  const Tensor targets(DType::i32, {draw.count, length_});
  const Tokens all_tokens = tokens.values<std::int32_t>();
  const Tokens all_targets = targets.values<std::int32_t>();
  std::vector<Index> room(2 * length_);
  std::vector<std::int32_t> zeros(vocab());
  for (Index i = 0; i < draw.count; ++i) {
    Random random(draw.streams(Purpose::choices), i);
    const Tokens prompt = all_tokens.subspan(i * length_, length_);
    draw_tokens(random, prompt, room);
    find_targets(prompt, all_targets.subspan(i * length_, length_), zeros);
  }
  return {Value::object({{"vocab", vocab()}, {"classes", classes()}}),
          {{"tokens", tokens}, {"targets", targets}}};
}

std::unique_ptr<Predictor> TokenRule::bayes() const {
  return std::make_unique<RuleFollower>(
      std::static_pointer_cast<const TokenRule>(shared_from_this()));
}

}  // namespace iclab

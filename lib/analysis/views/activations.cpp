#include "analysis/views/activations.h"

#include <numeric>

#include "core/error.h"
#include "math/simd/kernels.h"

namespace iclab {

std::string choice_name(const Edit& choice) {
  const auto& [kind, type, position] = choice.tokens;
  Names settings;
  if (choice.head) settings.push_back(fmt::format("head={}", *choice.head));
  if (type || kind != Tokens::all)
    settings.push_back("tokens=" + (type ? std::to_string(*type) : name_of(kind)));
  if (position) settings.push_back(fmt::format("position={}", *position));
  return choice.point.name + (settings.empty() ? "" : ":" + join(settings, ","));
}

Tensor narrowed(const Tensor& captured, const Edit& choice, const EncoderSpec& encoder,
                const Prompts& block) {
  if (!choice.head && choice.tokens.is_every_token()) return captured;
  const bool is_scores = choice.point.rows == HookPoint::Rows::scores;
  const Shape& whole = captured.shape();
  const Index all_heads = std::max<Index>(1, choice.point.heads);
  const Index all_tokens = whole[is_scores ? 2 : 1];
  const Index size = whole.back();
  std::vector<Index> every(all_tokens);
  std::iota(every.begin(), every.end(), 0);
  const TokenRows rows = choice.tokens.is_every_token() ? TokenRows(block.count(), every)
                                                        : chosen_rows(encoder, choice, block);
  const Index tokens = std::ssize(rows[0]);
  if (tokens == 0 ||
      std::ranges::count(rows, rows[0].size(), &std::vector<Index>::size) < block.count())
    throw UsageError(
        "{}: {} must choose as many tokens in every prompt, and at least one; or use --mean",
        block.record().origin, choice_name(choice));
  const Index heads = choice.head ? 1 : all_heads;
  Shape shape{block.count()};
  if (!choice.tokens.position) shape.push_back(tokens);
  if (!choice.head && choice.point.heads > 0)
    shape.insert(is_scores ? shape.begin() + 1 : shape.end(), heads);
  shape.push_back(size);

  Tensor result(captured.dtype(), shape);
  const Tensor from = captured.reshaped({captured.size() / size, size});
  const Tensor to = result.reshaped({result.size() / size, size});
  const auto place = [=](Index prompt, Index token, Index of_tokens, Index head, Index of_heads) {
    return prompt * of_tokens * of_heads +
           (is_scores ? head * of_tokens + token : token * of_heads + head);
  };
  for (Index i = 0; i < block.count(); ++i) {
    for (Index pair = 0; pair < tokens * heads; ++pair) {
      const Index t = pair / heads;
      const Index h = pair % heads;
      std::ranges::copy(
          from.slice(place(i, rows[i][t], all_tokens, choice.head.value_or(h), all_heads), 1)
              .bytes(),
          to.slice(place(i, t, tokens, h, heads), 1).bytes().begin());
    }
  }
  return result;
}

MeanActivation::MeanActivation(Edit choice, const EncoderSpec& encoder)
    : choice_(std::move(choice)), encoder_(encoder), sum_(choice_.point.width) {
  if (choice_.point.rows == HookPoint::Rows::scores)
    throw UsageError("{} is no vector; without --hook, attn-dump gives the mean pattern",
                     choice_.point.name);
}

void MeanActivation::add(const Tensor& captured, const Prompts& block) {
  const Index width = choice_.point.width;
  const TokenRows rows = chosen_rows(encoder_, choice_, block);
  for (Index i = 0; i < block.count(); ++i) {
    prompts_ += rows[i].empty() ? 0 : 1;
    const Tensor tokens = captured.slice(i, 1).reshaped({captured.shape()[1], width});
    for (const Index row : rows[i]) {
      kernels<double>().add_scaled(
          width, 1 / static_cast<double>(rows[i].size()),
          tokens.slice(row, 1).converted(DType::f64).values<double>().data(), sum_.data());
    }
  }
}

Tensor MeanActivation::mean() const {
  if (prompts_ == 0) throw UsageError("{} chooses no token of any prompt", choice_name(choice_));
  const Index width = choice_.point.width;
  const Index heads = choice_.point.heads;
  const Tensor mean = Tensor::of(heads > 0 ? Shape{heads, width / heads} : Shape{width}, sum_);
  for (double& value : mean.values<double>()) value /= static_cast<double>(prompts_);
  return choice_.head ? mean.slice(*choice_.head, 1).reshaped({width / heads}) : mean;
}

}  // namespace iclab

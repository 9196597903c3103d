#include "analysis/probe/token_choices.h"

#include "core/error.h"
#include "core/text.h"

namespace iclab {
namespace {

Names default_token_kinds(Layout layout) {
  if (layout == Layout::interleaved) return {"x", "y"};
  return layout == Layout::stacked ? Names{"example", "query"} : Names{"all"};
}

TokenChoice kind_named(const std::string& name, const EncoderSpec& encoder, const Prompts& first) {
  const auto [kind, type, position] = parse_tokens(encoder, name);
  TokenChoice choice{Value::object({{"tokens", name}}), kind};
  if (type) {
    first.at("token_types");  // throws if there are none
    choice.conditions.push_back({"token_types", static_cast<double>(*type)});
  }
  return choice;
}

}  // namespace

std::vector<TokenChoice> token_choices(const ProbeOptions& options, const EncoderSpec& encoder,
                                       const Prompts& first) {
  std::vector<TokenChoice> choices;
  for (const auto& name :
       options.tokens.empty() ? default_token_kinds(encoder.layout) : options.tokens) {
    for (const auto& where : options.where.empty() ? Names{""} : options.where) {
      TokenChoice choice = at_place("--tokens", [&] { return kind_named(name, encoder, first); });
      if (!options.where.empty()) {
        choice.conditions.push_back(
            at_place("--where", [&] { return LatentCondition::parse(where, first); }));
        choice.fields.set("where", where);
      }
      if (!options.by_position) choices.push_back(choice);
      for (Index point = 0; options.by_position && point < first.positions(); ++point) {
        choices.emplace_back(choice).point = point;
        choices.back().fields.set("position", point);
      }
    }
  }
  return choices;
}

std::vector<std::vector<ProbeSample>> choose_samples(std::span<const TokenChoice> choices,
                                                     const EncoderSpec& encoder,
                                                     const Prompts& block) {
  if (choices.back().point && *choices.back().point + 1 < block.positions()) {
    throw UsageError(
        "{}: has {} points, but --by-position takes the positions from the first prompts, which "
        "have {}; put a longest prompt first",
        block.record().origin, block.positions(), *choices.back().point + 1);
  }
  const PromptViews<float> prompts(block);
  const Tensor rows = table_rows_of(block);
  std::vector<std::vector<ProbeSample>> all;
  for (const TokenChoice& choice : choices) {
    std::vector<ProbeSample>& samples = all.emplace_back();
    std::vector<TokenPlace> places;
    for (Index p = 0; p < prompts.size(); ++p) {
      if (p == 0 || prompts[p].length != prompts[p - 1].length) {
        places = select_tokens(encoder, choice.tokens, prompts[p].length, prompts[p].examples);
        std::erase_if(
            places, [&](TokenPlace place) { return choice.point && place.point != choice.point; });
      }
      for (const auto [row, point] : places)
        samples.push_back(
            {p, row, point,
             rows.size() > 0 ? rows.values<Index>()[p * block.positions() + point] : -1});
    }
    for (const auto& condition : choice.conditions) {
      const TargetValues values{latent_values(block, {condition.array})};
      std::erase_if(samples, [&](const ProbeSample& s) {
        return values.at(s.prompt, s.point)[0] != condition.value;
      });
    }
  }
  return all;
}

}  // namespace iclab

#include "analysis/intervene/hook_choice.h"

#include "core/error.h"
#include "core/warn_once.h"
#include "nn/mixers/mask.h"

namespace iclab {

std::vector<Edit> parse_hook_choice(const Network& network, const std::string& text) {
  const auto [glob, settings] = parse_named_settings(text);
  Edit edit;
  std::string tokens = "all";
  std::optional<Index> position;
  Options narrowing;
  narrowing.add("head", edit.head, kSizeOrZero, "");
  narrowing.add("tokens", tokens, "");
  narrowing.add("position", position, kPositions, "");
  narrowing.apply(settings, "a hook", "");
  edit.tokens = parse_tokens(network.spec().encoder, tokens);
  edit.tokens.position = position;
  std::vector<Edit> edits;
  for (const HookPoint& point : find_hooks(network, {glob})) {
    if (edit.head >= point.heads) {
      throw UsageError("{} has no head {}; valid: {}", point.name, *edit.head,
                       point.heads > 0 ? fmt::format("0..{}", point.heads - 1) : "none");
    }
    if (edit.tokens.kind == Tokens::query && point.rows == HookPoint::Rows::keys &&
        point.mask == Mask::labelled) {
      throw UsageError("{} has no query tokens, as only examples are keys; valid: all, example",
                       point.name);
    }
    edit.point = point;
    edits.push_back(edit);
  }
  return edits;
}

TokenRows chosen_rows(const EncoderSpec& encoder, const TokenSelector& tokens,
                      const Prompts& block) {
  if (tokens.type && (!block.has_tokens() || block.find("token_types") == nullptr)) {
    throw UsageError("{}: tokens={} needs prompts of tokens with token_types",
                     block.record().origin, *tokens.type);
  }
  const PromptViews<float> prompts(block);
  TokenRows rows;
  for (const Prompt<float>& prompt : prompts.all())
    rows.push_back(selected_rows(encoder, tokens, prompt));
  return rows;
}

TokenRows chosen_rows(const EncoderSpec& encoder, const Edit& edit, const Prompts& block) {
  TokenRows rows = chosen_rows(encoder, edit.tokens, block);
  // Where not every token is a key, the prompts are vectors, and all of one length.
  const TokenLayout layout(encoder, block.positions(), block.positions() - block.queries());
  const Index keys =
      edit.point.rows == HookPoint::Rows::keys ? key_count(edit.point.mask, layout) : kMaxCount;
  for (std::vector<Index>& own : rows) std::erase_if(own, [&](Index row) { return row >= keys; });
  return rows;
}

void ChoiceWatch::watch(const Edit& edit) {
  if (edit.tokens.type || edit.tokens.position) watched_.push_back({edit});
}

void ChoiceWatch::add(const Prompts& block) {
  for (auto& [edit, is_met, reaches_a_score] : watched_) {
    if (reaches_a_score) continue;
    const TokenRows rows = chosen_rows(encoder_, edit, block);
    const PromptViews<float> prompts(block);
    for (Index i = 0; i < prompts.size(); ++i) {
      if (rows[i].empty()) continue;
      is_met = true;
      const TokenLayout layout(encoder_, prompts[i]);
      for (Index t = 0; t < prompts[i].length; ++t)
        reaches_a_score |= prompts[i].weight_at(t) > 0 && layout.row_of(t) >= rows[i].front();
    }
  }
}

void ChoiceWatch::require_all_met() const {
  for (const Watched& w : watched_) {
    if (w.is_met) continue;
    if (const auto position = w.edit.tokens.position)
      throw UsageError("no prompt has the position {} at {}", *position, w.edit.point.name);
    throw UsageError("tokens={} matches nothing in the token_types of one task's prompts",
                     w.edit.tokens.type.value_or(0));
  }
}

void ChoiceWatch::warn_if_after_scores() const {
  for (const Watched& w : watched_) {
    if (w.reaches_a_score || !w.edit.tokens.position) continue;
    warn_once(fmt::format("the position {} comes after every scored token, so it changes no score",
                          *w.edit.tokens.position));
  }
}

}  // namespace iclab

#include "model/selectors.h"

#include <numeric>

#include "core/error.h"
#include "core/text.h"

namespace iclab {

std::vector<HookPoint> every_hook(const Network& network) {
  std::vector<HookPoint> all = network.hook_points();
  std::ranges::copy(network.hooks_on_request(), std::back_inserter(all));
  std::ranges::sort(all, {}, &HookPoint::number);
  return all;
}

std::vector<HookPoint> find_hooks(const Network& network, const std::vector<std::string>& globs) {
  std::vector<HookPoint> all = every_hook(network);
  const auto matches = [](const std::string& glob, const HookPoint& point) {
    return matches_glob(glob, point.name) &&
           (!point.is_on_request || glob.ends_with(short_name(point)));
  };
  for (const auto& glob : globs) {
    if (std::ranges::none_of(all, [&](const HookPoint& point) { return matches(glob, point); }))
      fail_unknown("hook", glob, names_in(network.hook_points()));
  }
  std::erase_if(all, [&](const HookPoint& point) {
    return std::ranges::none_of(globs, [&](const auto& glob) { return matches(glob, point); });
  });
  return all;
}

const HookPoint* find_block_hook(const Network& network, Index block, std::string_view name) {
  const std::string whole = block_prefix(block).append(name);
  for (const auto* list : {&network.hook_points(), &network.hooks_on_request()}) {
    const auto found = std::ranges::find(*list, whole, &HookPoint::name);
    if (found != list->end()) return &*found;
  }
  return nullptr;
}

HookPoint block_hook(const Network& network, Index block, std::string_view name) {
  if (const HookPoint* point = find_block_hook(network, block, name)) return *point;
  fail_unknown("hook", block_prefix(block).append(name), names_in(network.hook_points()));
}

std::string_view short_name(const HookPoint& point) {
  constexpr std::string_view kPrefix = "hook_";
  return std::string_view(point.name).substr(point.name.rfind(kPrefix) + kPrefix.size());
}

std::string HeadId::text() const { return fmt::format("{}.{}", layer, head); }

void require_layer(const Spec& spec, Index layer) {
  if (layer >= 0 && layer < std::ssize(spec.blocks)) return;
  throw UsageError("there is no layer {}; valid: 0..{}", layer, std::ssize(spec.blocks) - 1);
}

void refuse_other_mixer(const Spec& spec, Index layer) {
  require_layer(spec, layer);
  if (!spec.blocks[layer].has_other_mixer()) return;
  throw UsageError("layer {} has no attention; its mixer is {}", layer,
                   spec.blocks[layer].mixer->kind);
}

void require_head(const Spec& spec, HeadId id) {
  require_layer(spec, id.layer);
  const Index heads = spec.blocks[id.layer].head_count();
  if (heads == 0) refuse_other_mixer(spec, id.layer);
  if (id.head >= 0 && id.head < heads) return;
  throw UsageError("layer {} has no head {}; valid: {}", id.layer, id.head,
                   heads > 0 ? fmt::format("0..{}", heads - 1) : "none");
}

HeadId parse_head(const Spec& spec, const std::string& text) {
  const auto parts = split(text, '.');
  const auto layer = parse_integer(parts.front());
  const auto head = parse_integer(parts.back());
  if (parts.size() != 2 || !layer || !head)
    throw UsageError("{} is not LAYER.HEAD, as in 0.3", excerpt(text));
  require_head(spec, {*layer, *head});
  return {*layer, *head};
}

TokenSelector parse_tokens(const EncoderSpec& encoder, const std::string& text) {
  if (const auto type = parse_integer(text)) return {.type = type};
  Names valid{"all"};
  if (encoder.layout == Layout::interleaved) valid = names_of(Tokens{});
  if (encoder.layout == Layout::stacked || encoder.layout == Layout::inputs)
    valid = {"all", "example", "query"};
  if (std::ranges::count(valid, text) > 0) return {from_name<Tokens>(text)};
  if (encoder.layout == Layout::tokens) valid.emplace_back("a number in the prompts' token_types");
  fail_unknown("kind of token for this model", text, valid);
}

std::vector<TokenPlace> select_tokens(const EncoderSpec& encoder, Tokens tokens, Index length,
                                      Index examples) {
  const TokenLayout layout(encoder, length, examples);
  std::vector<TokenPlace> places;
  for (Index point = 0; point < length; ++point) {
    const bool is_example = point < examples;
    if (tokens == (is_example ? Tokens::query : Tokens::example)) continue;
    if (tokens != Tokens::y) places.push_back({layout.row_of(point), point});
    if (tokens != Tokens::x && is_example && encoder.layout == Layout::interleaved)
      places.push_back({layout.row_of(point) + 1, point});
  }
  return places;
}

template <class T>
std::vector<Index> selected_rows(const EncoderSpec& encoder, const TokenSelector& tokens,
                                 const Prompt<T>& prompt) {
  std::vector<Index> rows;
  Index end = 0;  // from which a negative position counts
  if (tokens.kind == Tokens::all && !tokens.type) {
    rows.resize(TokenLayout(encoder, prompt).tokens());
    std::iota(rows.begin(), rows.end(), 0);
    end -= prompt.answer_tokens;
  } else {
    for (const auto place : select_tokens(encoder, tokens.kind, prompt.length, prompt.examples)) {
      if (!tokens.type ||
          (prompt.token_types != nullptr ? prompt.token_types[place.point] : 0) == *tokens.type)
        rows.push_back(place.row);
    }
  }
  if (!tokens.position) return rows;
  const Index place = *tokens.position + (*tokens.position < 0 ? std::ssize(rows) + end : 0);
  return place >= 0 && place < std::ssize(rows) ? std::vector{rows[place]} : std::vector<Index>();
}

template std::vector<Index> selected_rows(const EncoderSpec&, const TokenSelector&,
                                          const Prompt<float>&);
template std::vector<Index> selected_rows(const EncoderSpec&, const TokenSelector&,
                                          const Prompt<double>&);

}  // namespace iclab

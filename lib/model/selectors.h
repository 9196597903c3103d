#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nn/network.h"
#include "nn/token_layout.h"

// Finding the parts of a network that a user names. What does not exist is an error that lists what
// does.
namespace iclab {

// In the order of the forward pass, with those on request.
std::vector<HookPoint> every_hook(const Network& network);
// In that order. A hook on request matches only a glob that has its name.
std::vector<HookPoint> find_hooks(const Network& network, const std::vector<std::string>& globs);
// Such as "attn.hook_z" of block 2.
HookPoint block_hook(const Network& network, Index block, std::string_view name);
// Null if the block has none of that name.
const HookPoint* find_block_hook(const Network& network, Index block, std::string_view name);
// "z" for "blocks.2.attn.hook_z".
std::string_view short_name(const HookPoint& point);

struct HeadId {
  Index layer = 0;
  Index head = 0;
  std::string text() const;
};
HeadId parse_head(const Spec& spec, const std::string& text);  // "LAYER.HEAD", from 0
void require_layer(const Spec& spec, Index layer);
// For options that need the layer's attention.
void refuse_other_mixer(const Spec& spec, Index layer);
void require_head(const Spec& spec, HeadId id);

// Kinds of token. In the interleaved layout a point has an x token and, unless it is a query, a y
// token; elsewhere it has one.
enum class Tokens { all, x, y, example, query };
inline Names names_of(Tokens /*unused*/) { return {"all", "x", "y", "example", "query"}; }

// Tokens as a user names them: by their kind, or by their number in the prompts' `token_types`; and
// perhaps only one of those.
struct TokenSelector {
  Tokens kind = Tokens::all;
  std::optional<Index> type{};
  // From 0, or if negative from the end. Of all the tokens, the end is that of any question.
  std::optional<Index> position{};

  bool is_every_token() const { return kind == Tokens::all && !type && !position; }
};
TokenSelector parse_tokens(const EncoderSpec& encoder, const std::string& text);

struct TokenPlace {
  Index row;
  Index point;
};
std::vector<TokenPlace> select_tokens(const EncoderSpec& encoder, Tokens tokens, Index length,
                                      Index examples);

// The prompt's tokens that are selected, ascending. Only `all` has a BOS token. T is float or
// double.
template <class T>
std::vector<Index> selected_rows(const EncoderSpec& encoder, const TokenSelector& tokens,
                                 const Prompt<T>& prompt);

}  // namespace iclab

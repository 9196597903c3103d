#pragma once

#include <optional>
#include <string>
#include <vector>

#include "nn/network.h"
#include "nn/token_layout.h"

// Finding the parts of a network that a user names. What does not exist is an error that lists what
// does.
namespace iclab {

// In the order of the forward pass.
std::vector<HookPoint> find_hooks(const Network& network, const std::vector<std::string>& globs);
// Such as "attn.hook_z" of block 2.
HookPoint block_hook(const Network& network, Index block, std::string_view name);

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

// Tokens as a user names them: by their kind, or by their number in the prompts' `token_types`.
struct TokenSelector {
  Tokens kind = Tokens::all;
  std::optional<Index> type{};
};
TokenSelector parse_tokens(const EncoderSpec& encoder, const std::string& text);

struct TokenPlace {
  Index row;
  Index point;
};
std::vector<TokenPlace> select_tokens(const EncoderSpec& encoder, Tokens tokens, Index length,
                                      Index examples);

}  // namespace iclab

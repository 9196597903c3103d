#pragma once

#include "model/edits.h"

namespace iclab {

inline constexpr const char* kHookChoice = "HOOK[:head=H,tokens=KIND,position=P]";
inline constexpr Range kPositions{-(1 << 30), 1 << 30};

// The hooks that such a text names, each with its head and tokens, as edits to zero.
std::vector<Edit> parse_hook_choice(const Network& network, const std::string& text);

// For each prompt, the chosen tokens.
using TokenRows = std::vector<std::vector<Index>>;
TokenRows chosen_rows(const EncoderSpec& encoder, const TokenSelector& tokens,
                      const Prompts& block);
// Those of them that have a row at the edit's hook.
TokenRows chosen_rows(const EncoderSpec& encoder, const Edit& edit, const Prompts& block);

// An edit that touches no token would pass for one with no effect, so it is refused.
class ChoiceWatch {
 public:
  explicit ChoiceWatch(const EncoderSpec& encoder) : encoder_(encoder) {}

  void watch(const Edit& edit);
  void add(const Prompts& block);
  void require_all_met() const;
  // For a causal model.
  void warn_if_after_scores() const;

 private:
  struct Watched {
    Edit edit;
    bool is_met = false;
    bool reaches_a_score = false;
  };
  EncoderSpec encoder_;
  std::vector<Watched> watched_;
};

}  // namespace iclab

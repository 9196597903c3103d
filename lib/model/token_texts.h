#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "io/records/prompt_views.h"
#include "model/model.h"
#include "tokenizer/tokenizer.h"

namespace iclab {

// Null unless the model carries a vocabulary that can be run.
std::unique_ptr<Tokenizer> own_tokenizer(const Model& model);

// What a reader calls a model's tokens and classes.
class TokenTexts {
 public:
  explicit TokenTexts(const Model& model);

  const Tokenizer* tokenizer() const { return tokenizer_.get(); }  // may be null
  // Its text, or else its number. A token that the model puts in front is "BOS".
  std::string of_token(Index id) const;
  // Its name, or the text of the token that it stands for.
  std::optional<std::string> of_class(Index number) const;

 private:
  std::unique_ptr<Tokenizer> tokenizer_;
  std::vector<std::string> class_names_;
  Index vocab_;
  bool predicts_tokens_;
};

// The token at each position of some prompts, where they all have the same one.
class SharedTokens {
 public:
  // The prompt's token in this row counts as being at that position. Vectors add nothing.
  void add(Index position, const EncoderSpec& encoder, const Prompt<double>& prompt, Index row);
  std::optional<Index> at(Index position) const;

 private:
  std::map<Index, std::optional<Index>> ids_;  // null where the prompts differ
};

}  // namespace iclab

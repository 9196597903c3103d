#include "model/token_texts.h"

#include "core/error.h"

namespace iclab {

std::unique_ptr<Tokenizer> own_tokenizer(const Model& model) {
  if (!model.imported || model.imported->vocabulary_hash.empty()) return nullptr;
  return at_place(model.origin,
                  [&] { return std::make_unique<Tokenizer>(vocabulary_files_in(model.files)); });
}

TokenTexts::TokenTexts(const Model& model)
    : tokenizer_(own_tokenizer(model)),
      class_names_(model.class_names),
      vocab_(model.spec.encoder.vocab),
      predicts_tokens_(model.spec.readout.outputs == vocab_) {}

std::string TokenTexts::of_token(Index id) const {
  if (id == vocab_) return "BOS";
  const auto token = static_cast<TokenId>(id);
  return tokenizer_ ? tokenizer_->decode({&token, 1}) : std::to_string(id);
}

std::optional<std::string> TokenTexts::of_class(Index number) const {
  if (number >= 0 && number < std::ssize(class_names_)) return class_names_[number];
  if (tokenizer_ && predicts_tokens_ && number >= 0 && number < vocab_) return of_token(number);
  return std::nullopt;
}

void SharedTokens::add(Index position, const EncoderSpec& encoder, const Prompt<double>& prompt,
                       Index row) {
  if (prompt.tokens == nullptr) return;
  const Index point = row - (encoder.bos ? 1 : 0);
  const Index id = point < 0 ? encoder.vocab : prompt.tokens[point];
  std::optional<Index>& shared = ids_.try_emplace(position, id).first->second;
  if (shared != id) shared.reset();
}

std::optional<Index> SharedTokens::at(Index position) const {
  const auto found = ids_.find(position);
  return found == ids_.end() ? std::nullopt : found->second;
}

}  // namespace iclab

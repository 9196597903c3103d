#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "tokenizer/vocabulary.h"

namespace iclab {

// One way to cut text that holds no added token into tokens.
class Subwords {
 public:
  virtual ~Subwords() = default;
  virtual std::u32string normalised(std::u32string_view text) const { return std::u32string(text); }
  virtual void append(std::u32string_view normalised, TokenIds& ids) const = 0;
  // Undoes that for one token. The result may end inside a character.
  virtual void append_spelling(std::string_view token, std::string& text) const = 0;
};

// The vocabulary must outlive them.
std::unique_ptr<Subwords> make_word_piece(const Vocabulary& vocabulary);
std::unique_ptr<Subwords> make_byte_pairs(const Vocabulary& vocabulary);

struct Encoding {
  TokenIds ids;
  Index second = 0;  // where the second text of a pair starts; the size, if there is none
  bool is_cut = false;
};

// Gives the ids of Hugging Face's `tokenizers` for WordPiece and for byte-level byte pairs.
class Tokenizer {
 public:
  explicit Tokenizer(const VocabularyFiles& files);
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;

  Index size() const { return std::ssize(tokens_); }  // one more than the largest id
  // Whether it is WordPiece, as in [CLS] a [SEP] b [SEP], for a model that reads both ways.
  bool frames() const { return vocabulary_.scheme == Vocabulary::Scheme::word_piece; }

  // Of its tokens, merges and rules for case and cutting, so the same for every layout of the
  // files.
  std::string digest() const;

  // To fit into `most` tokens, the longer text is cut first.
  Encoding encode(std::string_view text, std::optional<std::string_view> pair = {},
                  Index most = kMaxCount) const;
  // Without the tokens that the vocabulary puts around a text.
  TokenIds encode_unframed(std::string_view text) const { return ids_of(text); }
  // The text of these tokens, special ones included. An id without a token adds nothing, and bytes
  // that are not UTF-8 become U+FFFD.
  std::string decode(std::span<const TokenId> ids) const;

 private:
  struct Whole {
    std::u32string text;
    const AddedToken* token;
  };
  template <class Between>
  void find_whole(std::u32string_view text, const std::vector<Whole>& tokens, TokenIds& ids,
                  const Between& between) const;
  TokenIds ids_of(std::string_view text) const;

  Vocabulary vocabulary_;
  std::unique_ptr<Subwords> subwords_;
  std::vector<Whole> raw_, normalised_;   // the added tokens, longest first
  std::vector<std::string_view> tokens_;  // by id
};

}  // namespace iclab

#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "tokenizer/vocabulary.h"

namespace iclab {

// One way to cut text that holds no added token into tokens.
class Subwords {
 public:
  virtual ~Subwords() = default;
  virtual std::u32string normalised(std::u32string_view text) const { return std::u32string(text); }
  virtual void append(std::u32string_view normalised, TokenIds& ids) const = 0;
};

// The vocabulary must outlive them.
std::unique_ptr<Subwords> make_word_piece(const Vocabulary& vocabulary);
std::unique_ptr<Subwords> make_byte_pairs(const Vocabulary& vocabulary);

struct Encoding {
  TokenIds ids;
  Index second = 0;  // where the second text of a pair starts; the size, if there is none
  bool is_cut = false;
};

// Gives the ids of Hugging Face's `tokenizers` for the tokenizers of BERT and GPT-2.
class Tokenizer {
 public:
  explicit Tokenizer(const VocabularyFiles& files);
  Tokenizer(const Tokenizer&) = delete;
  Tokenizer& operator=(const Tokenizer&) = delete;

  Index size() const { return size_; }  // one more than the largest id
  // Whether it is WordPiece, as in [CLS] a [SEP] b [SEP], for a model that reads both ways.
  bool frames() const { return vocabulary_.scheme == Vocabulary::Scheme::word_piece; }

  // Of its tokens, merges and rules for case, so the same for every layout of the files.
  std::string digest() const;

  // To fit into `most` tokens, the longer text is cut first.
  Encoding encode(std::string_view text, std::optional<std::string_view> pair = {},
                  Index most = kMaxCount) const;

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
  std::vector<Whole> raw_, normalised_;  // the added tokens, longest first
  Index size_ = 0;
};

}  // namespace iclab

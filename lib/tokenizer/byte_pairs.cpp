// GPT-2's tokens: cut into runs of one class of character, and merge the bytes of each run in
// pairs.
#include <array>
#include <queue>
#include <tuple>

#include "core/error.h"
#include "tokenizer/splitter.h"
#include "tokenizer/tokenizer.h"
#include "tokenizer/unicode.h"

namespace iclab {
namespace {

// An English contraction, or characters of one class with the space before them. Blanks leave their
// last one to what follows. They are spelt out, since PCRE2's \s also takes U+180E.
constexpr std::u32string_view kGpt2Pattern =
    UR"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\t-\r\x85\p{Z}\p{L}\p{N}]+)"
    UR"(|[\t-\r\x85\p{Z}]+(?![^\t-\r\x85\p{Z}])|[\t-\r\x85\p{Z}]+)";

class BytePairs : public Subwords {
 public:
  // The files spell a byte as its Latin-1 character if that is visible, and the other bytes as
  // the characters from U+0100 on.
  explicit BytePairs(const Vocabulary& vocabulary)
      : adds_leading_space_(vocabulary.adds_leading_space) {
    char32_t spare = 0x100;
    for (char32_t byte = 0; byte < 0x100; ++byte) {
      const bool is_visible = !is_white_space(byte) && !is_invisible(byte);
      const auto found = vocabulary.ids.find(utf8_of(std::u32string{is_visible ? byte : spare++}));
      bytes_[byte] = found != vocabulary.ids.end() ? found->second : kNone;
    }
    for (Index rank = 0; rank < std::ssize(vocabulary.merges); ++rank) {
      const auto& [left, right] = vocabulary.merges[rank];
      merges_[key_of(vocabulary.id_of(left), vocabulary.id_of(right))] = {
          rank, vocabulary.id_of(left + right)};
    }
  }

  void append(std::u32string_view text, TokenIds& ids) const override {
    if (adds_leading_space_ && text[0] != ' ') return append(U" " + std::u32string(text), ids);
    for (const std::u32string_view run : splitter_.pieces(text)) append_run(utf8_of(run), ids);
  }

 private:
  static constexpr TokenId kNone = -1;
  struct Merge {
    Index rank;
    TokenId result;
  };
  struct Symbol {
    TokenId id;  // kNone once its left neighbour has taken it in
    Index previous, next;
  };

  static std::uint64_t key_of(TokenId left, TokenId right) {
    return std::uint64_t{static_cast<std::uint32_t>(left)} << 32 |
           static_cast<std::uint32_t>(right);
  }

  const Merge* merge_at(const std::vector<Symbol>& symbols, Index i) const {
    if (i < 0 || symbols[i].next == std::ssize(symbols)) return nullptr;
    const auto found = merges_.find(key_of(symbols[i].id, symbols[symbols[i].next].id));
    return found != merges_.end() ? &found->second : nullptr;
  }

  // Lowest rank first and then leftmost, from a heap, so that a long run is not quadratic.
  void append_run(std::string_view run, TokenIds& ids) const {
    std::vector<Symbol> symbols;
    for (const unsigned char byte : run) {
      if (bytes_[byte] == kNone) throw UsageError("the vocabulary lacks the byte {:#04x}", byte);
      symbols.push_back({bytes_[byte], std::ssize(symbols) - 1, std::ssize(symbols) + 1});
    }
    using Candidate = std::pair<Index, Index>;  // rank and place
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto consider = [&](Index i) {
      if (const Merge* merge = merge_at(symbols, i)) candidates.emplace(merge->rank, i);
    };
    for (Index i = 0; i < std::ssize(symbols); ++i) consider(i);
    while (!candidates.empty()) {
      const auto [rank, i] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(symbols, i);
      if (merge == nullptr || merge->rank != rank) continue;  // one of the two has changed
      Symbol& right = symbols[symbols[i].next];
      symbols[i] = {merge->result, symbols[i].previous, right.next};
      right.id = kNone;
      if (right.next < std::ssize(symbols)) symbols[right.next].previous = i;
      consider(symbols[i].previous);
      consider(i);
    }
    for (Index i = 0; i < std::ssize(symbols); i = symbols[i].next) ids.push_back(symbols[i].id);
  }

  Splitter splitter_{kGpt2Pattern};
  bool adds_leading_space_;
  std::array<TokenId, 256> bytes_{};
  std::unordered_map<std::uint64_t, Merge> merges_;
};

}  // namespace

std::unique_ptr<Subwords> make_byte_pairs(const Vocabulary& vocabulary) {
  return std::make_unique<BytePairs>(vocabulary);
}

}  // namespace iclab

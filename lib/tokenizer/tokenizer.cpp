#include "tokenizer/tokenizer.h"

#include <algorithm>

#include "core/error.h"
#include "core/hash.h"
#include "tokenizer/unicode.h"

namespace iclab {
namespace {

// The shorter keeps up to half of the room. Where they are as long, that is the first.
void cut_to_fit(TokenIds& first, TokenIds& second, std::size_t room) {
  TokenIds& shorter = first.size() <= second.size() ? first : second;
  TokenIds& longer = &shorter == &first ? second : first;
  shorter.resize(std::min(shorter.size(), room / 2));
  longer.resize(room - shorter.size());
}

}  // namespace

Tokenizer::Tokenizer(const VocabularyFiles& files)
    : vocabulary_(parse_vocabulary(files)),
      subwords_(frames() ? make_word_piece(vocabulary_) : make_byte_pairs(vocabulary_)) {
  for (const auto& entry : vocabulary_.ids) size_ = std::max<Index>(size_, entry.second + 1);
  for (const AddedToken& token : vocabulary_.added) {
    size_ = std::max<Index>(size_, token.id + 1);
    std::u32string text = code_points(token.text);
    if (token.normalised) text = subwords_->normalised(text);
    if (!text.empty()) (token.normalised ? normalised_ : raw_).push_back({text, token.id});
  }
  for (auto* tokens : {&raw_, &normalised_})
    std::ranges::stable_sort(*tokens, std::greater(), [](const Whole& t) { return t.text.size(); });
}

std::string Tokenizer::digest() const {
  std::vector<std::string_view> tokens(size_);
  for (const auto& [token, id] : vocabulary_.ids)
    tokens[id] = std::max<std::string_view>(tokens[id], token);
  for (const AddedToken& token : vocabulary_.added) tokens[token.id] = token.text;
  Hash hash;
  hash.add(fmt::format("{} {}", vocabulary_.lowers, vocabulary_.strips_accents));
  for (const std::string_view token : tokens) hash.add("\n").add(token);
  for (const auto& [left, right] : vocabulary_.merges) hash.add("\n").add(left).add(" ").add(right);
  return hash.digest();
}

// Appends the ids of these tokens where they occur, and calls between(text) for what lies between.
template <class Between>
void Tokenizer::find_whole(std::u32string_view text, const std::vector<Whole>& tokens,
                           TokenIds& ids, const Between& between) {
  std::size_t start = 0;
  for (std::size_t at = 0; at < text.size();) {
    const auto found = std::ranges::find_if(
        tokens, [&](const Whole& token) { return text.substr(at).starts_with(token.text); });
    if (found == tokens.end()) {
      ++at;
      continue;
    }
    if (at > start) between(text.substr(start, at - start));
    ids.push_back(found->id);
    start = at += found->text.size();
  }
  if (start < text.size()) between(text.substr(start));
}

TokenIds Tokenizer::ids_of(std::string_view text) const {
  TokenIds ids;
  find_whole(code_points(text), raw_, ids, [&](std::u32string_view raw) {
    find_whole(subwords_->normalised(raw), normalised_, ids,
               [&](std::u32string_view plain) { subwords_->append(plain, ids); });
  });
  return ids;
}

Encoding Tokenizer::encode(std::string_view text, std::optional<std::string_view> pair,
                           Index most) const {
  TokenIds first = ids_of(text);
  TokenIds second = ids_of(pair.value_or(""));
  const Index texts = pair ? 2 : 1;
  const Index room = most - (frames() ? texts + 1 : 0);
  if (room < texts) throw UsageError("--length {} leaves no room for the text", most);
  const bool is_cut = std::ssize(first) + std::ssize(second) > room;
  if (is_cut) cut_to_fit(first, second, room);
  if (frames()) {
    first.insert(first.begin(), vocabulary_.id_of(vocabulary_.opening));
    first.push_back(vocabulary_.id_of(vocabulary_.separator));
    if (pair) second.push_back(first.back());
  }
  const Index boundary = std::ssize(first);
  first.insert(first.end(), second.begin(), second.end());
  return {std::move(first), boundary, is_cut};
}

}  // namespace iclab

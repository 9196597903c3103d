#include "tokenizer/vocabulary.h"

#include <algorithm>

#include "core/error.h"
#include "core/options.h"
#include "core/text.h"
#include "io/files/text_encoding.h"
#include "io/records/json.h"
#include "tokenizer/field_rules.h"
#include "tokenizer/vocabulary_parts.h"

namespace iclab {
namespace {

using Scheme = Vocabulary::Scheme;

Value json_in(const VocabularyFiles& files, const std::string& name) {
  if (!files.contains(name)) return Value::object();
  return at_place(name, [&] { return parse_json(without_byte_order_mark(files.at(name))); });
}

std::vector<std::string> lines_in(const VocabularyFiles& files, const std::string& name) {
  auto lines = split(without_byte_order_mark(files.at(name)), '\n');
  if (lines.back().empty()) lines.pop_back();
  for (auto& line : lines) line.erase(line.find_last_not_of(" \t\r") + 1);
  return lines;
}

void read_separate_files(Vocabulary& vocabulary, const VocabularyFiles& files,
                         std::optional<Scheme> scheme) {
  if (files.contains("vocab.txt") && scheme != Scheme::byte_pairs) {
    Index id = 0;
    for (const auto& token : lines_in(files, "vocab.txt")) vocabulary.ids[token] = checked_id(id++);
  } else if (files.contains("vocab.json") && files.contains("merges.txt")) {
    vocabulary.scheme = Scheme::byte_pairs;
    add_ids(vocabulary, json_in(files, "vocab.json"));
    for (const auto& line : lines_in(files, "merges.txt")) {
      if (line.empty() || line.starts_with("#version")) continue;
      at_place("merges.txt", [&] { add_merge(vocabulary, line); });
    }
  } else {
    throw UsageError("a vocabulary needs tokenizer.json, vocab.txt, or vocab.json and merges.txt");
  }
}

// `tokenizers` numbers added tokens on from the rest, whatever their files say.
void require_ids_in_order(const Vocabulary& vocabulary) {
  std::vector<AddedToken> tokens = vocabulary.added;
  std::ranges::sort(tokens, {}, &AddedToken::id);
  Index next = std::ssize(vocabulary.ids);
  for (const AddedToken& token : tokens) {
    if (token.id == kNoToken) continue;
    const auto known = vocabulary.ids.find(token.text);
    const Index theirs = known != vocabulary.ids.end() ? known->second : next++;
    if (token.id == theirs) continue;
    throw UsageError("the added token {} has the id {}, but transformers would give it {}",
                     excerpt(token.text), token.id, theirs);
  }
}

// Prompts have the type 0 up to some token of a pair, and then 1.
void require_plain_types(const Frame& frame) {
  const auto& [single, pair] = frame;
  if (std::ranges::count(single, 0, &Frame::Slot::type) < std::ssize(single) ||
      !std::ranges::is_sorted(pair, {}, &Frame::Slot::type) || pair.front().type != 0 ||
      pair.back().type > 1) {
    throw UsageError("tokenizer.json: the type_id values of its post_processor are not supported");
  }
}

}  // namespace

bool flag_in(const Value& object, std::string_view key, bool fallback) {
  return object.has(key) ? at_place(key, [&] { return object.get(key).as_bool(); }) : fallback;
}

TokenId checked_id(const Value& id) {
  const Index number = id.as_integer();
  if (number < 0 || static_cast<double>(number) >= kSize.high)
    throw UsageError("the token id {} is outside 0..{}", number, kSize.high - 1);
  return static_cast<TokenId>(number);
}

void add_ids(Vocabulary& vocabulary, const Value& ids) {
  for (const auto& [token, id] : ids.as_object()) vocabulary.ids[token] = checked_id(id);
}

void add_merge(Vocabulary& vocabulary, const Value& merge) {
  const Value pair = merge.is_string() ? Value::array_of(split(merge.as_string(), ' ')) : merge;
  const auto& parts = pair.as_array();
  if (parts.size() != 2) throw UsageError("the merge {} is not a pair", excerpt(merge.text()));
  vocabulary.merges.emplace_back(parts[0].as_string(), parts[1].as_string());
}

AddedToken added_token_of(const Value& token, TokenId id) {
  if (token.is_string()) return {.text = token.as_string(), .id = id, .special = true};
  const std::string& text = token.at("content").as_string();
  const FieldRules rules{
      .honoured = {"id", "content", "normalized", "special", "single_word", "lstrip", "rstrip"},
      .harmless = {"__type"}};
  at_place("the added token " + excerpt(text), [&] { rules.check(token); });
  const bool is_special = flag_in(token, "special", id == kNoToken);
  return {.text = text,
          .id = id,
          .normalised = flag_in(token, "normalized", !is_special),
          .special = is_special,
          .single_word = flag_in(token, "single_word", false),
          .strips_left = flag_in(token, "lstrip", false),
          .strips_right = flag_in(token, "rstrip", false)};
}

void add_if_new(Vocabulary& vocabulary, const AddedToken& token) {
  if (vocabulary.added_texts.insert(token.text).second) vocabulary.added.push_back(token);
}

Frame bert_frame(TokenId opening, TokenId separator) {
  return {{{opening, 0}, {kNoToken, 0}, {separator, 0}},
          {{opening, 0}, {kNoToken, 0}, {separator, 0}, {kNoToken, 1}, {separator, 1}}};
}

TokenId Vocabulary::id_of(const std::string& token) const {
  const auto found = ids.find(token);
  if (found == ids.end()) throw UsageError("the vocabulary lacks the token {}", excerpt(token));
  return found->second;
}

TokenId Vocabulary::whole_id_of(const std::string& token) const {
  const auto found = std::ranges::find(added, token, &AddedToken::text);
  return found != added.end() && found->id != kNoToken ? found->id : id_of(token);
}

Vocabulary parse_vocabulary(const VocabularyFiles& files) {
  const TokenizerConfig config(json_in(files, "tokenizer_config.json"),
                               json_in(files, "special_tokens_map.json"));
  Vocabulary vocabulary;
  at_place("tokenizer_config.json", [&] { config.add_listed_tokens(vocabulary); });
  const bool is_whole = files.contains("tokenizer.json");
  std::optional<Frame> stored;
  if (is_whole) {
    const Value whole = json_in(files, "tokenizer.json");
    stored = at_place("tokenizer.json", [&] { return read_tokenizer_json(vocabulary, whole); });
  } else {
    read_separate_files(vocabulary, files, config.scheme());
  }
  if (config.scheme().value_or(vocabulary.scheme) != vocabulary.scheme)
    throw UsageError(
        "tokenizer_config.json: its tokenizer_class is for another kind of vocabulary");
  config.add_other_tokens(vocabulary, json_in(files, "added_tokens.json"));
  require_ids_in_order(vocabulary);
  at_place("tokenizer_config.json", [&] { config.apply_settings(vocabulary, is_whole); });
  if (vocabulary.scheme == Scheme::word_piece) vocabulary.id_of(vocabulary.unknown);
  vocabulary.frame = config.frame(vocabulary, stored, is_whole);
  if (vocabulary.scheme == Scheme::word_piece) require_plain_types(vocabulary.frame);
  return vocabulary;
}

}  // namespace iclab

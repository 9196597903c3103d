#include "tokenizer/vocabulary.h"

#include <algorithm>

#include "core/error.h"
#include "core/options.h"
#include "core/text.h"
#include "io/files/text_encoding.h"
#include "io/records/json.h"

namespace iclab {
namespace {

using Scheme = Vocabulary::Scheme;

bool flag_in(const Value& object, std::string_view key, bool fallback) {
  return object.has(key) ? at_place(key, [&] { return object.get(key).as_bool(); }) : fallback;
}

TokenId checked_id(const Value& id) {
  const Index number = id.as_integer();
  if (number < 0 || static_cast<double>(number) >= kSize.high)
    throw UsageError("the token id {} is outside 0..{}", number, kSize.high - 1);
  return static_cast<TokenId>(number);
}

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

void add_ids(Vocabulary& vocabulary, const Value& ids) {
  for (const auto& [token, id] : ids.as_object()) vocabulary.ids[token] = checked_id(id);
}

// "a b", or ["a", "b"].
void add_merge(Vocabulary& vocabulary, const Value& merge) {
  const Value pair = merge.is_string() ? Value::array_of(split(merge.as_string(), ' ')) : merge;
  const auto& parts = pair.as_array();
  if (parts.size() != 2) throw UsageError("the merge {} is not a pair", excerpt(merge.text()));
  vocabulary.merges.emplace_back(parts[0].as_string(), parts[1].as_string());
}

void add_whole_token(Vocabulary& vocabulary, const Value& token, const Value& id) {
  const std::string& text = token.at("content").as_string();
  for (const char* rule : {"single_word", "lstrip", "rstrip"}) {
    if (flag_in(token, rule, false))
      throw UsageError("the added token {} has {}, which is not supported", excerpt(text), rule);
  }
  vocabulary.added.push_back({text, checked_id(id), flag_in(token, "normalized", false)});
}

void require_part(const Value& whole, std::string_view part, std::string_view expected) {
  const Value& type = whole.get(part).get("type");
  if (expected.empty() ? type.is_null() : type == expected) return;
  throw UsageError("its {} is {}; only the tokenizers of BERT and GPT-2 are supported", part,
                   type.is_null() ? "missing" : excerpt(type.text()));
}

void read_word_piece(Vocabulary& vocabulary, const Value& whole) {
  require_part(whole, "normalizer", "BertNormalizer");
  require_part(whole, "pre_tokenizer", "BertPreTokenizer");
  const Value& normaliser = whole.get("normalizer");
  vocabulary.cleans = flag_in(normaliser, "clean_text", true);
  vocabulary.parts_ideographs = flag_in(normaliser, "handle_chinese_chars", true);
  vocabulary.lowers = flag_in(normaliser, "lowercase", true);
  vocabulary.strips_accents = flag_in(normaliser, "strip_accents", vocabulary.lowers);
  const Value& model = whole.get("model");
  vocabulary.unknown = model.at("unk_token").as_string();
  vocabulary.continuation = model.at("continuing_subword_prefix").as_string();
  vocabulary.longest_word = model.at("max_input_chars_per_word").as_integer();
}

void read_byte_pairs(Vocabulary& vocabulary, const Value& whole) {
  require_part(whole, "normalizer", "");
  require_part(whole, "pre_tokenizer", "ByteLevel");
  const Value& model = whole.get("model");
  const Value& after = whole.get("post_processor");
  const bool adds_tokens =
      after.has("cls") || after.has("processors") ||
      (after.has("special_tokens") && !after.get("special_tokens").as_object().empty());
  if (adds_tokens || !flag_in(whole.get("pre_tokenizer"), "use_regex", true) ||
      flag_in(model, "ignore_merges", false)) {
    throw UsageError("its byte pairs are not used as GPT-2 uses them, which alone is supported");
  }
  vocabulary.scheme = Scheme::byte_pairs;
  vocabulary.adds_leading_space = flag_in(whole.get("pre_tokenizer"), "add_prefix_space", false);
  for (const Value& merge : model.at("merges").as_array()) add_merge(vocabulary, merge);
}

void read_tokenizer_json(Vocabulary& vocabulary, const Value& whole) {
  const Value& model = whole.at("model");
  // Older files do not name the type of their model.
  model.has("merges") ? read_byte_pairs(vocabulary, whole) : read_word_piece(vocabulary, whole);
  add_ids(vocabulary, model.at("vocab"));
  if (!whole.has("added_tokens")) return;
  for (const Value& token : whole.get("added_tokens").as_array())
    add_whole_token(vocabulary, token, token.at("id"));
}

void read_separate_files(Vocabulary& vocabulary, const VocabularyFiles& files,
                         const Value& config) {
  std::vector<std::string> special{"<|endoftext|>"};
  if (files.contains("vocab.txt")) {
    Index id = 0;
    for (const auto& token : lines_in(files, "vocab.txt")) vocabulary.ids[token] = checked_id(id++);
    special = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"};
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
  for (const auto& [id, token] : config.get("added_tokens_decoder").as_object())
    add_whole_token(vocabulary, token, parse_integer(id).value_or(-1));
  const Value more = json_in(files, "added_tokens.json");
  const auto add_if_new = [&](const AddedToken& token) {
    if (std::ranges::count(vocabulary.added, token.text, &AddedToken::text) == 0)
      vocabulary.added.push_back(token);
  };
  for (const auto& [text, id] : more.as_object()) add_if_new({text, checked_id(id), true});
  for (const auto& text : special) {
    if (vocabulary.ids.contains(text)) add_if_new({text, vocabulary.ids[text], false});
  }
}

// As in transformers, tokenizer_config.json has the last word.
void apply_tokenizer_config(Vocabulary& vocabulary, const Value& config) {
  if (config.has("do_lower_case"))
    vocabulary.lowers = vocabulary.strips_accents = flag_in(config, "do_lower_case", true);
  vocabulary.strips_accents = flag_in(config, "strip_accents", vocabulary.strips_accents);
  vocabulary.parts_ideographs =
      flag_in(config, "tokenize_chinese_chars", vocabulary.parts_ideographs);
  vocabulary.adds_leading_space =
      flag_in(config, "add_prefix_space", vocabulary.adds_leading_space);
  const auto rename = [&](std::string& token, std::string_view key) {
    if (config.get(key).is_string()) token = config.get(key).as_string();
  };
  rename(vocabulary.unknown, "unk_token");
  rename(vocabulary.opening, "cls_token");
  rename(vocabulary.separator, "sep_token");
}

}  // namespace

TokenId Vocabulary::id_of(const std::string& token) const {
  const auto found = ids.find(token);
  if (found == ids.end()) throw UsageError("the vocabulary lacks the token {}", excerpt(token));
  return found->second;
}

Vocabulary parse_vocabulary(const VocabularyFiles& files) {
  Vocabulary vocabulary;
  const Value config = json_in(files, "tokenizer_config.json");
  if (files.contains("tokenizer.json")) {
    const Value whole = json_in(files, "tokenizer.json");
    at_place("tokenizer.json", [&] { read_tokenizer_json(vocabulary, whole); });
  } else {
    read_separate_files(vocabulary, files, config);
  }
  at_place("tokenizer_config.json", [&] { apply_tokenizer_config(vocabulary, config); });
  return vocabulary;
}

}  // namespace iclab

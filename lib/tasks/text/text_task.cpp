#include "tasks/text/text_task.h"

#include <filesystem>

#include "core/error.h"
#include "io/files/input_file.h"
#include "io/files/text_encoding.h"

namespace iclab {

void TextTask::declare_files(Options& options, const std::string& data_help) {
  options.add("data", data_, data_help);
  options.add("vocabulary", vocabulary_, "an imported model, or a Hugging Face folder")
      .shown_as("MODEL");
}

std::unique_ptr<Tokenizer> TextTask::open_vocabulary(const Value& facts, Value* model_fields) {
  if (data_.empty()) throw UsageError("name the texts with --data");
  if (vocabulary_.empty())
    throw UsageError("give --vocabulary: an imported model, or a Hugging Face folder");
  std::error_code ignored;
  if (facts.has("hash") && (data_ == "-" || !std::filesystem::exists(data_, ignored)))
    throw UsageError("{} has gone; say where it is now with --data", data_);
  if (facts.has("hash") && !std::filesystem::exists(vocabulary_, ignored)) {
    throw UsageError("{} has gone; draw the prompts with gen-task --like MODEL --vocabulary MODEL",
                     vocabulary_);
  }
  const VocabularyFiles files = load_vocabulary_files(vocabulary_, model_fields);
  auto tokenizer = at_place(vocabulary_, [&] { return std::make_unique<Tokenizer>(files); });
  vocabulary_hash_ = tokenizer->digest();
  return tokenizer;
}

std::string TextTask::read_text_file(const std::string& path) {
  std::string text = InputFile(path).read_all();
  hash_.add(text);
  return at_place(path, [&] { return file_as_utf8(std::move(text)); });
}

void TextTask::require_same_files(const Value& facts) const {
  const auto require_same = [&](const char* key, const std::string& now, const std::string& path) {
    if (!facts.has(key) || facts.get(key) == now) return;
    throw UsageError("{} is not what these prompts or this model were made from; name the original",
                     path);
  };
  if (!survives_changes()) require_same("hash", hash(), data_);
  require_same("vocabulary-hash", vocabulary_hash_, vocabulary_);
}

void TextTask::make_paths_absolute() {
  for (std::string* path : {&data_, &vocabulary_}) {
    if (*path != "-") *path = std::filesystem::absolute(*path).lexically_normal();
  }
}

Value TextTask::facts() const {
  return Value::object({{"hash", hash()}, {"vocabulary-hash", vocabulary_hash_}});
}

}  // namespace iclab

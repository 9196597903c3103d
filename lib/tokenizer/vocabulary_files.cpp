#include <algorithm>
#include <array>
#include <filesystem>

#include "core/error.h"
#include "io/files/text_encoding.h"
#include "io/records/json.h"
#include "io/records/reader.h"
#include "tokenizer/vocabulary.h"

namespace iclab {
namespace {

constexpr std::array kVocabularyFileNames{
    "tokenizer.json", "tokenizer_config.json",   "vocab.txt",        "vocab.json",
    "merges.txt",     "special_tokens_map.json", "added_tokens.json"};

// A tokenizer's class may be named in the model's config.json, which is not among its files.
void adopt_class(VocabularyFiles& files, const std::filesystem::path& model_config) {
  const auto parsed = [](const std::string& place, std::string_view text) {
    return at_place(place,
                    [&] { return Value(parse_json(without_byte_order_mark(text)).as_object()); });
  };
  const Value name =
      parsed(model_config, InputFile(model_config).read_all()).get("tokenizer_class");
  if (name.is_null()) return;
  std::string& text = files.try_emplace("tokenizer_config.json", "{}").first->second;
  Value config = parsed("tokenizer_config.json", text);
  if (!config.has("tokenizer_class")) text = to_json(config.set("tokenizer_class", name)) + "\n";
}

}  // namespace

VocabularyFiles vocabulary_files_in(const std::string& folder) {
  VocabularyFiles files;
  std::error_code ignored;
  for (const char* name : kVocabularyFileNames) {
    const auto path = std::filesystem::path(folder) / name;
    if (std::filesystem::exists(path, ignored)) files[name] = InputFile(path).read_all();
  }
  const auto config = std::filesystem::path(folder) / "config.json";
  if (!files.empty() && std::filesystem::exists(config, ignored)) adopt_class(files, config);
  return files;
}

VocabularyFiles load_vocabulary_files(const std::string& path, Value* model_fields) {
  std::error_code ignored;
  VocabularyFiles files;
  if (std::filesystem::is_directory(path, ignored)) {
    files = vocabulary_files_in(path);
  } else if (const std::filesystem::path file(path);
             std::ranges::count(kVocabularyFileNames, file.filename().string()) > 0) {
    files = vocabulary_files_in(file.parent_path());
  } else {
    const Record model = RecordReader({path}).next().value();
    files = vocabulary_files_in(model.tensors);
    if (model_fields != nullptr) *model_fields = model.fields;
  }
  if (!files.empty()) return files;
  throw UsageError(
      "{}: has no vocabulary; name a model that was imported with one, or the folder that holds "
      "tokenizer.json, vocab.txt, or vocab.json and merges.txt",
      path);
}

TensorMap as_tensors(const VocabularyFiles& files) {
  TensorMap tensors;
  for (const auto& [name, text] : files) {
    tensors[std::string(kFilePrefix) + name] =
        Tensor::copy_of(DType::u8, {std::ssize(text)}, text.data());
  }
  return tensors;
}

// Only the known names, since they become paths on export.
VocabularyFiles vocabulary_files_in(const TensorMap& tensors) {
  VocabularyFiles files;
  for (const char* name : kVocabularyFileNames) {
    const auto found = tensors.find(std::string(kFilePrefix) + name);
    if (found == tensors.end()) continue;
    const Tensor bytes = found->second.converted(DType::i32);  // text records have no types
    files[name].assign(bytes.values<std::int32_t>().begin(), bytes.values<std::int32_t>().end());
  }
  return files;
}

}  // namespace iclab

#include "support/helpers.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/error.h"
#include "core/text.h"
#include "io/files/input_file.h"
#include "io/records/ndjson.h"
#include "nn/initialise.h"
#include "tasks/source.h"

namespace iclab::test {

void check_refusal(const std::string& words, const std::function<void()>& work) {
  std::string message = "no error";
  try {
    work();
  } catch (const UsageError& error) {
    message = error.what();
  }
  CHECK_MESSAGE(message.find(words) != std::string::npos, "expected '", words, "' in: ", message);
}

ScratchFile::ScratchFile(const std::string& contents)
    : path_(std::filesystem::temp_directory_path() / "iclab-test-XXXXXX") {
  close(mkstemp(path_.data()));
  std::ofstream(path_, std::ios::binary) << contents;
}

ScratchFile::~ScratchFile() { unlink(path_.c_str()); }

std::string ScratchFile::contents() const { return InputFile(path_).read_all(); }

Prompts draw_prompts(const std::string& task, Index count) {
  const auto [name, settings] = parse_named_settings(task);
  std::vector<Prompts> blocks;
  PromptSource(name, settings).for_blocks(count, [&](const Prompts& block) {
    blocks.push_back(block);
  });
  return Prompts::concatenate(blocks);
}

Prompts parse_prompt(const std::string& json) { return Prompts(parse_ndjson(json)); }

Model random_model(const std::string& preset, const Prompts& prompts) {
  const auto [name, settings] = parse_named_settings(preset);
  ArchOptions arch(preset_named(name));
  Options::of(arch).apply(settings, name);
  const Value& fields = prompts.record().fields;
  const auto size = [&](const char* field) {
    return fields.has(field) ? fields.get(field).as_integer() : 0;
  };
  Model model;
  model.name = name;
  model.precision = Precision::f64;
  model.spec = expand_preset(arch, {prompts.dim(), prompts.label_dim(), prompts.positions(), false,
                                    size("vocab"), size("classes")});
  model.weights = initial_weights(model.spec, 0, 1, DType::f64);
  for (auto& entry : model.weights) {
    const auto noise = normals(entry.second.size());
    for (Index i = 0; i < entry.second.size(); ++i)
      entry.second.values<double>()[i] += 0.1 * noise[i];
  }
  return model;
}

Prompts with_tensor(const Prompts& block, const std::string& name, const Tensor& tensor) {
  Record record = block.record();
  record.tensors[name] = tensor;
  return Prompts(record);
}

}  // namespace iclab::test

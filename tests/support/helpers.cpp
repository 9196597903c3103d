#include "support/helpers.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "core/error.h"
#include "core/text.h"
#include "io/files/input_file.h"
#include "io/records/ndjson.h"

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

Prompts parse_prompt(const std::string& json) { return Prompts(parse_ndjson(json)); }

Prompts with_tensor(const Prompts& block, const std::string& name, const Tensor& tensor) {
  Record record = block.record();
  record.tensors[name] = tensor;
  return Prompts(record);
}

}  // namespace iclab::test

#pragma once

#include "core/hash.h"
#include "tasks/task.h"
#include "tokenizer/tokenizer.h"

namespace iclab {

// A task that turns a user's files into the tokens of a vocabulary, and knows both again later.
class TextTask : public Task {
 public:
  Value facts() const override;

 protected:
  void declare_files(Options& options, const std::string& data_help);
  // `facts` are those of an earlier run, or null. A model's fields go to `model_fields`.
  std::unique_ptr<Tokenizer> open_vocabulary(const Value& facts, Value* model_fields = nullptr);
  // The whole file as UTF-8. It counts towards the task's hash.
  std::string read_text_file(const std::string& path);
  std::string hash() const { return hash_.digest(); }
  // Once all is read: refuses other files than those of the earlier run.
  void require_same_files(const Value& facts) const;
  // Whether a stored task still holds when its file has changed.
  virtual bool survives_changes() const { return false; }
  // So that a stored task finds them from any folder.
  void make_paths_absolute();

  std::string data_;

 private:
  std::string vocabulary_;
  Hash hash_;
  std::string vocabulary_hash_;
};

}  // namespace iclab

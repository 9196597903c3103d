#pragma once

#include <array>
#include <optional>

#include "core/hash.h"
#include "tasks/task.h"
#include "tokenizer/tokenizer.h"

namespace iclab {

// A task whose prompts are a fixed list of texts: prompt i of a split is its text i, for any seed.
class Corpus : public Task {
 public:
  void prepare(Index world_seed, const Value& facts) final;
  Value facts() const override;
  double bytes_per_prompt() const final;
  Record draw(const Draw& draw) const final;

 protected:
  struct Text {
    std::string place;  // "FILE: line 3"
    std::string first;
    std::optional<std::string> second{};
    double label = 0;
  };
  enum class Targets { none, next_tokens, last_token, label };

  void declare_corpus(Options& options, const std::string& data_help);
  // Calls `add` for every text, and sets `targets_` and `fields_`.
  virtual void read(Index world_seed, const Tokenizer& tokenizer) = 0;
  void add(const Text& text, Split split, const Tokenizer& tokenizer);
  // The whole file as UTF-8. It counts towards the task's hash.
  std::string read_text_file(const std::string& path);

  std::string data_;
  std::optional<Index> length_;
  Targets targets_ = Targets::none;
  Value fields_ = Value::object();  // of every block
  std::vector<std::string> notes_;  // for warnings

 private:
  struct Item {
    Encoding encoding;
    double label;
  };
  const std::vector<Item>& items_of(Split split) const { return items_[static_cast<int>(split)]; }

  std::string vocabulary_;
  Hash hash_;
  std::string vocabulary_hash_;
  std::array<std::vector<Item>, 2> items_;
  Index longest_ = 0;
  Index cut_ = 0;
  bool has_types_ = false;
};

// The lines of a text, without their LF, CRLF or CR.
std::vector<std::string_view> lines_of(std::string_view text);

// How many prompts the split of a task's description has from its `first` on, if it has an end.
std::optional<Index> prompts_left_in(const Value& description);

}  // namespace iclab

#pragma once

#include <array>
#include <optional>

#include "tasks/tables/row_split.h"
#include "tasks/text/text_task.h"

namespace iclab {

// A task whose prompts are a fixed list of texts: prompt i of a split is its text i, for any seed.
class Corpus : public TextTask {
 public:
  void prepare(Index world_seed, const Value& facts) final;
  void prepare_for(const TrainedData& trained, Index world_seed, const Value& facts) final;
  Value facts() const override;
  std::vector<RowKey> row_keys(const Draw& draw) const final;
  double bytes_per_prompt() const final;
  Index alike_from(Split split, Index prompt) const final;
  Record draw(const Draw& draw) const final;

 protected:
  struct Text {
    std::string place;  // "FILE: line 3"
    std::string first;
    std::optional<std::string> second{};
    double label = 0;
  };
  struct Item {
    Encoding encoding;
    double label = 0;
    Index first_target = 0;  // the first token that is predicted; none if 0
    RowKey key = 0;
  };
  enum class Targets { none, tokens, label };
  // What `read` may take into account.
  struct Reading {
    Index world_seed;
    const Tokenizer& tokenizer;
    const TrainedData& trained;
    const Value& facts;  // of an earlier run, or null
    Names class_names;   // of that run, of the model, or of the one that gave the vocabulary
  };

  void declare_corpus(Options& options, const std::string& data_help);
  // Calls `add` for every text, and sets `targets_` and `fields_`.
  virtual void read(const Reading& reading) = 0;
  // The result is valid until the next call.
  Item& add(const Text& text, Split split, const Tokenizer& tokenizer);

  std::optional<Index> length_;
  Targets targets_ = Targets::none;
  bool has_keys_ = false;
  Names labels_;                    // the names of the classes
  Index seen_rows_ = 0;             // that were taken off the test side
  Value fields_ = Value::object();  // of every block
  std::vector<std::string> notes_;  // for warnings

 private:
  void choose_width();
  Index width_of(const Item& item) const { return std::max(width_, std::ssize(item.encoding.ids)); }
  const std::vector<Item>& items_of(Split split) const { return items_[static_cast<int>(split)]; }

  std::array<std::vector<Item>, 2> items_;
  Index longest_ = 0;
  Index width_ = 0;  // to which shorter texts are padded
  Index cut_ = 0;
  bool has_types_ = false;
};

// The lines of a text, without their LF, CRLF or CR.
std::vector<std::string_view> lines_of(std::string_view text);

// How many prompts the split of a task's description has from its `first` on, if it has an end.
std::optional<Index> prompts_left_in(const Value& description);

}  // namespace iclab

#pragma once

#include <limits>
#include <optional>
#include <span>

#include "io/records/record.h"

namespace iclab {

inline constexpr Index kEndless = std::numeric_limits<Index>::max();  // "total":"Infinity"
inline constexpr Index kBlockBytes = Index{256} << 10;

// Which positions of a prompt are predicted, or trained on.
enum class Coverage { queries, all };
inline std::vector<std::string> names_of(Coverage /*coverage*/) { return {"queries", "all"}; }

// Where a block stands in its run, which goes from 0 to `total`.
struct RunPlace {
  Index first = 0;
  Index total = 0;
};

// A block of prompts whose shapes have been checked. Every tensor has the prompts on axis 0.
class Prompts {
 public:
  explicit Prompts(Record record);

  const Record& record() const { return record_; }
  const Value& task() const { return record_.fields.get("task"); }  // null for users' own prompts
  const Tensor* find(std::string_view name) const;
  // The tensor, or an error that lists those there are.
  const Tensor& at(std::string_view name) const;

  // Whether that tensor has a value for each position.
  bool is_per_position(std::string_view name) const;

  bool has_tokens() const { return dim_ == 0; }
  Index count() const { return count_; }
  Index positions() const { return positions_; }  // N or T
  Index queries() const { return queries_; }      // T for tokens: any position may be scored
  Index dim() const { return dim_; }
  Index label_dim() const { return label_dim_; }
  std::optional<RunPlace> place() const;
  bool is_endless() const { return place() && place()->total == kEndless; }

  void set_place(std::optional<RunPlace> place);
  Prompts slice(Index begin, Index count) const;
  // Whether the two differ only in their numbers and places, so that they can be joined.
  bool is_like(const Prompts& other) const;
  // The result has no place.
  static Prompts concatenate(std::span<const Prompts> blocks);

  // "x [N, 8] with y [N, 1]" or "tokens", for messages.
  std::string inputs_text() const;

 private:
  void check_vectors();
  void check_tokens();
  void check_shape(std::string_view name, const Shape& expected) const;

  Record record_;
  Index count_ = 0;
  Index positions_ = 0;
  Index queries_ = 1;
  Index dim_ = 0;
  Index label_dim_ = 1;
};

std::string inputs_text(Index dim, Index label_dim);

// The numeric fields of a block. Any other number in a line of text belongs to the prompt.
bool is_prompts_field(std::string_view name);

// Joins the single prompts of a text stream into blocks.
class PromptGatherer {
 public:
  // Returns the earlier prompts once they are enough, or once these do not fit with them.
  std::optional<Prompts> add(Prompts prompts);
  std::optional<Prompts> finish();

 private:
  std::vector<Prompts> pending_;
  Index bytes_ = 0;
};

}  // namespace iclab

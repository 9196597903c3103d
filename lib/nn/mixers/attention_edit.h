#pragma once

#include <span>
#include <vector>

#include "autodiff/tape.h"
#include "core/options.h"
#include "core/polymorphic.h"

namespace iclab {

struct AttentionSpec;
struct MaskPlan;
struct Pass;
struct Scope;

// A modification of softmax attention: its options, any weights, and what it does at the steps of
// attention. Each step passes through all the edits that are on, in the order of their table.
class AttentionEdit {
 public:
  virtual ~AttentionEdit() = default;

  // The options are flags of `train` and `edit-model`. All must be optional, and unset while off.
  virtual void declare(Options& options) = 0;
  virtual bool is_on() const = 0;
  // Fills in the defaults, and refuses a setting that does not apply.
  virtual void resolve() {}
  // For `edit-model`: takes on the options that are set in `changes`, an edit of the same class.
  // Returns the names of its weights that are to be drawn again.
  virtual std::vector<std::string> amend(AttentionEdit& changes);

  // Refuses attention that it cannot modify, and registers its weights.
  virtual void attach(const Scope& /*scope*/, const AttentionSpec& /*spec*/, Index /*width*/) {}

  // x is the input at the keys' rows.
  virtual Var keys(Pass& /*pass*/, Var /*x*/, Var k) const { return k; }
  virtual Var values(Pass& /*pass*/, Var /*x*/, Var v) const { return v; }
  // Scores in place of the dot products, or null.
  virtual Var scores(Pass& /*pass*/, const MaskPlan& /*plan*/, Var /*q*/, Var /*k*/) const {
    return nullptr;
  }
  // The pattern is 0 at the keys that a row does not see.
  virtual Var pattern(Pass& /*pass*/, const MaskPlan& /*plan*/, Var /*scores*/, Var pattern) const {
    return pattern;
  }
  // The values as the pattern is to mix them.
  virtual Var values_to_mix(Pass& /*pass*/, const MaskPlan& /*plan*/, Var /*scores*/, Var v) const {
    return v;
  }

  // If so, the scores and the pattern are left alone, and attention may run as one operation.
  virtual bool edits_only_keys_and_values() const { return false; }
  // If so, every token gets a row of scores, even where only a few outputs are read.
  virtual bool needs_every_row() const { return false; }
  // If so, its weights join the heads, and none can be pruned.
  virtual bool joins_heads() const { return false; }
  // An upper estimate of the numbers that it keeps for each head and token.
  virtual Index numbers_per_head(const AttentionSpec& /*spec*/, Index keys) const {
    return 4 * keys;
  }
};

using AnyAttentionEdit = Polymorphic<AttentionEdit>;

// One of each edit, all off. The papers define the edits, so this is in papers/attention_edits.cpp.
std::vector<AnyAttentionEdit> attention_edit_table();

// The edits of one layer.
class AttentionEdits {
 public:
  void declare(Options& options);
  void resolve();
  // AttentionEdit::amend for each.
  std::vector<std::string> amend(AttentionEdits changes);
  void attach(const Scope& scope, const AttentionSpec& spec, Index width);

  bool any() const { return !active().empty(); }
  std::vector<const AttentionEdit*> active() const;
  bool operator==(const AttentionEdits& other) const;

  // Whether it is on or off.
  template <class Edit>
  const Edit& get() const {
    return *std::ranges::find_if(all_, [](const AnyAttentionEdit& edit) {
              return edit.get_if<Edit>() != nullptr;
            })->template get_if<Edit>();
  }

 private:
  std::vector<AnyAttentionEdit> all_ = attention_edit_table();
};

}  // namespace iclab

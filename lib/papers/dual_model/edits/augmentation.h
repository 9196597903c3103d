#pragma once

#include "nn/projection.h"
#include "papers/dual_model/edits/common.h"

namespace iclab {

enum class Augmented { values, keys, both };
inline Names names_of(Augmented /*unused*/) { return {"values", "keys", "both"}; }

enum class AugmentForm { parallel, serial };
inline Names names_of(AugmentForm /*unused*/) { return {"parallel", "serial"}; }

// A small network on the keys or the values of all heads, of twice their width and without biases.
//   parallel  W x + strength * down(gelu(up(x))), where `down` starts at zero
//   serial    down(gelu(up(W x)))
class Augmentation : public AttentionEdit {
 public:
  void declare(Options& options) override;
  bool is_on() const override { return part_.has_value(); }
  void resolve() override;
  std::vector<std::string> amend(AttentionEdit& changes) override;
  void attach(const Scope& scope, const AttentionSpec& spec, Index width) override;

  Var keys(Pass& pass, Var x, Var k) const override { return augmented(pass, keys_, x, k); }
  Var values(Pass& pass, Var x, Var v) const override { return augmented(pass, values_, x, v); }

  bool edits_only_keys_and_values() const override { return true; }
  bool joins_heads() const override { return true; }
  Index numbers_per_head(const AttentionSpec& spec, Index /*keys*/) const override {
    return 9 * (spec.key_size + spec.value_size);
  }

 private:
  struct Branch {
    Projection up, down;
  };
  Branch new_branch(const Scope& scope, Index in, Index out) const;
  Var augmented(Pass& pass, const Branch& branch, Var x, Var projected) const;

  std::optional<Augmented> part_;
  std::optional<AugmentForm> form_;
  std::optional<double> strength_;  // only in the parallel form
  Branch keys_, values_;
};

}  // namespace iclab

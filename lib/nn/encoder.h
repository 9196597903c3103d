#pragma once

#include "nn/dropout.h"
#include "nn/norm.h"
#include "nn/projection.h"

namespace iclab {

// Turns prompts into the first residual stream. It alone sees the labels, and leaves out the
// queries'.
class Encoder {
 public:
  Encoder(const Scope& scope, const EncoderSpec& spec);

  // Sets pass.rows.
  void lay_out(Pass& pass) const;
  // Lays the pass out, and returns [tokens of all prompts, width].
  Var forward(Pass& pass) const;

  // For token prompts, once they are laid out: each row's place in the table `embedding`.
  std::span<const Index> token_ids(const Pass& pass) const;
  Index embedding() const { return embedding_; }

 private:
  template <class T>
  Var raw_tokens(const Pass& pass, std::span<const Prompt<T>> prompts) const;
  Var embedded_tokens(Pass& pass) const;
  Var positions(Pass& pass) const;
  Var token_types(Pass& pass) const;

  EncoderSpec spec_;
  Projection read_in_;
  Index embedding_ = 0;
  Index positions_ = 0;
  Index token_types_ = 0;
  Norm norm_;
  Dropout dropout_;
  HookPoint embed_hook_;
  HookPoint positions_hook_;
};

}  // namespace iclab

#pragma once

#include "nn/dropout.h"

namespace iclab {

// Turns prompts into the first residual stream. It alone sees the labels, and leaves out the
// queries'.
class Encoder {
 public:
  Encoder(const Scope& scope, const EncoderSpec& spec);

  // Sets pass.rows.
  template <class T>
  void lay_out(Pass<T>& pass) const;
  // [tokens of all prompts, width]
  template <class T>
  Var<T> forward(Pass<T>& pass) const;

  // For token prompts, once they are laid out: each row's place in the table `embedding`.
  template <class T>
  std::span<const Index> token_ids(const Pass<T>& pass) const;
  Index embedding() const { return embedding_; }

 private:
  template <class T>
  Var<T> vector_tokens(Pass<T>& pass, Index rows) const;
  template <class T>
  Var<T> embedded_tokens(Pass<T>& pass) const;
  template <class T>
  Var<T> positions(Pass<T>& pass, Index rows) const;
  template <class T>
  Var<T> token_types(Pass<T>& pass) const;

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

#include "model/encoder.h"

#include "core/error.h"
#include "model/token_layout.h"

namespace iclab {

Encoder::Encoder(const Scope& scope, const EncoderSpec& spec)
    : spec_(spec), embed_hook_(scope.add_hook("hook_embed", spec.width)) {
  const bool has_tokens = spec.layout == Layout::tokens;
  if (has_tokens != (spec.dim == 0) || has_tokens != (spec.vocab > 0) ||
      (spec.bos && !has_tokens) || (has_tokens && spec.label_dim != 1) ||
      (!has_tokens && !spec.read_in && spec.width != spec.token_width()) ||
      (spec.positions == Positions::learned && spec.context == 0)) {
    throw UsageError("the sizes of the encoder do not fit its layout, {}", name_of(spec.layout));
  }
  if (has_tokens) {
    embedding_ = scope.add_parameter(
        {"embed.weight", {spec.vocab + (spec.bos ? 1 : 0), spec.width}, Role::embedding});
  } else if (spec.read_in) {
    read_in_ =
        Projection(scope.inside("embed"), spec.token_width(), spec.width, Role::read_in, spec.bias);
  }
  if (spec.positions == Positions::learned) {
    positions_ =
        scope.add_parameter({"positions.weight", {spec.context, spec.width}, Role::positions});
    positions_hook_ = scope.add_hook("hook_pos_embed", spec.width);
  }
}

template <class T>
void Encoder::lay_out(Pass<T>& pass) const {
  const auto segments = pass.template array<Segment>(std::ssize(pass.prompts));
  Index first = 0;
  for (std::size_t i = 0; i < segments.size(); ++i) {
    const Index tokens = TokenLayout(spec_, pass.prompts[i]).tokens();
    segments[i] = {first, tokens, first, tokens};
    first += tokens;
  }
  pass.rows = segments;
}

template <class T>
Var<T> Encoder::vector_tokens(Pass<T>& pass, Index rows) const {
  const Index width = spec_.token_width();
  // A label follows its input within the token, or starts the next one.
  const Index label_offset = spec_.layout == Layout::stacked ? spec_.dim : width;
  const Var<T> tokens = pass.tape.result(rows, width);
  std::fill_n(tokens->value, tokens->size(), T{0});
  for (std::size_t i = 0; i < pass.prompts.size(); ++i) {
    const Prompt<T>& prompt = pass.prompts[i];
    const TokenLayout layout(spec_, prompt);
    for (Index t = 0; t < prompt.length; ++t) {
      T* token = tokens->value + (pass.rows[i].first_query + layout.row_of(t)) * width;
      std::copy_n(prompt.x + t * spec_.dim, spec_.dim, token);
      if (t < prompt.examples)
        std::copy_n(prompt.y + t * spec_.label_dim, spec_.label_dim, token + label_offset);
    }
  }
  return read_in_.forward(pass, tokens);
}

template <class T>
Var<T> Encoder::embedded_tokens(Pass<T>& pass, Index rows) const {
  const auto ids = pass.template array<Index>(rows);
  auto next = ids.begin();
  for (const Prompt<T>& prompt : pass.prompts) {
    if (spec_.bos) *next++ = spec_.vocab;
    next = std::copy_n(prompt.tokens, prompt.length, next);
  }
  return gather_rows<T>(pass.tape, pass.parameter(embedding_), ids);
}

template <class T>
Var<T> Encoder::positions(Pass<T>& pass, Index rows) const {
  const auto places = pass.template array<Index>(rows);
  auto next = places.begin();
  for (const Prompt<T>& prompt : pass.prompts) {
    const TokenLayout layout(spec_, prompt);
    for (Index row = 0; row < layout.tokens(); ++row) *next++ = layout.position_of(row);
  }
  return gather_rows<T>(pass.tape, pass.parameter(positions_), places);
}

template <class T>
Var<T> Encoder::forward(Pass<T>& pass) const {
  lay_out(pass);
  const Index rows = pass.rows.back().first_query + pass.rows.back().queries;
  const Var<T> x =
      pass.hook(embed_hook_, spec_.layout == Layout::tokens ? embedded_tokens(pass, rows)
                                                            : vector_tokens(pass, rows));
  if (spec_.positions == Positions::none) return x;
  return add(pass.tape, x, pass.hook(positions_hook_, positions(pass, rows)));
}

template void Encoder::lay_out(Pass<float>&) const;
template void Encoder::lay_out(Pass<double>&) const;
template Var<float> Encoder::forward(Pass<float>&) const;
template Var<double> Encoder::forward(Pass<double>&) const;

}  // namespace iclab

#include "nn/encoder.h"

#include <cmath>

#include "core/error.h"
#include "nn/token_layout.h"

namespace iclab {

Encoder::Encoder(const Scope& scope, const EncoderSpec& spec)
    : spec_(spec),
      dropout_(scope, Dropout::Site::first_sublayer, spec.dropout),
      embed_hook_(scope.add_hook("hook_embed", spec.width)) {
  const bool has_tokens = spec.layout == Layout::tokens;
  if (has_tokens != (spec.dim == 0) || has_tokens != (spec.vocab > 0) ||
      ((spec.bos || spec.frozen || spec.noise > 0 || spec.token_types > 0) && !has_tokens) ||
      (has_tokens && spec.label_dim != 1) ||
      (spec.label_token != LabelToken::padded && spec.layout != Layout::interleaved) ||
      (!has_tokens && !spec.read_in && spec.width != spec.token_width()) ||
      (spec.positions == Positions::learned && spec.context == 0)) {
    throw UsageError("the sizes of the encoder do not fit its layout, {}", name_of(spec.layout));
  }
  if (has_tokens) {
    embedding_ =
        scope.add_parameter({.name = "embed.weight",
                             .shape = {spec.vocab + (spec.bos ? 1 : 0), spec.width},
                             .role = spec.frozen ? Role::frozen_embedding : Role::embedding,
                             .fan_in = spec.width,
                             .frozen = spec.frozen});
  } else if (spec.read_in) {
    read_in_ =
        Projection(scope.inside("embed"), spec.token_width(), spec.width, Role::read_in, spec.bias);
  }
  if (spec.positions == Positions::learned) {
    positions_ =
        scope.add_parameter({"positions.weight", {spec.context, spec.width}, Role::positions});
    positions_hook_ = scope.add_hook("hook_pos_embed", spec.width);
  }
  if (spec.token_types > 0) {
    token_types_ = scope.add_parameter(
        {"embed.types.weight", {spec.token_types, spec.width}, Role::positions});
  }
  if (spec.norm) norm_ = Norm(scope.inside("embed.norm"), spec.width);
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
  const bool is_interleaved = spec_.layout == Layout::interleaved;
  const Index label_offset =
      is_interleaved && spec_.label_token == LabelToken::padded ? 0 : spec_.dim;
  const Var<T> tokens = pass.tape.result(rows, width);
  std::fill_n(tokens->value, tokens->size(), T{0});
  for (std::size_t i = 0; i < pass.prompts.size(); ++i) {
    const Prompt<T>& prompt = pass.prompts[i];
    const TokenLayout layout(spec_, prompt);
    for (Index t = 0; t < prompt.length; ++t) {
      T* token = tokens->value + (pass.rows[i].first_query + layout.row_of(t)) * width;
      std::copy_n(prompt.x + t * spec_.dim, spec_.dim, token);
      if (t >= prompt.examples || spec_.layout == Layout::inputs) continue;
      if (is_interleaved) token += width;
      if (spec_.label_token == LabelToken::with_input)
        std::copy_n(prompt.x + t * spec_.dim, spec_.dim, token);
      std::copy_n(prompt.y + t * spec_.label_dim, spec_.label_dim, token + label_offset);
    }
  }
  return read_in_.forward(pass, tokens);
}

template <class T>
std::span<const Index> Encoder::token_ids(const Pass<T>& pass) const {
  const auto ids = pass.template array<Index>(pass.row_count());
  auto next = ids.begin();
  for (const Prompt<T>& prompt : pass.prompts) {
    if (spec_.bos) *next++ = spec_.vocab;
    next = std::copy_n(prompt.tokens, prompt.length, next);
  }
  return ids;
}

// With noise, (embedding + noise * n) / sqrt(1 + noise^2) for a fresh n ~ N(0, I / width).
template <class T>
Var<T> Encoder::embedded_tokens(Pass<T>& pass) const {
  const Var<T> x = gather_rows(pass.tape, pass.parameter(embedding_), token_ids(pass));
  if (spec_.noise == 0 || !pass.random) return x;
  const auto normals = pass.template array<float>(x->size());
  for (Index i = 0; i < std::ssize(pass.rows); ++i) {
    kernels<float>().random_normals(pass.random->streams(Purpose::embedding_noise, i),
                                    pass.rows[i].queries * x->cols,
                                    &normals[pass.rows[i].first_query * x->cols]);
  }
  const auto size = static_cast<T>(spec_.noise / std::sqrt(static_cast<double>(x->cols)));
  const Var<T> noise = pass.tape.result(x->rows, x->cols);
  std::ranges::transform(normals, noise->value, [=](float normal) { return size * normal; });
  return scaled_columns(pass.tape, add(pass.tape, x, noise), 0, x->cols,
                        static_cast<T>(1 / std::hypot(1, spec_.noise)));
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
Var<T> Encoder::token_types(Pass<T>& pass) const {
  const auto types = pass.template array<Index>(pass.row_count());
  std::ranges::fill(types, 0);
  for (std::size_t i = 0; i < pass.prompts.size(); ++i) {
    const Prompt<T>& prompt = pass.prompts[i];
    if (prompt.token_types == nullptr) continue;
    std::copy_n(prompt.token_types, prompt.length,
                &types[pass.rows[i].first_query + TokenLayout(spec_, prompt).row_of(0)]);
  }
  return gather_rows<T>(pass.tape, pass.parameter(token_types_), types);
}

template <class T>
Var<T> Encoder::forward(Pass<T>& pass) const {
  lay_out(pass);
  const Index rows = pass.row_count();
  Var<T> x = pass.hook(embed_hook_, spec_.layout == Layout::tokens ? embedded_tokens(pass)
                                                                   : vector_tokens(pass, rows));
  if (spec_.token_types > 0) x = add(pass.tape, x, token_types(pass));
  if (spec_.positions != Positions::none)
    x = add(pass.tape, x, pass.hook(positions_hook_, positions(pass, rows)));
  return dropout_.forward(pass, norm_.forward(pass, x));
}

template void Encoder::lay_out(Pass<float>&) const;
template void Encoder::lay_out(Pass<double>&) const;
template std::span<const Index> Encoder::token_ids(const Pass<float>&) const;
template std::span<const Index> Encoder::token_ids(const Pass<double>&) const;
template Var<float> Encoder::forward(Pass<float>&) const;
template Var<double> Encoder::forward(Pass<double>&) const;

}  // namespace iclab

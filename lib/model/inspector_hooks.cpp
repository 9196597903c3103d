#include "model/inspector_hooks.h"

namespace iclab {
namespace {

// Where row r of a prompt's slab lies in a captured tensor, whose prompts may be padded.
Index captured_offset(const Tensor& tensor, const HookPoint& point, Index prompt, const Slab& slab,
                      Index r) {
  const Shape& shape = tensor.shape();
  const Index first = prompt * (tensor.size() / shape[0]);
  if (point.rows != HookPoint::Rows::scores) return first + r * slab.cols;
  const Index tokens = slab.rows / point.heads;
  return first + (r / tokens * shape[2] + r % tokens) * shape[3];
}

template <class T>
std::vector<bool> chosen_rows(const EncoderSpec& encoder, TokenSelector tokens,
                              const Prompt<T>& prompt, Index rows) {
  const bool is_every_row = tokens.kind == Tokens::all && !tokens.type;  // the BOS token too
  std::vector<bool> chosen(rows, is_every_row);
  if (is_every_row) return chosen;
  for (const auto place : select_tokens(encoder, tokens.kind, prompt.length, prompt.examples)) {
    if (place.row < rows)
      chosen[place.row] = !tokens.type || prompt.token_types[place.point] == *tokens.type;
  }
  return chosen;
}

bool serves_all_prompts(const Tensor& source) { return source.shape()[0] == 1; }

}  // namespace

bool CaptureTarget::has(const HookPoint& point) const {
  return std::ranges::count(points, point.name, &HookPoint::name) > 0;
}

void CaptureTarget::fill(Tape& tape, const HookPoint& point, Var x,
                         std::span<const Slab> slabs) const {
  tape.read(x, [&]<class T>(std::span<const T> numbers) {
    for (std::size_t i = 0; i < points.size(); ++i) {
      if (points[i].name != point.name) continue;
      T* const to = tensors[i].values<T>().data();
      for (Index prompt = 0; prompt < std::ssize(slabs); ++prompt) {
        const Slab& slab = slabs[prompt];
        for (Index r = 0; r < slab.rows; ++r) {
          std::copy_n(numbers.data() + slab.row_offset(r), slab.cols,
                      to + captured_offset(tensors[i], point, first_prompt + prompt, slab, r));
        }
      }
    }
  });
}

Var CaptureHooks::apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) {
  target_.fill(tape, point, x, slabs);
  return x;
}

bool EditHooks::wants(const HookPoint& point) const {
  return std::ranges::any_of(edits_,
                             [&](const Edit& edit) { return edit.point.name == point.name; });
}

// Heads are groups of rows in scores, and groups of columns elsewhere.
std::span<const EntryRun> EditHooks::runs_of(Tape& tape, const Edit& edit,
                                             std::span<const Slab> slabs) const {
  const bool is_scores = edit.point.rows == HookPoint::Rows::scores;
  Index rows = 0;
  for (const Slab& slab : slabs) rows += slab.rows;
  const auto runs = tape.array<EntryRun>(rows);
  auto next = runs.begin();
  prompts_.for_each([&](Index i, const auto& prompt) {
    const Slab& slab = slabs[i];
    const Index tokens = is_scores ? slab.rows / edit.point.heads : slab.rows;
    const Index cols = edit.head && !is_scores ? slab.cols / edit.point.heads : slab.cols;
    const Index first_col = is_scores ? 0 : edit.head.value_or(0) * cols;
    const std::vector<bool> chosen = chosen_rows(encoder_, edit.tokens, prompt, tokens);
    for (Index r = 0; r < slab.rows; ++r) {
      if (!chosen[r % tokens] || (is_scores && edit.head && r / tokens != *edit.head)) continue;
      const Index from = edit.source.size() == 0
                             ? 0
                             : captured_offset(edit.source, edit.point,
                                               serves_all_prompts(edit.source) ? 0 : i, slab, r);
      *next++ = {.to = slab.row_offset(r) + first_col, .from = from + first_col, .count = cols};
    }
  });
  return {runs.begin(), next};
}

// The part of the source that this pass's prompts take.
Var EditHooks::source_of(Tape& tape, const Edit& edit) const {
  if (edit.source.size() == 0) return nullptr;
  const Tensor part = serves_all_prompts(edit.source)
                          ? edit.source
                          : edit.source.slice(first_prompt_, prompts_.size());
  return part.dtype() == DType::f32 ? tape.constant(1, part.size(), part.values<float>())
                                    : tape.constant(1, part.size(), part.values<double>());
}

Var EditHooks::apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) {
  for (const Edit& edit : edits_) {
    if (edit.point.name != point.name) continue;
    x = edit_entries(tape, x,
                     {.runs = runs_of(tape, edit, slabs),
                      .source = source_of(tape, edit),
                      .scale = edit.scale,
                      .mode = edit.mode});
  }
  return x;
}

Var GradientHooks::apply(Tape& tape, const HookPoint& point, Var x, std::span<const Slab> slabs) {
  x = edits_.apply(tape, point, x, slabs);
  if (!target_.has(point)) return x;
  const Watched watched = watch(tape, x);
  watches_.push_back({&point, watched.gradient, slabs});
  return watched.value;
}

void GradientHooks::collect(Tape& tape) const {
  for (const Watch& w : watches_) target_.fill(tape, *w.point, w.gradient, w.slabs);
}

}  // namespace iclab

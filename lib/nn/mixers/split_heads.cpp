#include "nn/mixers/split_heads.h"

#include "autodiff/recurrence_ops.h"
#include "nn/norm.h"

namespace iclab {
namespace {

// Each row so many times in a row.
Var repeated_rows(Tape& tape, Var x, Index times) {
  const auto rows = tape.array<Index>(x->rows * times);
  for (Index i = 0; i < std::ssize(rows); ++i) rows[i] = i / times;
  return gather_rows(tape, x, rows);
}

}  // namespace

HeadInputs::HeadInputs(const Scope& scope, const std::string& name, Index heads, Index width)
    : hook_(scope.add_hook({.name = name,
                            .width = std::max<Index>(1, heads) * width,
                            .heads = heads,
                            .is_on_request = true})) {}

Var HeadInputs::project(Pass& pass, const Projection& map, Var x,
                        std::span<const Index> rows) const {
  if (!hook_.is_on_request || !pass.is_hooked(hook_)) return map.forward(pass, x);
  Tape& tape = pass.tape;
  const Index heads = std::max<Index>(1, hook_.heads);
  const auto [stream, norm] = pass.mixer_input;
  Var y = pass.hook(hook_, reshaped(tape, repeated_rows(tape, stream, heads), hook_.width));
  y = reshaped(tape, norm->forward(pass, reshaped(tape, y, stream->cols)), hook_.width);
  if (!map.is_absent()) {
    y = linear_by_head(tape, y, pass.parameter(map.weight()),
                       map.has_bias() ? pass.parameter(map.bias()) : nullptr, heads,
                       HeadBlocks::rows);
  }
  return x->rows == y->rows ? y : gather_rows(tape, y, rows);
}

HeadOutputs::HeadOutputs(const Scope& scope, Index heads, Index width)
    : hook_(scope.add_hook(
          {.name = "hook_result", .width = heads * width, .heads = heads, .is_on_request = true})) {
}

Var HeadOutputs::project(Pass& pass, const Projection& map, Var z, Var residual) const {
  Tape& tape = pass.tape;
  if (!pass.is_hooked(hook_))
    return map.forward(pass, map.is_absent() ? sum_heads(tape, z, hook_.heads) : z, residual);
  if (!map.is_absent()) {
    z = linear_by_head(tape, z, pass.parameter(map.weight()), nullptr, hook_.heads,
                       HeadBlocks::columns);
  }
  Var sum = sum_heads(tape, pass.hook(hook_, z), hook_.heads);
  if (map.has_bias())
    sum = add(tape, sum, repeated_rows(tape, pass.parameter(map.bias()), sum->rows));
  return residual ? add(tape, residual, sum) : sum;
}

}  // namespace iclab

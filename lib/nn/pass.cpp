#include "nn/pass.h"

#include "autodiff/half_ops.h"
#include "autodiff/ops.h"

namespace iclab {

Var Pass::parameter(Index number) const {
  if (const HalfMatrix* half = half_parameter(number)) return widened(tape, *half);
  const Parameter& p = parameters[number];
  const Index cols = p.shape.back();
  const Output value =
      weights.places.empty() ? weights.flat + p.offset : weights.places[number].numbers;
  if (!gradients || p.frozen) return tape.leaf(p.size() / cols, cols, value);
  return postpones_gradients ? tape.postponed_leaf(p.size() / cols, cols, value, number)
                             : tape.leaf(p.size() / cols, cols, value, gradients + p.offset);
}

const HalfMatrix* Pass::half_parameter(Index number) const {
  if (weights.places.empty() || weights.places[number].numbers) return nullptr;
  return &weights.places[number].half;
}

Var Pass::parameter_rows(Index number, std::span<const Index> chosen) const {
  const HalfMatrix* half = half_parameter(number);
  return half != nullptr ? gather_rows(tape, *half, chosen)
                         : gather_rows(tape, parameter(number), chosen);
}

Var Pass::stacked_parameters(std::initializer_list<Index> numbers) const {
  if (!weights.places.empty()) return nullptr;
  const Var stack = parameter(*numbers.begin());
  for (const Index number : std::span(numbers).subspan(1)) {
    const Var next = parameter(number);
    if (next->value != stack->value + stack->size() || next->needs_grad != stack->needs_grad)
      return nullptr;
    stack->rows += next->rows;
  }
  return stack;
}

std::span<const Slab> Pass::slabs_of(const HookPoint& point, Var x,
                                     std::span<const Segment> segments) const {
  const auto slabs = tape.array<Slab>(std::ssize(rows));
  Index offset = 0;
  for (std::size_t i = 0; i < slabs.size(); ++i) {
    Slab& slab = slabs[i] = {.offset = offset,
                             .rows = rows[i].count,
                             .cols = x->cols,
                             .stride = x->cols,
                             .past = rows[i].past};
    if (point.rows == HookPoint::Rows::keys) slab.rows = segments[i].keys - rows[i].past;
    if (point.rows == HookPoint::Rows::scores) {
      slab.rows = point.heads * segments[i].queries;
      slab.cols = segments[i].keys;
    }
    offset = slab.row_offset(slab.rows);
  }
  return slabs;
}

}  // namespace iclab

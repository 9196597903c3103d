#include "autodiff/attention_ops.h"

namespace iclab {

Var weigh_lowest(Tape& tape, Var scores, std::span<const LowestChoice> choices, double own_weight) {
  const Var y = tape.result(scores->rows, scores->cols);
  tape.run(op::WeighLowest{.choices = tape.upload(choices),
                           .cols = scores->cols,
                           .own_weight = own_weight,
                           .scores = scores->value,
                           .y = y->value});
  return y;
}

}  // namespace iclab

#pragma once

#include "nn/mixers/mask.h"

// Negative samples. Row i of B has 1 / K at the K lowest-scoring keys that token i sees, itself
// left out. Ties go to the lower index, and no gradient passes through the choice.
namespace iclab {

// The score form: A - beta B.
template <class T>
Var<T> pattern_less_negatives(Pass<T>& pass, const MaskPlan& plan, const Modifications& spec,
                              Var<T> scores, Var<T> pattern);

// The dual form: (I - beta B) V, where only demonstrations have negatives, or are any. Every token
// must have a row of scores. The result is [keys, heads * size].
template <class T>
Var<T> values_less_negatives(Pass<T>& pass, const MaskPlan& plan, const Modifications& spec,
                             Var<T> scores, Var<T> v, Index size);

// K, for a token with this many keys to choose from.
Index negative_count(double share, Index candidates);

}  // namespace iclab

#pragma once

#include "nn/mixers/mask.h"

namespace iclab {

// The pattern of regularised attention. A token that is not among its own keys keeps its row.
template <class T>
Var<T> regularised(Pass<T>& pass, const MaskPlan& plan, const Modifications& spec, Var<T> pattern);

}  // namespace iclab

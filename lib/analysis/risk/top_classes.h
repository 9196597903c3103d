#pragma once

#include <span>
#include <vector>

#include "model/token_texts.h"

namespace iclab {

// For each of the `count` largest logits, the fields of a `prediction` row: those of the point, its
// `rank` from 1, the class as `prediction`, `logit`, `probability`, and any `text` and `y_text`.
std::vector<Value> top_class_fields(const Value& point, std::span<const double> logits, Index count,
                                    const TokenTexts* texts);

}  // namespace iclab

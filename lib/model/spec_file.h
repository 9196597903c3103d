#pragma once

#include "nn/spec.h"

// A specification as a model's `architecture` field holds it.
namespace iclab {

Value to_value(const Spec& spec);
Spec parse_spec(const Value& stored);

}  // namespace iclab

#pragma once

#include "papers/claim.h"
#include "papers/markov/optimum.h"

// The rows of bound-check markov-optimum. `fields` go on every one.
namespace iclab::markov {

void report_optimum(Checking& checking, const Optimum& optimum, const Value& fields);

// Of a model with the coefficients x, whose risk may exceed the minimum by the share `tolerance`.
void report_model(Checking& checking, const Optimum& optimum, const Vector& x, double tolerance,
                  const Value& fields);

}  // namespace iclab::markov

#pragma once

#include "math/mean.h"
#include "support/helpers.h"

namespace iclab::test {

inline void check_mean(const RunningMean& measured, double expected) {
  CHECK(std::abs(measured.mean() - expected) <= 4 * measured.standard_error());
}

}  // namespace iclab::test

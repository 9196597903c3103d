#pragma once

#include "tasks/task.h"

namespace iclab {

// What the regression tasks share: x ~ N(0, I + zeta 11') and y = w.x + noise.
struct Regression {
  Index dim = 5;
  Index examples = 20;
  Index queries = 1;
  double noise = 0;
  double zeta = 0;
  bool sphere = false;

  void declare(Options& options);
  double bytes_per_prompt() const;
  // The prompts for the teachers w [count, dim].
  Record draw(const Draw& draw, const Tensor& w) const;
};

}  // namespace iclab

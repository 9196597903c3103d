#include "estimators/baselines.h"

#include <array>

#include "core/text.h"

namespace iclab {

std::span<const BaselineEntry> baseline_table() {
  static constexpr std::array<BaselineEntry, 8> kTable{{
      {"zero", "predicts 0", make_zero},
      {"mean", "predicts the mean label of the examples", make_mean},
      {"ols", "least squares of minimum norm", make_ols},
      {"ridge", "(C + lambda I)^-1 r, with C = mean of x x' and r = mean of y x", make_ridge},
      {"lasso", "minimises mean of (y - w.x)^2 / 2 + lambda |w|_1", make_lasso},
      {"soft", "r shrunk towards 0 by lambda: the lasso if C = I", make_soft},
      {"gd", "gradient descent from 0: w += rate (r - C w)", make_gd},
      {"pre-gd", "gradient descent on the inputs r o x", make_pre_gd},
  }};
  return kTable;
}

std::unique_ptr<Estimator> make_estimator(std::string_view name, const Value& settings) {
  auto estimator = find_named(baseline_table(), "baseline", name).make();
  Options::of(*estimator).apply(settings, name, "");
  return estimator;
}

}  // namespace iclab

#include "baselines/baselines.h"

#include <array>

#include "core/factory.h"
#include "core/text.h"

namespace iclab {

std::span<const BaselineEntry> baseline_table() {
  static constexpr auto kTable = std::to_array<BaselineEntry>({
      {"zero", "predicts 0", ICLAB_FACTORY(Estimator, make_zero)},
      {"mean", "predicts the mean label of the examples", ICLAB_FACTORY(Estimator, make_mean)},
      {"ols", "least squares of minimum norm", ICLAB_FACTORY(Estimator, make_ols)},
      {"ridge", "(C + lambda I)^-1 r, with C = mean of x x' and r = mean of y x",
       ICLAB_FACTORY(Estimator, make_ridge)},
      {"lasso", "minimises mean of (y - w.x)^2 / 2 + lambda |w|_1",
       ICLAB_FACTORY(Estimator, make_lasso)},
      {"soft", "r shrunk towards 0 by lambda: the lasso if C = I",
       ICLAB_FACTORY(Estimator, make_soft)},
      {"gd", "gradient descent from 0: w += rate (r - C w)", ICLAB_FACTORY(Estimator, make_gd)},
      {"pre-gd", "gradient descent on the inputs r o x", ICLAB_FACTORY(Estimator, make_pre_gd)},
      {"averaging", "w = r", ICLAB_FACTORY(Estimator, make_averaging)},
      {"knn", "the mean label of the nearest examples (3)", ICLAB_FACTORY(Estimator, make_knn)},
      {"tree", "a greedy regression tree (depth 4); with signs=true it splits only at 0",
       ICLAB_FACTORY(Estimator, make_tree)},
      {"boosted-trees", "gradient boosting of such trees (100 steps, rate 0.3, depth 6, penalty 1)",
       ICLAB_FACTORY(Estimator, make_boosted_trees)},
      {"relu-net", "a two-layer network fitted by Adam (100 units, 100 steps, rate 0.005)",
       ICLAB_FACTORY(Estimator, make_relu_net)},
      {"logistic", "logistic regression, for classes (penalty 1)",
       ICLAB_FACTORY(Estimator, make_logistic)},
      {"svm", "a support vector machine, for classes (penalty 1, kernel rbf or linear)",
       ICLAB_FACTORY(Estimator, make_svm)},
  });
  return kTable;
}

std::unique_ptr<Estimator> make_estimator(std::string_view name, const Value& settings) {
  auto estimator = find_named(baseline_table(), "baseline", name).make();
  Options::of(*estimator).apply(settings, name, "");
  return estimator;
}

}  // namespace iclab

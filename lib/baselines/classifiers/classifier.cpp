#include "baselines/classifiers/classifier.h"

#include <algorithm>
#include <set>

#include "core/error.h"

namespace iclab {

void Classifier::predict(const Examples& examples, const double* inputs,
                         std::span<double> predictions) const {
  const std::set<double> labels(examples.y.begin(), examples.y.end());
  const auto against_the_rest = [&](double label) {
    std::vector<double> signs(examples.count);
    std::ranges::transform(examples.y, signs.begin(),
                           [&](double y) { return y == label ? 1 : -1; });
    return scores(examples, signs, inputs, std::ssize(predictions));
  };
  const double low = *labels.begin();
  const double high = *labels.rbegin();
  std::ranges::fill(predictions, low);
  if (labels.size() == 1) return;
  if (labels.size() == 2) {
    std::ranges::transform(against_the_rest(high), predictions.begin(),
                           [&](double score) { return std::lerp(low, high, sigmoid_of(score)); });
    return;
  }
  std::vector<double> best(predictions.size(), -HUGE_VAL);
  for (const double label : labels) {
    if (std::trunc(label) != label)
      throw UsageError("logistic and svm are classifiers, and the label {:.4g} is no class", label);
    const std::vector<double> own = against_the_rest(label);
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (own[i] <= best[i]) continue;
      best[i] = own[i];
      predictions[i] = label;
    }
  }
}

}  // namespace iclab

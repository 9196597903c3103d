#include "baselines/class_scores.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/memory.h"

namespace iclab {
namespace {

std::vector<double> class_shares(const Prompts& block) {
  const Index classes = block.record().fields.at("classes").as_integer();
  require_memory(static_cast<double>(block.at("y").size()) * static_cast<double>(classes) * 32,
                 "a baseline for each class", "use fewer classes");
  std::vector<double> shares(classes, 1 / static_cast<double>(classes));
  const Value& known = block.task().get("class-shares");
  if (known.is_array() && std::ssize(known.as_array()) == classes)
    std::ranges::transform(known.as_array(), shares.begin(), &Value::as_number);
  return shares;
}

}  // namespace

bool has_class_labels(const Prompts& block) {
  const Value& fields = block.record().fields;
  return !block.has_tokens() && block.label_dim() == 1 && fields.has("classes") &&
         !fields.has("label_scale");
}

Prompts with_class_indicators(const Prompts& block) {
  const auto shares = class_shares(block);
  const Index classes = std::ssize(shares);
  const Tensor labels = block.at("y").converted(DType::f64);
  const Tensor indicators(DType::f64, {block.count(), block.positions(), classes});
  double* next = indicators.values<double>().data();
  for (const double label : labels.values<double>()) {
    if (label < 0 || label >= static_cast<double>(classes) || std::trunc(label) != label) {
      throw UsageError("{}: the label {} is not one of the classes 0..{}", block.record().origin,
                       label, classes - 1);
    }
    for (Index k = 0; k < classes; ++k)
      *next++ = (static_cast<double>(k) == label ? 1 : 0) - shares[k];
  }
  Record record = block.record();
  record.fields.take("classes");
  record.tensors.erase("y_clean");
  record.tensors["y"] = indicators;
  return Prompts(std::move(record));
}

Predictions class_logits(const Prompts& block, Predictions estimates) {
  const auto shares = class_shares(block);
  const double least = 0.01 / static_cast<double>(shares.size());
  for (std::size_t i = 0; i < estimates.values.size(); ++i) {
    double& value = estimates.values[i];
    value = std::log(std::max(value + shares[i % shares.size()], least));
  }
  estimates.are_logits = true;
  return estimates;
}

}  // namespace iclab

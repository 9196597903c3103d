#include "analysis/risk/top_classes.h"

#include <numeric>

#include "baselines/predictions.h"

namespace iclab {

std::vector<Value> top_class_fields(const Value& point, std::span<const double> logits, Index count,
                                    const TokenTexts* texts) {
  const LogitSummary summary = summarise_logits(logits);
  if (!std::isfinite(summary.log_total)) return {point};
  std::vector<Index> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  count = std::min(count, std::ssize(order));
  std::ranges::partial_sort(order, order.begin() + count, {},
                            [&](Index k) { return std::pair(-logits[k], k); });
  const auto set_text = [&](Value& row, const char* name, Index number) {
    if (const auto text = texts != nullptr ? texts->of_class(number) : std::nullopt)
      row.set(name, *text);
  };
  std::vector<Value> rows;
  for (const Index k : std::span(order).first(count)) {
    if (logits[k] == -HUGE_VAL) break;  // a baseline rules these out
    Value& row = rows.emplace_back(point);
    row.set("rank", std::ssize(rows)).set("prediction", k);
    set_text(row, "text", k);
    row.set("logit", logits[k]);
    row.set("probability", std::exp(logits[k] - summary.largest - summary.log_total));
    set_text(row, "y_text", point.at("y").as_integer());
  }
  return rows;
}

}  // namespace iclab

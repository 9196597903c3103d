#include "papers/markov/optimum_rows.h"

namespace iclab::markov {
namespace {

Value standing_of(const Found& found) {
  Value fields = Value::object({{"status", found.is_proven ? "exact" : "best-found"}});
  if (found.starts > 0) fields.set("starts", found.starts).set("found_by", found.found_by);
  return fields;
}

Value standing_of(const Minimiser& minimiser) {
  if (minimiser.is_unique()) return Value::object({{"status", "exact"}});
  return Value::object({{"status", "pseudo-inverse"}, {"note", minimiser.singularity()}});
}

// The risk of x, which holds if it is not below that of `floor` by more than rounding. A
// pseudo-inverse leaves out directions in which x could still gain, so it refutes nothing.
void report_above(Checking& checking, std::string_view quantity, const Optimum& optimum,
                  const Vector& x, const Vector& floor, const Value& fields) {
  const Quadratic& risk = optimum.risk;
  const double value = risk.value(x);
  const double bound = risk.value(floor);
  Verdict verdict = optimum.minimiser.is_unique() ? Verdict::violated : Verdict::inconclusive;
  if (value >= bound - risk.rounding(x) - risk.rounding(floor)) verdict = Verdict::holds;
  checking.report(quantity, value, verdict,
                  Value::object({{"bound", bound}, {"rounding", risk.rounding(x)}}).fill(fields));
}

void report_coefficients(Checking& checking, const Vector& x, Index dim, const Value& fields) {
  const Coefficients layout{dim};
  for (Index j = 0; j < dim; ++j) {
    for (Index i = 0; i <= dim; ++i) {
      for (Index k = i; k <= dim; ++k) {
        const Index index = layout.at(j, i, k);
        checking.report("minimiser", x[index],
                        Value::object({{"index", index}, {"block", j}, {"row", i}, {"column", k}})
                            .fill(fields));
      }
    }
  }
}

}  // namespace

void report_optimum(Checking& checking, const Optimum& optimum, const Value& fields) {
  const Vector& x = optimum.minimiser.x;
  const Vector best = phi(optimum.best.factors);
  const Index dim = optimum.best.factors.dim();
  const Value of_minimiser = standing_of(optimum.minimiser).fill(fields);
  // Weights that were read off X* are as good as X* is.
  const auto of = [&](const Found& found) {
    return optimum.is_reachable() ? of_minimiser : standing_of(found).fill(of_minimiser);
  };

  checking.report("lower_bound", optimum.lower_bound(),
                  Value::object({{"rounding", optimum.risk.rounding(x)}}).fill(of_minimiser));
  report_above(checking, "lsa_minimum", optimum, best, x, of(optimum.best));
  report_above(checking, "upper_bound", optimum, phi(optimum.projected.factors), best,
               of(optimum.projected));
  checking.report("zero_risk", optimum.risk.constant, fields);
  checking.report("reachable", optimum.is_reachable() ? 1 : 0, of_minimiser);
  checking.report("recovery_residual", optimum.recovery.residual, of_minimiser);
  if (dim == 1) checking.report("discriminant", discriminant(x), of_minimiser);
  checking.report("condition_number", optimum.minimiser.condition,
                  Value::object({{"rank", optimum.minimiser.rank}}).fill(of_minimiser));
  report_coefficients(checking, x, dim, of_minimiser);
}

void report_model(Checking& checking, const Optimum& optimum, const Vector& x, double tolerance,
                  const Value& fields) {
  const Vector best = phi(optimum.best.factors);
  const Value of_minimiser = standing_of(optimum.minimiser).fill(fields);
  const Value of_best = Value::object({{"status", standing_of(optimum.best).get("status")}});
  report_above(checking, "exact_risk", optimum, x, optimum.minimiser.x, of_minimiser);
  const double least = optimum.risk.value(best);
  checking.report_bound("relative_gap", (optimum.risk.value(x) - least) / least, tolerance,
                        Value(of_best).fill(fields));
  checking.report("distance_to_lsa_optimum", distance_between(x, best),
                  Value(of_best).fill(fields));
  checking.report("distance_to_minimiser", distance_between(x, optimum.minimiser.x), of_minimiser);
}

}  // namespace iclab::markov

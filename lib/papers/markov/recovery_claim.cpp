// Whether one head of real weights gives the coefficients X, decided from the eigenvectors of X's
// blocks. X is given, or that of a model, or planted as phi(b, A) with standard normal b and A.
#include "core/error.h"
#include "papers/claim.h"
#include "papers/largest.h"
#include "papers/markov/lsa_weights.h"
#include "tasks/task.h"

namespace iclab::markov {
namespace {

constexpr Index kMostRecoveryLength = 64;

Index dim_of_coefficients(const Vector& x) {
  Coefficients layout{1};
  while (layout.size() < std::ssize(x)) ++layout.dim;
  if (layout.size() == std::ssize(x)) return layout.dim;
  throw UsageError(
      "--coefficients has {} numbers, but chains of length 2, 3, 4, .. have 3, 12, 30, ..; length "
      "{} needs {}",
      x.size(), layout.width(), layout.size());
}

void report_recovery(Checking& checking, const Vector& x, Index dim, Value fields) {
  const Recovery recovery = recover(x, dim);
  fields = Value::object({{"length", dim + 1}}).fill(fields);
  checking.report_bound("relative_residual", recovery.relative_residual, Recovery::kTolerance,
                        Value::object({{"residual", recovery.residual}}).fill(fields));
  if (dim == 1) checking.report("discriminant", discriminant(x), fields);
  if (!recovery.is_exact()) return;
  for (Index k = 0; k <= dim; ++k)
    checking.report("b", recovery.factors.b[k], Value::object({{"row", k}}).fill(fields));
  for (Index n = 0; n < dim * (dim + 1); ++n) {
    checking.report(
        "A", recovery.factors.a[n],
        Value::object({{"row", n % (dim + 1)}, {"column", n / (dim + 1)}}).fill(fields));
  }
}

class RecoveryClaim : public Claim {
  void declare(Options& options) override {
    options.add("coefficients", coefficients_, {-1e100, 1e100}, "an X to test");
    options.add("length", lengths_, {2, kMostRecoveryLength},
                "of the chains of planted cases; unset, 2 to 9");
    options.add("count", count_, {1, 1e6}, "planted cases of each length; unset, 100");
    options.add("seed", seed_, kCount, "of the planted cases; unset, 0");
  }

  void check(Checking& checking) const override {
    const bool plants = !lengths_.empty() || count_ || seed_;
    if (std::ranges::count(std::vector{plants, !coefficients_.empty(), checking.names_files()},
                           true) > 1) {
      throw UsageError(
          "choose one of models, --coefficients, and planted cases (--length, --count, --seed)");
    }
    if (checking.names_files()) {
      return checking.for_each_model([&](const Model& model) {
        report_recovery(checking, coefficients_of(model), model.spec.encoder.dim,
                        model.row_fields());
      });
    }
    if (!coefficients_.empty())
      return report_recovery(checking, coefficients_, dim_of_coefficients(coefficients_), {});
    for (const Index length :
         lengths_.empty() ? std::vector<Index>{2, 3, 4, 5, 6, 7, 8, 9} : lengths_)
      check_planted(checking, length);
  }

  void check_planted(Checking& checking, Index length) const {
    const Index count = count_.value_or(100);
    double largest = 0;
    for (Index i = 0; i < count; ++i) {
      checking.progress.update("cases", i, count, {});
      const Tensor normals =
          Draw{.seed = seed_.value_or(0), .first = i}.normals(Purpose::weights, {length * length});
      const auto drawn = normals.values<float>();
      const Factors planted{{drawn.begin(), drawn.begin() + length},
                            {drawn.begin() + length, drawn.end()}};
      keep_largest(largest, recover(phi(planted), length - 1).relative_residual);
    }
    checking.report_bound("largest_relative_residual", largest, Recovery::kTolerance,
                          Value::object({{"length", length}, {"cases", count}}));
  }

  Vector coefficients_;
  std::vector<Index> lengths_;
  std::optional<Index> count_;
  std::optional<Index> seed_;
};

}  // namespace
}  // namespace iclab::markov

namespace iclab {

std::unique_ptr<Claim> make_markov_recovery_claim() {
  return std::make_unique<markov::RecoveryClaim>();
}

}  // namespace iclab

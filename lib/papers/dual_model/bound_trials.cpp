#include "papers/dual_model/bound_trials.h"

#include <map>

#include "papers/dual_model/population.h"
#include "papers/dual_model/slope.h"

namespace iclab {
namespace {

class BoundTrials {
 public:
  BoundTrials(Checking& checking, const TrialOptions& options, const Head& head,
              const Value& fields)
      : checking_(checking),
        options_(options),
        population_(head, options.negatives),
        fields_(Value::object({{"negatives", options.negatives},
                               {"population", head.keys.count()},
                               {"trials", options.trials}})
                    .fill(fields)) {}

  void run() {
    for (Index i = 0; i < std::ssize(options_.examples); ++i) {
      std::vector<Population::Sample> samples(options_.trials);
      checking_.pool.run(options_.trials, [&](Index trial, Index /*thread*/) {
        const Random random(
            random_streams(options_.seed, Purpose::choices, i * options_.trials + trial));
        samples[trial] = population_.sample(options_.examples[i], options_.repeats, random);
      });
      report_size(options_.examples[i], samples);
    }
    checking_.report("largest_possible_excess", 2 * population_.mean_norm(), fields_);
    if (std::ranges::min(options_.examples) == std::ranges::max(options_.examples)) return;
    for (const auto& [quantity, slope] : slopes_)
      checking_.report(quantity + "_slope", slope.estimate(), fields_);
  }

 private:
  void report_size(Index size, const std::vector<Population::Sample>& samples) {
    std::map<std::string, RunningMean> means;
    RunningMean square_gap;
    RunningMean beyond;
    RunningMean rate;
    double excess_ratio = 0;
    for (const Population::Sample& sample : samples) {
      const double bound = population_.gap_bound(sample, size, options_.delta);
      means["gap"].add(sample.gap);
      means["gap_bound"].add(bound);
      means["excess"].add(sample.excess);
      square_gap.add(sample.gap * sample.gap);
      beyond.add(sample.gap > bound ? 1 : 0);
      rate.add(published_rate(sample, size));
      const double allowed = 2 * sample.gap * std::min(1.0, sample.gap / population_.mean_norm());
      if (sample.gap > 0) excess_ratio = std::max(excess_ratio, sample.excess / allowed);
    }
    const Value row = Value::object({{"examples", size}}).fill(fields_);
    for (const auto& [quantity, mean] : means) {
      checking_.report(quantity, estimate_of(mean), row);
      slopes_[quantity].add(static_cast<double>(size), mean.mean(), mean.standard_error());
    }
    checking_.report("looseness", means["gap_bound"].mean() / means["gap"].mean(), row);
    checking_.report("share_beyond_bound", beyond.mean(), verdict_on_share(beyond.mean()),
                     Value::object({{"bound", options_.delta}}).fill(row));
    report_second_moment(size, estimate_of(square_gap), row);
    checking_.report_bound("excess_over_its_bound", excess_ratio, 1, row);
    checking_.report(
        "published_rate", rate.mean(), Verdict::inconclusive,
        Value::object({{"ratio", means["excess"].mean() / rate.mean()},
                       {"note", "an O() without its constant can neither pass nor fail"}})
            .fill(row));
  }

  // One token may hold most of the variance, and the standard error shows that only once it has
  // been drawn several times.
  void report_second_moment(Index size, Estimate measured, const Value& row) {
    const double expected = population_.mean_square_gap(size);
    if (size * options_.trials >= 10 * population_.tokens())
      return checking_.report_expected("mean_square_gap", measured, expected, row);
    checking_.report("mean_square_gap", measured.value, Verdict::inconclusive,
                     Value::object({{"expected", expected},
                                    {"note", "too few --trials to draw each token ten times"}})
                         .fill(row));
  }

  Verdict verdict_on_share(double share) const {
    const double delta = options_.delta;
    if (share <= delta) return Verdict::holds;
    const double se = std::sqrt(delta * (1 - delta) / static_cast<double>(options_.trials));
    return share > delta + 4 * se ? Verdict::violated : Verdict::inconclusive;
  }

  double published_rate(const Population::Sample& sample, Index size) const {
    const auto n = static_cast<double>(size);
    const double factor =
        options_.negatives == 0 ? 1 : 5 + 1 / static_cast<double>(options_.negatives);
    return population_.value_bound() * static_cast<double>(population_.value_size()) *
               std::sqrt(sample.trace * factor) / n +
           std::sqrt(std::log(1 / options_.delta) / n);
  }

  Checking& checking_;
  const TrialOptions& options_;
  Population population_;
  Value fields_;
  std::map<std::string, LogLogSlope> slopes_;
};

}  // namespace

void run_bound_trials(Checking& checking, const TrialOptions& options, const Head& head,
                      const Value& fields) {
  BoundTrials(checking, options, head, fields).run();
}

}  // namespace iclab

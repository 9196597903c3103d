// Turns the drafts that a study's checks.jq writes into `check` rows. docs/bound-check.md lists the
// fields of a draft.
#include <array>

#include "core/error.h"
#include "papers/claim.h"
#include "papers/evidence.h"

namespace iclab {
namespace {

double number_or_nan(const Value& value) { return value.is_number() ? value.as_number() : NAN; }

Estimate estimate_in(const Value& draft) {
  for (const auto& [name, combine] :
       {std::pair{"ratio_of", &ratio_of}, {"difference_of", &difference_of}}) {
    if (!draft.has(name)) continue;
    const Value::Array& pair = draft.get(name).as_array();
    if (pair.size() != 2) throw UsageError("{} takes two estimates", name);
    return combine(estimate_in(pair[0]), estimate_in(pair[1]));
  }
  if (!draft.has("samples")) {
    return {number_or_nan(draft.get("value")), number_or_nan(draft.get("se")),
            draft.has("runs") ? std::optional(draft.get("runs").as_integer()) : std::nullopt};
  }
  RunningMean mean;
  for (const Value& sample : draft.get("samples").as_array()) mean.add(number_or_nan(sample));
  // Runs that are scored on the same prompts all have those prompts' luck, which their spread
  // hides.
  const double shared = draft.has("shared_se") ? draft.get("shared_se").as_number() : 0;
  return {mean.mean(), std::hypot(mean.standard_error(), shared),
          draft.get("over") == "prompts" ? std::nullopt : std::optional(mean.count())};
}

// Each test also writes what the value was held against into the row.
struct StudyTest {
  std::string_view name;
  std::size_t numbers;
  Verdict (*judge)(const Estimate& e, std::span<const double> x, Value& row);
};

constexpr auto kStudyTests = std::to_array<StudyTest>({
    {"at_most", 1,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("bound", x[0]).set("side", "at most");
       return at_most(e, x[0]);
     }},
    {"at_least", 1,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("bound", x[0]).set("side", "at least");
       return at_least(e, x[0]);
     }},
    // `bound` is the nearer end.
    {"between", 2,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("bound", x[e.value < (x[0] + x[1]) / 2 ? 0 : 1]).set("low", x[0]).set("high", x[1]);
       return between(e, x[0], x[1]);
     }},
    {"matches", 2,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("expected", x[0]).set("allowance", x[1]);
       if (!std::isnan(e.se) && std::abs(e.value - x[0]) <= x[1]) return Verdict::holds;
       return between(e, x[0] - x[1], x[0] + x[1]);
     }},
    {"meets", 2,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("expected", (x[0] + x[1]) / 2).set("low", x[0]).set("high", x[1]);
       if (std::isnan(e.se)) return Verdict::inconclusive;
       return exactly(between(e, x[0], x[1]) != Verdict::violated);
     }},
    {"agrees_with", 1,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("expected", x[0]);
       return agrees_with(e, x[0]);
     }},
    {"exactly_at_most", 1,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("bound", x[0]).set("side", "at most");
       return exactly(e.value <= x[0]);
     }},
    {"exactly_at_least", 1,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("bound", x[0]).set("side", "at least");
       return exactly(e.value >= x[0]);
     }},
    {"near", 2,
     [](const Estimate& e, std::span<const double> x, Value& row) {
       row.set("expected", x[0]);
       return exactly(std::abs(e.value - x[0]) <= x[1]);
     }},
});

// The estimate as a test sees it, with the error of the published value as well as ours.
Estimate with_both_errors(Estimate estimate, const Value& row) {
  // Runs that all give one value, as small integers do, show no spread. That they all lie on one
  // side of a bound has the chance 2^-runs, which is below 5% only from 5 runs on.
  constexpr Index kRunsForSignTest = 5;
  if (estimate.se == 0 && estimate.runs.value_or(kRunsForSignTest) < kRunsForSignTest)
    estimate.se = NAN;
  if (row.has("expected_se"))
    estimate.se = std::hypot(estimate.se, row.get("expected_se").as_number());
  return estimate;
}

Verdict apply_test(const Value& test, const Estimate& estimate, Value& row) {
  if (test.as_array().empty()) throw UsageError("a test is its name and then its numbers");
  const StudyTest& known = find_named(kStudyTests, "test", test.as_array()[0].text());
  std::vector<double> numbers;
  for (const Value& number : std::span(test.as_array()).subspan(1))
    numbers.push_back(number.as_number());
  if (numbers.size() != known.numbers)
    throw UsageError("the test {} takes {} numbers", known.name, known.numbers);
  return known.judge(with_both_errors(estimate, row), numbers, row);
}

Value judged(Value row) {
  const Estimate estimate = estimate_in(row);
  const bool is_derived = row.has("samples") || row.has("ratio_of") || row.has("difference_of");
  if (row.has("samples") && std::isnan(estimate.value)) row.set("error", "a run has no value");
  for (const char* name : {"samples", "over", "ratio_of", "difference_of"}) row.take(name);
  if (!row.has("value")) row.take("value");
  if (!row.has("error")) set_measurement(row, "value", estimate.value);
  if (is_derived) row.set("se", std::isfinite(estimate.se) ? Value(estimate.se) : Value());
  if (estimate.runs) row.set("runs", *estimate.runs);

  if (const Value test = row.take("test"); !test.is_null()) {
    const bool is_excused = row.has("verdict");  // as by "not run"
    const Verdict verdict = apply_test(test, estimate, row);
    if (!is_excused) row.set("verdict", name_of(verdict));
  }
  if (row.take("judged") == false) row.take("verdict");
  if (row.has("error") && (row.get("verdict") == "holds" || row.get("verdict") == "violated"))
    row.set("verdict", name_of(Verdict::inconclusive));

  const Value otherwise = row.take("otherwise");
  const Value given = row.take("given");
  if (given.is_null() || judged(given).get("verdict") == "holds") return row;
  for (const auto& [name, value] : otherwise.as_object()) {
    row.take(name);
    if (!value.is_null()) row.set(name, value);
  }
  return row;
}

class StudyVerdicts : public Claim {
 public:
  void declare(Options& options) override {
    options.add(
        "kept", kept_,
        "the rows of an earlier run; warn of values that have moved by over 4 standard errors");
  }

  void check(Checking& checking) const override {
    std::vector<Value> kept;
    if (!kept_.empty()) {
      for (RecordReader reader({kept_}); auto record = reader.next();)
        kept.push_back(std::move(record->fields));
    }
    checking.for_each_record([&](const Record& draft) {
      const Value row = at_place(draft.origin, [&] {
        if (draft.kind() != "check") throw UsageError("expected a draft of the kind 'check'");
        return within_its_evidence(judged(draft.fields));
      });
      for (const Value& earlier : kept) warn_of_departure(row, earlier);
      checking.report_row(row);
    });
  }

 private:
  static void warn_of_departure(const Value& row, const Value& earlier) {
    if (row.get("claim") != earlier.get("claim") ||
        row.get("quantity") != earlier.get("quantity") || !row.has("se") ||
        agrees_with(difference_of(estimate_in(row), estimate_in(earlier)), 0) != Verdict::violated)
      return;
    warn(fmt::format("differs from the kept run: {}, {}: {} against {}", row.get("claim").text(),
                     row.get("quantity").text(), row.get("value").text(),
                     earlier.get("value").text()));
  }

  std::string kept_;
};

}  // namespace

std::unique_ptr<Claim> make_study_verdicts() { return std::make_unique<StudyVerdicts>(); }

}  // namespace iclab

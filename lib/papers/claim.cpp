#include "papers/claim.h"

#include <array>

#include "core/error.h"
#include "core/factory.h"

namespace iclab {

std::span<const ClaimEntry> claim_table() {
  static constexpr auto kTable = std::to_array<ClaimEntry>({
      {"construction", "a model of gen-model computes its algorithm; reads models and prompts",
       ICLAB_FACTORY(Claim, make_construction_claim)},
      {"layer-descent",
       "how near each layer's prediction is to some steps of GD, and of pre-GD; reads models and "
       "prompts",
       ICLAB_FACTORY(Claim, make_layer_descent_claim)},
      {"pre-gd-bound",
       "Theorem 5.1 of Chen, Zhao and Zou: the risk of pre-GD against its rate; reads nothing",
       ICLAB_FACTORY(Claim, make_pre_gd_bound)},
      {"gd-bound", "their Theorem 5.2: the same for plain GD; reads nothing",
       ICLAB_FACTORY(Claim, make_gd_bound)},
      {"softmax-limit",
       "softmax heads with small scores tend to the linear preprocessing; reads prompts, and any "
       "models to try",
       ICLAB_FACTORY(Claim, make_softmax_limit)},
      {"counting", "a model counts right on all the worst-case sequences; reads models",
       ICLAB_FACTORY(Claim, make_counting_claim)},
      {"ridge-decoder",
       "a decoder equals descent on the features, and nears ridge; reads models and prompts",
       ICLAB_FACTORY(Claim, make_decoder_claim)},
      {"markov-optimum",
       "the exact bounds on one layer of LSA for markov-chains; reads only the models named, whose "
       "own task the options then change",
       ICLAB_FACTORY(Claim, make_markov_optimum_claim)},
      {"markov-recovery",
       "one head of real weights gives these coefficients; reads only the models named",
       ICLAB_FACTORY(Claim, make_markov_recovery_claim)},
      {"multi-objective",
       "deep LSA descends on the two objectives of Ding et al.; reads models and prompts",
       ICLAB_FACTORY(Claim, make_multi_objective_claim)},
      {"dual-model",
       "each softmax head's dual model, once trained, predicts its output; reads models and "
       "prompts",
       ICLAB_FACTORY(Claim, make_dual_model_claim)},
      {"random-features", "their attention nears softmax as 1 / sqrt(features); reads nothing",
       ICLAB_FACTORY(Claim, make_random_features_claim)},
      {"dual-generalisation",
       "the dual model's generalisation bound, with explicit constants; reads only the models and "
       "prompts named, or with --held-out",
       ICLAB_FACTORY(Claim, make_generalisation_claim)},
      {"device", "every operation and preset gives the CPU's numbers on --device; reads nothing",
       ICLAB_FACTORY(Claim, make_device_claim)},
      {"verdicts", "the means, errors and verdicts of a study; reads its drafts of `check` rows",
       ICLAB_FACTORY(Claim, make_study_verdicts)},
  });
  return kTable;
}

void Checking::measure(const PairingOptions& options, const StartMeasurement& start) {
  RecordReader input(paths_);
  measure_input(input, options, start, output_, progress);
}

void Checking::for_each_model(const std::function<void(const Model&)>& visit) {
  RecordReader input(paths_);
  iclab::for_each_model(input, [&](const Model& model) {
    visit(model);
    output_.flush();
  });
}

void Checking::for_each_record(const std::function<void(const Record&)>& visit) {
  for (RecordReader input(paths_); const auto record = input.next();) visit(*record);
}

void Checking::report_row(Value row) {
  was_violated_ = was_violated_ || row.get("verdict") == name_of(Verdict::violated);
  progress.clear();
  output_.write_row(std::move(row));
}

void Checking::require_no_input() const {
  if (!paths_.empty()) throw UsageError("{} draws its own prompts and reads no file", claim_);
}

void Checking::report(std::string_view quantity, double value, const Value& fields) {
  Value row = Value::object({{"kind", "check"}, {"claim", claim_}, {"quantity", quantity}});
  set_measurement(row, "value", value);
  report_row(std::move(row.fill(fields)));
}

void Checking::report(std::string_view quantity, double value, Verdict verdict,
                      const Value& fields) {
  report(quantity, value, Value::object({{"verdict", name_of(verdict)}}).fill(fields));
}

void Checking::report(std::string_view quantity, Estimate estimate, const Value& fields) {
  const Value se = std::isfinite(estimate.se) ? Value(estimate.se) : Value();
  report(quantity, estimate.value, Value::object({{"se", se}}).fill(fields));
}

void Checking::report_expected(std::string_view quantity, Estimate estimate, double expected,
                               const Value& fields) {
  report(
      quantity, estimate,
      Value::object({{"expected", expected}, {"verdict", name_of(agrees_with(estimate, expected))}})
          .fill(fields));
}

void Checking::report_bound(std::string_view quantity, double value, double bound,
                            const Value& fields) {
  report(quantity, value, exactly(value <= bound), Value::object({{"bound", bound}}).fill(fields));
}

}  // namespace iclab

#include "agreement/operation_cases.h"
#include "autodiff/attention_ops.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

TEST_CASE("the gradient of every operation matches central differences") {
  constexpr double kStep = 1e-5;
  Tape tape(cpu_device(), Precision::f64);
  for (const OperationCase& operation : operation_cases()) {
    if (operation.is_large) continue;
    CAPTURE(operation.name);
    CaseNumbers inputs = random_inputs(operation);
    const CaseNumbers gradients = run_case(operation, inputs, tape).gradients;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      std::vector<double> differences;
      for (double& value : inputs[i]) {
        const double centre = std::exchange(value, value + kStep);
        const double above = run_case(operation, inputs, tape).scalar;
        value = centre - kStep;
        differences.push_back((above - run_case(operation, inputs, tape).scalar) / (2 * kStep));
        value = centre;
      }
      CHECK(distance(gradients[i], differences) < 1e-6);
      CHECK(distance(gradients[i], std::vector<double>(differences.size())) > 1e-4);
    }
  }
}

TEST_CASE("attend equals the chain, on prompts of one strip and of several") {
  constexpr Index kHeads = 3, kKeySize = 5, kValueSize = 4, kRows = 187;
  const std::vector<Segment> prompts{{0, 7, 0, 7}, {7, 131, 7, 131}, {138, 49, 138, 49}};
  Tape tape(cpu_device(), Precision::f64);
  for (Index form = 0; form < 8; ++form) {  // bits: causal, softmax, keys and values shared
    CAPTURE(form);
    std::vector<std::int32_t> visible;
    std::vector<double> scales;
    for (const Segment& p : prompts) {
      for (Index row = 0; row < kHeads * p.queries; ++row) {
        visible.push_back(static_cast<std::int32_t>(form % 2 == 1 ? row % p.queries + 1 : p.keys));
        scales.push_back(1.0 / visible.back());
      }
    }
    const Index own = form / 4 == 1 ? 1 : kHeads;
    const auto attended = [&](bool is_fused) {
      const auto run = [&](Tape& t, OperationCase::Inputs x) {
        const AttentionShape shape{.prompts = t.upload(std::span(prompts)),
                                   .heads = kHeads,
                                   .query_rows = kRows,
                                   .score_width = 136};
        const AttentionOptions o{
            kKeySize, kValueSize, 0.7, t.upload(std::span(visible)).items,
            form / 2 % 2 == 1 ? Output{} : t.constant(kHeads * kRows, 1, scales)->value};
        if (is_fused) return attend(t, shape, o, x[0], x[1], x[2]);
        const Var scores = dot_scores(t, shape, x[0], x[1], kKeySize, o.scale);
        const Var pattern = o.row_scale ? scale_rows(t, scores, o.visible, o.row_scale)
                                        : softmax_rows(t, scores, o.visible);
        return mix_values(t, shape, pattern, x[2], kValueSize);
      };
      const OperationCase operation{
          "",
          {{kRows, kHeads * kKeySize}, {kRows, own * kKeySize}, {kRows, own * kValueSize}},
          run};
      return run_case(operation, random_inputs(operation), tape);
    };
    const CaseResult fused = attended(true);
    const CaseResult chain = attended(false);
    CHECK(distance(fused.result, chain.result) < 1e-12);
    for (const Index i : {0, 1, 2}) CHECK(distance(fused.gradients[i], chain.gradients[i]) < 1e-12);
  }
}

TEST_CASE("an edit replaces or adds to its entries, and leaves the others") {
  Tape tape(cpu_device(), Precision::f64);
  const std::vector<double> x{1, 2, 3, 4}, source{10, 20};
  const std::vector<EntryRun> runs{{.to = 1, .from = 0, .count = 2}};
  const auto edited = [&](Var from, EditMode mode) {
    return tape.download(edit_entries(tape, tape.constant(2, 2, x), {runs, from, 0.5, mode}));
  };
  CHECK(edited(nullptr, EditMode::replace) == std::vector<double>{1, 0, 0, 4});
  CHECK(edited(tape.constant(1, 2, source), EditMode::replace) == std::vector<double>{1, 5, 10, 4});
  CHECK(edited(tape.constant(1, 2, source), EditMode::add) == std::vector<double>{1, 7, 13, 4});
}

}  // namespace
}  // namespace iclab::test

#include <array>

#include "autodiff/attention_ops.h"
#include "autodiff/lane_ops.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

using V = Var<double>;
using T = Tape<double>;
using Inputs = std::span<const V>;

// Holds the tape's gradient of |result - target|^2 against central differences, for every entry of
// every input.
void check_gradient(const std::vector<std::array<Index, 2>>& shapes,
                    const std::function<V(T&, Inputs)>& operation) {
  std::vector<std::vector<double>> values;
  std::vector<std::vector<double>> gradients;
  for (const auto& [rows, cols] : shapes) {
    values.push_back(normals(rows * cols));
    gradients.emplace_back(rows * cols);
  }
  const auto targets = normals(1000);
  const std::vector<double> weights(1000, 1);
  T tape;
  const auto loss = [&] {
    tape.reset();
    std::vector<V> inputs;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      // Through an operation, so that the gradient of each input starts out unallocated.
      const V leaf = tape.leaf(shapes[i][0], shapes[i][1], values[i].data(), gradients[i].data());
      inputs.push_back(scaled_columns(tape, leaf, 0, leaf->cols, 1.0));
    }
    return squared_error(tape, operation(tape, inputs), targets.data(), weights.data());
  };
  tape.backward(loss());
  constexpr double kStep = 1e-5;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    std::vector<double> differences;
    for (double& value : values[i]) {
      const double centre = std::exchange(value, value + kStep);
      const double above = *loss()->value;
      value = centre - kStep;
      differences.push_back((above - *loss()->value) / (2 * kStep));
      value = centre;
    }
    CHECK(distance(gradients[i], differences) < 1e-6);
    CHECK(distance(gradients[i], std::vector<double>(differences.size())) > 1e-4);
  }
}

TEST_CASE("gradients of the operations on rows") {
  const std::vector<Index> rows{2, 3, 0, 2, 2};
  check_gradient({{5, 3}, {7, 3}, {1, 7}},
                 [](T& t, Inputs x) { return linear(t, x[0], x[1], x[2]); });
  check_gradient({{3, 3}}, [](T& t, Inputs x) { return linear(t, x[0], x[0], nullptr); });
  check_gradient({{3, 5}, {3, 5}}, [](T& t, Inputs x) { return add(t, add(t, x[0], x[1]), x[0]); });
  check_gradient({{3, 5}}, [](T& t, Inputs x) { return add(t, x[0], x[0]); });
  check_gradient({{3, 5}}, [](T& t, Inputs x) { return scaled_columns(t, x[0], 2, 2, -1.5); });
  check_gradient({{4, 3}}, [&](T& t, Inputs x) { return gather_rows<double>(t, x[0], rows); });
  check_gradient({{3, 7}}, [](T& t, Inputs x) { return relu(t, x[0]); });
  check_gradient({{3, 7}}, [](T& t, Inputs x) { return gelu(t, x[0]); });
  check_gradient({{3, 7}}, [](T& t, Inputs x) { return gelu(t, x[0], GeluForm::exact); });
  check_gradient({{3, 7}}, [](T& t, Inputs x) { return hyperbolic_tangent(t, x[0]); });
  check_gradient({{3, 7}, {1, 7}, {1, 7}},
                 [](T& t, Inputs x) { return layer_norm(t, x[0], x[1], x[2], 1e-5); });
}

TEST_CASE("gradients of the losses") {
  const std::vector<double> targets{2, 0, -1, 4, 1, 1};
  const std::vector<double> weights{0.5, 2, 0, 1};
  check_gradient({{3, 2}}, [&](T& t, Inputs x) {
    return squared_error(t, x[0], targets.data(), weights.data());
  });
  check_gradient({{4, 5}}, [&](T& t, Inputs x) {
    return cross_entropy(t, x[0], targets.data(), weights.data());
  });
}

TEST_CASE("gradients of the operations of attention, on prompts of different lengths") {
  const std::vector<Segment> prompts{{0, 3, 0, 2}, {3, 2, 2, 3}};
  const AttentionShape shape{prompts, 2, 3};
  const std::vector<std::int32_t> visible{1, 2, 2, 2, 0, 2, 3, 3, 2, 3};
  const std::vector<std::int32_t> prefix{1, 1, 2, 0, 0, 2, 1, 3, 2, 2};
  const auto scale = normals(10);
  const auto masked = [&](T& t, V scores) {
    return scale_rows(t, scores, visible.data(), scale.data());
  };
  check_gradient({{10, 3}}, [&](T& t, Inputs x) { return masked(t, x[0]); });
  check_gradient({{10, 3}}, [&](T& t, Inputs x) { return softmax_rows(t, x[0], visible.data()); });
  check_gradient({{10, 3}}, [&](T& t, Inputs x) {
    return hide_scores(t, x[0], prefix.data(), visible.data(), 0.0);
  });
  check_gradient({{8, 4}},
                 [&](T& t, Inputs x) { return masked(t, learned_scores(t, shape, x[0])); });
  check_gradient({{5, 6}}, [&](T& t, Inputs x) { return sum_heads(t, x[0], 3); });
  const std::vector<RowEdit<double>> edits{{0, 3, 2, 1, -1}, {1, 2, 0.5}, {}};
  check_gradient({{3, 3}}, [&](T& t, Inputs x) { return edit_rows<double>(t, x[0], edits); });
  const auto directions = normals(12);
  for (const Index width : {6, 3}) {  // for each head, or shared
    // At the larger size, the features of many pairs overlap by less than float64 can hold.
    for (const double size : {1.0, 2000.0}) {
      check_gradient({{5, 6}, {5, width}}, [&](T& t, Inputs x) {
        const V omega = scaled_columns(t, t.leaf(4, 3, directions.data()), 0, 3, size);
        return scaled_columns(t, masked(t, feature_scores(t, shape, x[0], x[1], omega, 0.7)), 0, 3,
                              1 / size);
      });
    }
    check_gradient({{5, 6}, {5, width}}, [&](T& t, Inputs x) {
      return masked(t, dot_scores(t, shape, x[0], x[1], 3, 0.7));
    });
    check_gradient({{10, 3}, {5, width}},
                   [&](T& t, Inputs x) { return mix_values(t, shape, x[0], x[1], 3); });
  }
}

// The result of attention and the gradients of q, k and v, by `attend` or by the chain.
std::vector<double> attended(bool is_fused, const AttentionShape& shape,
                             const Attending<double>& how, const std::array<Index, 3>& cols,
                             const std::vector<double>& numbers) {
  const Index rows = shape.query_rows();
  std::vector<double> results(numbers.size());
  T tape;
  const auto input = [&](Index i) {
    return tape.leaf(rows, cols[i], &numbers[i * rows * cols[0]], &results[i * rows * cols[0]]);
  };
  const V q = input(0), k = input(1), v = input(2);
  V z = nullptr;
  if (is_fused) {
    z = attend(tape, shape, how, q, k, v);
  } else {
    const V scores = dot_scores(tape, shape, q, k, how.key_size, how.scale);
    const V pattern = how.row_scale != nullptr
                          ? scale_rows(tape, scores, how.visible, how.row_scale)
                          : softmax_rows(tape, scores, how.visible);
    z = mix_values(tape, shape, pattern, v, how.value_size);
  }
  tape.backward(squared_error(tape, z, numbers.data(), numbers.data()));
  results.insert(results.end(), z->value, z->value + z->size());
  return results;
}

TEST_CASE("attend equals the chain, on prompts of one strip and of several") {
  constexpr Index kHeads = 3, kKeySize = 5, kValueSize = 4;
  const std::vector<Segment> prompts{{0, 7, 0, 7}, {7, 131, 7, 131}, {138, 49, 138, 49}};
  const AttentionShape shape{prompts, kHeads, 136};
  const auto numbers = normals(3 * shape.query_rows() * kHeads * kKeySize);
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
    const Attending<double> how{kKeySize, kValueSize, 0.7, visible.data(),
                                form / 2 % 2 == 1 ? nullptr : scales.data()};
    const Index own = form / 4 == 1 ? 1 : kHeads;
    const std::array cols{kHeads * kKeySize, own * kKeySize, own * kValueSize};
    CHECK(distance(attended(true, shape, how, cols, numbers),
                   attended(false, shape, how, cols, numbers)) < 1e-12);
  }
}

TEST_CASE("gradients of the operations on token tables") {
  const std::vector<Segment> prompts{{0, 3, 0, 3}, {3, 2, 3, 2}};
  const AttentionShape shape{prompts, 1, 3};
  const std::vector<std::int32_t> visible{3, 3, 3, 2, 2};
  const std::vector<TableKey<double>> tokens{
      {2, 1, 0}, {0, 2, 1}, {2, -1, 0}, {1, 3, 0}, {2, 1, 2}};
  check_gradient({{3, 3}}, [&](T& t, Inputs x) {
    return softmax_rows(t, table_scores<double>(t, shape, x[0], tokens), visible.data());
  });
  check_gradient({{5, 3}, {5, 4}, {1, 4}}, [&](T& t, Inputs x) {
    return add(t, skip_and_mix(t, shape, x[0], x[1], x[2]), x[1]);
  });
}

TEST_CASE("gradients of the operations in lanes") {
  using M = LaneMatrix<double>;
  constexpr Index kLanes = kLaneCount;
  check_gradient({{6, kLanes}}, [](T& t, Inputs x) { return stack_lanes(t, M{x[0], 2, 3}, 5); });
  check_gradient({{4, 3}, {9, kLanes}}, [](T& t, Inputs x) {
    const M shared{x[0], 3, 3, true, 3};
    const M inner =
        lane_product(t, lane_product(t, shared, M{x[1], 3, 3}).transposed(), shared.transposed());
    return lane_product(t, shared.transposed(), lane_product(t, inner, shared)).entries;
  });
  check_gradient({{6, kLanes}, {12, kLanes}, {8, kLanes}}, [](T& t, Inputs x) {
    return lane_product(t, M{x[0], 3, 2}.transposed(), M{x[1], 4, 3}.transposed(), M{x[2], 2, 4})
        .entries;
  });
  check_gradient({{9, kLanes}, {9, kLanes}}, [](T& t, Inputs x) {
    const M root{x[0], 3, 3};
    return lane_congruence(t, lane_product(t, root.transposed(), root), M{x[1], 3, 3}).entries;
  });
  check_gradient({{4, kLanes}}, [](T& t, Inputs x) {
    return lane_product(t, M{x[0], 2, 2}, M{x[0], 2, 2}, M{x[0], 2, 2}).entries;
  });
}

}  // namespace
}  // namespace iclab::test

#include <bit>

#include "io/records/writer.h"
#include "model/inspector.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

// In float32, with weights that F16 and BF16 both hold.
Model with_few_digits(Model model) {
  convert_weights(model, Precision::f32);
  for (auto& entry : model.weights) {
    for (float& weight : entry.second.values<float>()) {
      const float on_grid = std::trunc(weight * 0x1p24F) * 0x1p-24F;
      weight = std::bit_cast<float>(std::bit_cast<std::uint32_t>(on_grid) & 0xFFFF0000);
    }
  }
  return model;
}

Model stored_as(Model model, DType dtype) {
  for (auto& entry : model.weights) entry.second = entry.second.narrowed(dtype).value();
  return parse_model(to_record(model));
}

std::vector<double> predictions_of(const Model& model, const Prompts& block, Index threads,
                                   Device& device = cpu_device()) {
  ThreadPool pool(threads);
  return make_model_predictor(model, device)->predict(block, Coverage::queries, pool).values;
}

std::vector<Tensor> gradients_of(const Model& model, const Prompts& block) {
  ThreadPool pool(1);
  const Inspector inspector(model, cpu_device());
  const Slope of_squares = [](Index /*prompt*/, auto outputs, auto slope) {
    std::ranges::copy(outputs, slope.begin());
  };
  return inspector
      .observe(block, {.gradients = every_hook(inspector.network()), .slope = of_squares}, pool)
      .gradients;
}

TEST_CASE("every network gives the same bits from weights of 16 bits as from widened ones") {
  DType dtype = DType::f16;
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    dtype = dtype == DType::f16 ? DType::bf16 : DType::f16;
    const Prompts block = draw_prompts(c.task, 5);
    const Model wide = with_few_digits(random_model(c.preset, block));
    const Model half = stored_as(wide, dtype);
    REQUIRE(half.weights.begin()->second.dtype() == dtype);
    CHECK(predictions_of(half, block, 1) == predictions_of(wide, block, 1));
    CHECK(gradients_of(half, block) == gradients_of(wide, block));
    CHECK(distance(predictions_of(half, block, 1, emulated_device()),
                   predictions_of(wide, block, 1, emulated_device())) < 1e-5);
  }
}

TEST_CASE("a large model is mapped, and its results do not depend on threads, batch or type") {
  const Prompts block = draw_prompts("histogram:length=8", 3);
  const Model wide = with_few_digits(random_model("llama:layers=1,width=1024,heads=8", block));
  const ScratchFile file;
  save_record(file.path(), to_record(stored_as(wide, DType::bf16)));
  const Model mapped = load_model(file.path());

  const std::vector<double> expected = predictions_of(wide, block, 1);
  for (const Index threads : {1, 3}) {
    CHECK(predictions_of(mapped, block, threads) == expected);
    const std::vector<double> first = predictions_of(mapped, block.slice(0, 1), threads);
    CHECK(std::equal(first.begin(), first.end(), expected.begin()));
  }
  CHECK(gradients_of(mapped, block) == gradients_of(wide, block));

  // A change in memory stays out of the file.
  mapped.weights.at("embed.weight").bytes()[0] ^= std::byte{1};
  CHECK(load_model(file.path()).weights != mapped.weights);
}

}  // namespace
}  // namespace iclab::test

#include "model/inspector.h"

#include <numeric>

#include "agreement/model_cases.h"
#include "model/edit/editing.h"
#include "model/runner.h"
#include "support/helpers.h"

namespace iclab::test {
namespace {

TEST_CASE("a pruned model is smaller and predicts what the masked one does") {
  ThreadPool pool(2);
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 50);
    const Model model = random_model(c.preset, block);
    const Index layer = std::ssize(model.spec.blocks) - 1;
    const AttentionSpec& attention = model.spec.blocks[layer].attention();
    const bool needs_a_head =
        attention.bias || model.spec.blocks[layer].mixer_residual.wiring == Wiring::no_skip;
    if (attention.heads < (needs_a_head ? 2 : 1) ||
        std::ranges::any_of(attention.edits.active(), &AttentionEdit::joins_heads))
      continue;
    const auto inspector = std::make_unique<Inspector>(model);
    const std::vector<Edit> mask{{block_hook(inspector->network(), layer, "attn.hook_z"), 0}};
    const auto results = inspector->predict(block, Coverage::queries, {{&mask, 1}}, pool);
    EditOptions options;
    options.prune = {HeadId{layer, 0}.text()};
    const Model pruned = parse_model(to_record(edit_model(model, options)));
    CHECK(distance(make_model_predictor(model)->predict(block, Coverage::queries, pool).values,
                   results[0].values) < 1e-12);
    CHECK(distance(make_model_predictor(pruned)->predict(block, Coverage::queries, pool).values,
                   results[1].values) < 1e-12);
    CHECK(distance(results[0].values, results[1].values) > 1e-6);
    // Uneven groups of heads repeat their keys and values, which can outweigh the pruned head.
    CHECK((model.spec.blocks[layer].tied_to || attention.kv_heads > 1 ||
           to_record(pruned).tensor_bytes() < to_record(model).tensor_bytes()));
  }
}

TEST_CASE(
    "patching a hook with its own activation changes nothing, and with another prompt's does") {
  ThreadPool pool(2);
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts both = draw_prompts(c.task, 80);
    const Prompts block = both.slice(0, 40);
    const auto inspector = std::make_unique<Inspector>(random_model(c.preset, block));
    const auto& points = inspector->network().hook_points();
    const auto own = inspector->capture(block, points, pool);
    std::vector<std::vector<Edit>> variants;
    for (std::size_t i = 0; i < points.size(); ++i)
      variants.push_back({{points[i], {}, {}, own[i]}});
    const HookPoint stream = block_hook(inspector->network(), 0, "hook_resid_pre");
    variants.push_back(
        {{stream, {}, {}, inspector->capture(both.slice(40, 40), {&stream, 1}, pool)[0]}});
    const auto results = inspector->predict(block, Coverage::queries, {variants}, pool);
    for (std::size_t i = 0; i < points.size(); ++i)
      CHECK_MESSAGE(results[i + 1].values == results[0].values, points[i].name);
    CHECK(results.back().values ==
          inspector->predict(both.slice(40, 40), Coverage::queries, {}, pool)[0].values);
  }
}

TEST_CASE("an edit of one head's pattern at the queries is an edit of its output there") {
  ThreadPool pool(1);
  const Prompts block = draw_prompts("linear-regression:examples=3,queries=2", 4);
  const auto inspector =
      std::make_unique<Inspector>(random_model("gpt2:layers=2,width=6,heads=3", block));
  const auto edit = [&](const char* hook, Tokens tokens) {
    return std::vector<Edit>{{block_hook(inspector->network(), 0, hook), 1, {tokens}}};
  };
  const std::vector variants{edit("attn.hook_pattern", Tokens::query),
                             edit("attn.hook_z", Tokens::query)};
  const auto results = inspector->predict(block, Coverage::all, {variants}, pool);
  CHECK(distance(results[1].values, results[2].values) < 1e-14);
  CHECK(*results[1].at(0, 2) == *results[0].at(0, 2));
  CHECK(*results[1].at(0, 3) != *results[0].at(0, 3));
}

// The reference runs every layer and token of one prompt, under one variant.
TEST_CASE("variants that share layers, tokens and a batch predict what each does alone") {
  ThreadPool pool(1);
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    Record record = draw_prompts(c.task, 3).record();
    if (record.tensors.contains("tokens")) {  // ragged, and scored here and there
      record.tensors["lengths"] = Tensor::of({3}, std::vector<Index>{5, 3, 4});
      record.tensors["weight"] =
          Tensor::of({3, 5}, std::vector<double>{0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0});
    }
    const Prompts block(record);
    const Model model = random_model(c.preset, block);
    const Inspector inspector(model);
    std::vector<std::vector<Edit>> variants;
    for (const HookPoint& point : every_hook(inspector.network())) {
      const Shape shape = inspector.captured_shape(block, point);
      const Tensor source = Tensor::of(shape, normals(static_cast<Index>(element_count(shape))));
      const auto head = point.heads > 0 ? std::optional(point.heads - 1) : std::nullopt;
      for (const auto position : {std::optional<Index>(), {2}, {-1}})
        variants.push_back({{point, head, {.position = position}, source, EditMode::add}});
    }
    const auto together = inspector.predict(block, Coverage::queries, {variants}, pool);
    const Runner runner(model);
    for (std::size_t v = 0; v < variants.size(); ++v) {
      Predictions alone = runner.blank_predictions(block, Coverage::queries);
      runner.for_passes(block, pool, [&](Pass& pass, Index first) {
        EditHooks hooks(edits_for_pass(variants[v], pass, first), model.spec.encoder, pass.prompts);
        pass.hooks = &hooks;
        Runner::store(pass, runner.network().predict(pass, Coverage::queries), first, alone);
      });
      CHECK_MESSAGE(distance(together[v + 1].values, alone.values) < 1e-11,
                    variants[v][0].point.name, " ", v % 3);
    }
    if (c.preset.starts_with("llama")) {
      const auto emulated =
          Inspector(model, emulated_device()).predict(block, Coverage::queries, {variants}, pool);
      for (std::size_t v = 0; v < together.size(); ++v)
        CHECK(distance(emulated[v].values, together[v].values) < 1e-9);
    }
  }
}

// Adding e d to an activation moves the scalar by e <gradient, d>.
TEST_CASE("the gradient at every hook, through an edit, matches central differences") {
  ThreadPool pool(1);
  for (const ModelCase& c : model_cases()) {
    CAPTURE(c.preset);
    const Prompts block = draw_prompts(c.task, 3);
    const Model model = random_model(c.preset, block);
    const Inspector inspector(model);
    const auto points = every_hook(inspector.network());
    const auto random_at = [&](const HookPoint& point) {
      const Shape shape = inspector.captured_shape(block, point);
      return Tensor::of(shape, normals(static_cast<Index>(element_count(shape))));
    };
    const HookPoint last =
        block_hook(inspector.network(), std::ssize(model.spec.blocks) - 1, "hook_attn_out");
    const Tokens some = block.has_tokens() ? Tokens::all : Tokens::example;
    const Edit patch{.point = last,
                     .tokens = {some},
                     .source = random_at(last),
                     .mode = block.has_tokens() ? EditMode::add : EditMode::replace};
    Predictions weights = inspector.predict(block, Coverage::queries, {}, pool)[0];
    weights.values = normals(std::ssize(weights.values));

    const Slope of_weighted_sum = [&](Index prompt, auto /*outputs*/, auto slope) {
      std::copy_n(weights.at(prompt, weights.first), slope.size(), slope.begin());
    };
    const Observing wanted{.gradients = points, .slope = of_weighted_sum, .edits = {&patch, 1}};
    const auto gradients = inspector.observe(block, wanted, pool).gradients;
    const auto emulated =
        Inspector(model, emulated_device()).observe(block, wanted, pool).gradients;
    for (std::size_t i = 0; i < points.size(); ++i) {
      CAPTURE(points[i].name);
      constexpr double kStep = 1e-6;
      const Tensor direction = random_at(points[i]);
      const auto nudged = [&](double step) {
        return std::vector{
            patch,
            Edit{.point = points[i], .source = direction, .mode = EditMode::add, .scale = step}};
      };
      const auto moved = inspector.predict(
          block, Coverage::queries,
          {std::vector{nudged(kStep), nudged(-kStep), nudged(kStep / 2), nudged(-kStep / 2)}},
          pool);
      const auto dot = [](std::span<const double> a, std::span<const double> b) {
        return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
      };
      const auto rise = [&](Index up) {
        return dot(moved[up].values, weights.values) - dot(moved[up + 1].values, weights.values);
      };
      // Of fourth order, since a norm of a short vector, such as a recurrence's output, bends
      // sharply.
      const double slope = (8 * rise(3) - rise(1)) / (6 * kStep);
      CHECK(std::abs(slope) > 1e-6);
      CHECK(distance(std::array{dot(gradients[i].values<double>(), direction.values<double>())},
                     std::array{slope}) < 1e-6);
      CHECK(distance(emulated[i].values<double>(), gradients[i].values<double>()) < 1e-9);
    }
  }
}

}  // namespace
}  // namespace iclab::test

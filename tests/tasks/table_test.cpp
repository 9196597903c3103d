#include <array>
#include <set>

#include "core/error.h"
#include "support/helpers.h"
#include "tasks/source.h"

namespace iclab::test {
namespace {

// 100 rows, of which 40 repeat others; y = 1000 + 3 a.
std::string sample_csv() {
  std::string text = "a,y,b\n";
  for (int i = 0; i < 100; ++i)
    text += fmt::format("{},{},{}\n", i % 60, 1000 + 3 * (i % 60), i % 60 % 7);
  return text;
}

std::set<float> labels_of(const Prompts& block) {
  return {block.at("y").values<float>().begin(), block.at("y").values<float>().end()};
}

TEST_CASE("a table's two sides share no row, and the training side is standardised") {
  const ScratchFile file(sample_csv());
  const std::string task = "table:target=y,data=" + file.path();
  const Prompts train = draw_prompts(task + ",examples=79", 1);
  const Prompts test = draw_prompts(task + ",examples=19,split=test", 1);
  CHECK(labels_of(train).size() + labels_of(test).size() == 60);
  CHECK(labels_of(test) == labels_of(draw_prompts(task + ",examples=3,split=test,seed=5", 200)));
  CHECK(labels_of(test) !=
        labels_of(draw_prompts(task + ",examples=19,split=test,world-seed=1", 1)));
  check_refusal("the test side has 20", [&] { draw_prompts(task + ",examples=20,split=test", 1); });

  double sum = 0;
  double squares = 0;
  for (Index t = 0; t < 80; ++t) {
    const double y = train.at("y").values<float>()[t];
    sum += y;
    squares += y * y;
    CHECK(train.at("x").values<float>()[2 * t] == doctest::Approx(y));
    const double raw =
        train.task().at("target-mean").as_number() + y * train.task().at("target-sd").as_number();
    CHECK(std::abs(std::remainder(raw - 1000, 3)) < 1e-4);
  }
  CHECK(std::abs(sum) < 1e-4);
  CHECK(squares == doctest::Approx(80));
}

TEST_CASE("leaving a column out does not move the split") {
  const ScratchFile file(sample_csv());
  const std::string task = "table:target=y,examples=19,split=test,data=" + file.path();
  CHECK(labels_of(draw_prompts(task + ",ignore=a", 1)) == labels_of(draw_prompts(task, 1)));
}

TEST_CASE("scrambling keeps the rows and takes every signed permutation") {
  const ScratchFile file(sample_csv());
  const std::string task = "table:target=y,examples=9,data=" + file.path();
  const PromptViews<float> plain(draw_prompts(task, 400));
  const Prompts block = draw_prompts(task + ",scramble=true", 400);
  const PromptViews<float> scrambled(block);
  std::set<int> seen;
  for (Index i = 0; i < 400; ++i) {
    for (int form = 0; form < 16; ++form) {  // bits: swap, and three signs
      const auto sign = [&](int bit) { return (form >> bit & 1) != 0 ? -1.0F : 1.0F; };
      bool matches = block.at("label_sign").values<float>()[i] == sign(3);
      for (Index j = 0; j < 20; ++j) {
        matches = matches &&
                  scrambled[i].x[j] == sign(j % 2 == 0 ? 1 : 2) * plain[i].x[j ^ (form & 1)] &&
                  scrambled[i].y[j / 2] == sign(3) * plain[i].y[j / 2];
      }
      if (matches) seen.insert(form + 16 * static_cast<int>(i));
    }
  }
  std::set<int> forms;
  for (const int entry : seen) forms.insert(entry % 16);
  CHECK(seen.size() == 400);
  CHECK(forms.size() == 16);
}

TEST_CASE("padding adds zeros, and --label-sd changes the labels but not their units") {
  const ScratchFile file(sample_csv());
  const std::string task = "table:target=y,examples=3,data=" + file.path();
  const Prompts plain = draw_prompts(task, 1);
  const Prompts padded = draw_prompts(task + ",dim=4,label-sd=2", 1);
  for (Index k = 0; k < 16; ++k) {
    CHECK(padded.at("x").values<float>()[k] ==
          (k % 4 < 2 ? plain.at("x").values<float>()[k / 4 * 2 + k % 4] : 0));
  }
  CHECK(padded.at("y").values<float>()[0] == 2 * plain.at("y").values<float>()[0]);
  CHECK(2 * padded.task().at("target-sd").as_number() == plain.task().at("target-sd").as_number());
  check_refusal("make 2 inputs, more than the 1", [&] { draw_prompts(task + ",dim=1", 1); });
}

TEST_CASE("categories are indicators, a gap is the training mean, and a class keeps its number") {
  std::string text = "colour,size,kind\n";
  for (int i = 0; i < 60; ++i) {
    text += fmt::format("{},{},{}\n", std::array{"red", "green", "blue"}[i % 3],
                        i % 4 == 0 ? "NA" : std::to_string(100 + i), i % 3 == 0 ? "warm" : "cold");
  }
  const ScratchFile file(text);
  const std::string task = "table:target=kind,examples=47,data=" + file.path();
  const Prompts block = draw_prompts(task, 1);  // every training row
  const PromptViews<double> prompts(block);
  REQUIRE(block.dim() == 4);
  CHECK(block.record().fields.get("classes") == 2);
  CHECK(block.task().get("class-names").text() == "cold,warm");
  double warm = 0;
  double size_sum = 0;
  double size_squares = 0;
  Index gaps = 0;
  for (Index t = 0; t < 48; ++t) {
    const std::span x(prompts[0].x + 4 * t, 4);  // blue, green, red, size
    CHECK(std::count_if(x.begin(), x.end() - 1, [](double value) { return value > 0; }) == 1);
    CHECK(prompts[0].y[t] == (x[2] > 0 ? 1 : 0));
    warm += prompts[0].y[t] / 48;
    size_sum += x[3];
    size_squares += x[3] * x[3];
    gaps += x[3] == 0 ? 1 : 0;
  }
  CHECK(block.task().get("class-shares").as_array()[1].as_number() == doctest::Approx(warm));
  CHECK(std::abs(size_sum) < 1e-5);
  CHECK(size_squares == doctest::Approx(48));
  CHECK(gaps > 0);

  const Prompts scrambled = draw_prompts(task + ",scramble=true", 20);
  const Prompts plain = draw_prompts(task, 20);
  std::set<float> first_labels;
  for (Index k = 0; k < Index{20} * 48; k += 7) {
    const auto labels = scrambled.at("class_labels").values<float>().subspan(k / 48 * 2, 2);
    first_labels.insert(labels[0]);
    CHECK(scrambled.at("y").values<float>()[k] ==
          labels[static_cast<Index>(plain.at("y").values<float>()[k])]);
  }
  CHECK(first_labels.size() == 2);
}

}  // namespace
}  // namespace iclab::test

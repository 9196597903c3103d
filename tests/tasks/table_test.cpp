#include <set>

#include "core/error.h"
#include "support/helpers.h"
#include "tasks/numeric_table.h"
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

TEST_CASE("tables are read however they were saved") {
  for (const char* text : {"a,y\n1.5,2\n3,4\n", "\xEF\xBB\xBF\"a\";\"y\"\r\n\"1.5\";2\r\n;\r\n3;4",
                           "\n y\t a \n2\t +1.5\n\n4\t3e0\n", "a,y\r1.5,2\r3,4\r"}) {
    CHECK(parse_numeric_table(text, "t.csv", "y", {}).values == std::vector{1.5, 2.0, 3.0, 4.0});
  }
}

TEST_CASE("a table that cannot be used names the line and the cause") {
  const auto refused = [](const std::string& words, const std::string& text,
                          const std::string& target = "y") {
    check_refusal(words, [&] { parse_numeric_table(text, "t.csv", target, {}); });
  };
  refused("line 3: column 'a' holds 'red'", "a,y\n1,2\nred,3\n");
  refused("line 2: column 'y' holds nothing", "a,y\n1,\n");
  refused("holds 'nan'", "a,y\nnan,2\n");
  refused("line 2: has 3 cells", "a,y\n1,2,3\n");
  refused("never closed", "a,y\n\"1,2\n");
  refused("names 'a' twice", "a,a,y\n1,2,3\n");
  refused("valid: a, y", "a,y\n1,2\n", "z");
  refused("no rows", "a,y\n");
}

}  // namespace
}  // namespace iclab::test

// The tasks of the dual-model paper: y = f(u.x), with x uniform on a cube and u ~ N(0, I).
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "math/simd/kernels.h"
#include "tasks/task.h"

namespace iclab {
namespace {

enum class MapUse { fixed, fresh };
std::vector<std::string> names_of(MapUse /*unused*/) { return {"fixed", "fresh"}; }

struct MapFamily {
  double (*link)(double);
  double low, high;  // the range of each coordinate
  Index dim, examples;
  Range dims = kSize;
};

class RandomMap : public Task {
 public:
  explicit RandomMap(const MapFamily& family) : family_(family) {}

 private:
  void declare(Options& options) override {
    options.add("dim", family_.dim, family_.dims, "numbers in an input");
    options.add("examples", family_.examples, kSizeOrZero, "labelled points in a prompt");
    options.add("queries", queries_, kSize, "points after them, whose labels no model sees");
    options.add("map", use_, "one u for all prompts, from --world-seed, or a new one for each");
  }

  void prepare(Index world_seed, const Value& /*facts*/) override {
    fixed_map_ = Draw{.seed = world_seed}.normals(Purpose::network, {family_.dim});
  }

  double bytes_per_prompt() const override {
    return static_cast<double>(Index{sizeof(float)} * (points() + 1) * (family_.dim + 1));
  }

  Record draw(const Draw& draw) const override {
    const Index dim = family_.dim;
    const Tensor x = inputs(draw);
    const Tensor w = draw.normals(Purpose::teacher, {dim});
    const Tensor y(DType::f32, {draw.count, points()});
    for (Index i = 0; i < draw.count; ++i) {
      const auto u = w.values<float>().subspan(i * dim, dim);
      if (use_ == MapUse::fixed) std::ranges::copy(fixed_map_.values<float>(), u.begin());
      for (Index point = i * points(); point < (i + 1) * points(); ++point) {
        y.values<float>()[point] = static_cast<float>(family_.link(
            std::inner_product(u.begin(), u.end(), &x.values<float>()[point * dim], 0.0)));
      }
    }
    return {Value::object({{"queries", queries_}}), {{"x", x}, {"y", y}, {"w", w}}};
  }

  Tensor inputs(const Draw& draw) const {
    Tensor x(DType::f32, {draw.count, points(), family_.dim});
    std::vector<std::uint32_t> words(x.size());
    kernels<float>().random_words(draw.streams(Purpose::inputs), x.size() / draw.count,
                                  words.data());
    const double step = (family_.high - family_.low) * 0x1p-32;
    std::ranges::transform(words, x.values<float>().begin(), [&](std::uint32_t word) {
      return static_cast<float>(family_.low + (word + 0.5) * step);
    });
    return x;
  }

  Index points() const { return family_.examples + queries_; }

  MapFamily family_;
  Index queries_ = 1;
  MapUse use_ = MapUse::fresh;
  Tensor fixed_map_;
};

}  // namespace

std::unique_ptr<Task> make_linear_map() {
  return std::make_unique<RandomMap>(MapFamily{[](double z) { return z; }, -1, 1, 11, 15});
}

std::unique_ptr<Task> make_trigonometric_map() {
  return std::make_unique<RandomMap>(
      MapFamily{[](double z) { return std::cos(z); }, 0, std::numbers::pi, 7, 127});
}

std::unique_ptr<Task> make_exponential_map() {
  // Up to 48 dimensions, exp(u.x) is 20 standard deviations of u.x from overflowing float32.
  return std::make_unique<RandomMap>(
      MapFamily{[](double z) { return std::exp(z); }, -1, 1, 6, 511, {1, 48}});
}

}  // namespace iclab

#include <algorithm>

#include "core/error.h"
#include "math/simd/kernels.h"
#include "tasks/regression/representation_posterior.h"
#include "tasks/task.h"

namespace iclab {
namespace {

// y = W' f + noise, where f is a fixed network's features of the input. In a dynamical system the
// network sees the latest states, and each label is the next input.
class Representation : public Task {
 public:
  explicit Representation(std::optional<Index> window) : options_{window} {}

 private:
  void declare(Options& options) override { options_.declare(options); }

  void prepare(Index world_seed, const Value& /*facts*/) override {
    networks_ = options_.networks(world_seed);
  }

  Index points() const { return options_.examples + 1; }

  double bytes_per_prompt() const override {
    const RepresentationOptions& o = options_;
    const Index per_point =
        o.dim + 2 * o.outputs() + o.features * (o.mixture > 1 ? o.mixture + 1 : 1);
    return sizeof(float) * (static_cast<double>(points()) * static_cast<double>(per_point) +
                            static_cast<double>(o.features * o.outputs() + 1));
  }

  // An array for each prompt; a dynamical system's labels have an axis of their own.
  Shape labelled(Shape shape) const {
    if (options_.window) shape.push_back(options_.dim);
    return shape;
  }

  Record draw(const Draw& draw) const override {
    const RepresentationOptions& o = options_;
    Record record{Value::object({{"per_position", Value::Array{"features"}}})};
    TensorMap& arrays = record.tensors;
    arrays["x"] = draw.normals(Purpose::inputs, {points(), o.dim});
    arrays["y"] = draw.normals(Purpose::noise, labelled({points()}));
    arrays["w"] = draw.normals(Purpose::teacher, labelled({o.features}));
    kernels<float>().scale(arrays["w"].size(), static_cast<float>(o.scale),
                           arrays["w"].values<float>().data());
    arrays["y_clean"] = Tensor(DType::f32, arrays["y"].shape());
    arrays["features"] = Tensor(DType::f32, {draw.count, points(), o.features});
    arrays["network"] = Tensor(DType::i32, {draw.count});
    if (o.mixture > 1) {
      arrays["all_features"] = Tensor(DType::f32, {draw.count, points(), o.mixture, o.features});
      record.fields.set("per_position", Value::Array{"features", "all_features"});
    }
    if (o.window) record.fields.set("labels_follow", true);

    for (Index i = 0; i < draw.count; ++i) {
      const Index chosen = Random(draw.streams(Purpose::choices), i).below(o.mixture);
      arrays["network"].values<std::int32_t>()[i] = static_cast<std::int32_t>(chosen);
      const auto of = [&](const char* name) { return arrays[name].slice(i, 1).values<float>(); };
      label(networks_[chosen], of("w"), of("x"), of("features"), of("y_clean"), of("y"));
      if (o.mixture > 1) find_all_features(of("x"), of("all_features"));
    }
    if (!arrays["y"].all_finite()) {
      throw UsageError(
          "the states grow past float32; use --normalise on, a lower --scale or fewer --examples");
    }
    return record;
  }

  // `y` comes in as standard normals. In a dynamical system all of `x` but its start is written.
  void label(const FeatureMap& network, std::span<const float> w, std::span<float> x,
             std::span<float> features, std::span<float> clean, std::span<float> y) const {
    const RepresentationOptions& o = options_;
    const Index outputs = o.outputs();
    std::vector<double> window(network.inputs);
    std::vector<double> f;
    if (!o.window) f = network.apply(std::vector<double>(x.begin(), x.end()));
    for (Index t = 0; t < points(); ++t) {
      if (o.window) {
        if (t > 0) std::copy_n(&y[(t - 1) * o.dim], o.dim, &x[t * o.dim]);
        std::copy_n(&x[t * o.dim], o.dim, std::shift_left(window.begin(), window.end(), o.dim));
        std::ranges::copy(network.apply(window), std::back_inserter(f));
      }
      for (Index c = 0; c < outputs; ++c) {
        double sum = 0;
        for (Index j = 0; j < o.features; ++j) sum += f[t * o.features + j] * w[j * outputs + c];
        clean[t * outputs + c] = static_cast<float>(sum);
        y[t * outputs + c] = static_cast<float>(sum + o.noise * y[t * outputs + c]);
      }
    }
    std::ranges::copy(f, features.begin());
  }

  // all [points, networks, features]
  void find_all_features(std::span<const float> x, std::span<float> all) const {
    const RepresentationOptions& o = options_;
    const std::vector<double> inputs(x.begin(), x.end());
    for (Index m = 0; m < o.mixture; ++m) {
      const std::vector<double> f = networks_[m].along(inputs.data(), points(), o.dim);
      for (Index t = 0; t < points(); ++t)
        std::copy_n(&f[t * o.features], o.features, &all[(t * o.mixture + m) * o.features]);
    }
  }

  std::unique_ptr<Predictor> bayes() const override {
    return make_representation_posterior(options_, networks_);
  }

  RepresentationOptions options_;
  std::vector<FeatureMap> networks_;
};

}  // namespace

std::unique_ptr<Task> make_representation() {
  return std::make_unique<Representation>(std::nullopt);
}
std::unique_ptr<Task> make_dynamics() { return std::make_unique<Representation>(kDefaultWindow); }

}  // namespace iclab

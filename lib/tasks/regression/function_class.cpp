#include "tasks/regression/function_class.h"

#include <algorithm>

#include "core/error.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// The posterior mean under functions that are `scale` times as large.
class ScaledPosterior : public Estimator {
 public:
  ScaledPosterior(std::unique_ptr<Estimator> at_unit_scale, double scale)
      : inner_(std::move(at_unit_scale)), scale_(scale) {}

  void predict(const Examples& examples, const double* inputs,
               std::span<double> predictions) const override {
    Examples shrunk = examples;
    for (double& label : shrunk.y) label /= scale_;
    for (double& entry : shrunk.correlation) entry /= scale_;
    inner_->predict(shrunk, inputs, predictions);
    for (double& prediction : predictions) prediction *= scale_;
  }

 private:
  std::unique_ptr<Estimator> inner_;
  double scale_;
};

Tensor weights_of_queries(Index count, Index examples, Index points) {
  Tensor weight(DType::f32, {count, points});
  for (Index i = 0; i < weight.size(); ++i)
    weight.values<float>()[i] = i % points < examples ? 0 : 1;
  return weight;
}

}  // namespace

void FunctionClass::declare(Options& options) {
  inputs_.declare_sizes(options);
  if (!is_binary())  // the bounds here keep float32 from overflowing
    options.add("noise", noise_, {0, 1e12}, "standard deviation of the label noise");
  inputs_.declare_distribution(options);
  if (!is_binary())
    options.add("weight-scale", weight_scale_, {1e-6, 1e6}, "multiplies the function");
  options.add("pool", pool_, {0, 1 << 30},
              "choose among this many functions, fixed by --world-seed; 0 for fresh ones");
  curriculum_.declare(options);
  declare_class(options);
}

void FunctionClass::prepare(Index world_seed, const Value& /*facts*/) {
  world_seed_ = world_seed;
  inputs_.prepare(world_seed);
  curriculum_.prepare(inputs_.full_size());
  prepare_class();
}

Index FunctionClass::parameter_count() const {
  double count = 0;
  for (const Part& part : parts()) count += element_count(part.shape);
  return static_cast<Index>(count);
}

double FunctionClass::bytes_per_prompt() const {
  const Index points = inputs_.full_size().examples + inputs_.queries();
  return static_cast<double>(Index{sizeof(float)} * (points * (dim() + 2) + parameter_count()));
}

Index FunctionClass::alike_from(Split split, Index prompt) const {
  return curriculum_.alike_from(split, prompt);
}

Tensor FunctionClass::functions(const Draw& draw, Index /*active_dim*/) const {
  return draw.normals(Purpose::teacher, {parameter_count()});
}

Tensor FunctionClass::scaled_functions(const Draw& draw, Index active_dim) const {
  Tensor drawn = functions(draw, active_dim);
  const auto last = static_cast<Index>(element_count(parts().back().shape));
  for (Index i = 1; weight_scale_ && i <= draw.count; ++i) {
    kernels<float>().scale(last, static_cast<float>(*weight_scale_),
                           &drawn.values<float>()[i * drawn.shape()[1] - last]);
  }
  return drawn;
}

Tensor FunctionClass::pool_members(Index first, Index count) const {
  return scaled_functions({.seed = world_seed_, .first = first, .count = count, .of_world = true},
                          dim());
}

// A member is drawn anew each time that it is chosen, so a pool takes no memory.
Tensor FunctionClass::chosen_from_pool(const Draw& draw) const {
  std::vector<Tensor> chosen;
  for (Index i = 0; i < draw.count; ++i)
    chosen.push_back(pool_members(Random(draw.streams(Purpose::choices), i).below(*pool_), 1));
  return Tensor::concatenate(chosen);
}

void FunctionClass::add_latents(Record& record, const Tensor& functions) const {
  const Index count = functions.shape()[0];
  const Index stride = functions.shape()[1];
  Index offset = 0;
  for (Part& part : parts()) {
    const auto size = static_cast<Index>(element_count(part.shape));
    part.shape.insert(part.shape.begin(), count);
    const Tensor& latent = record.tensors[part.name] =
        size == stride ? functions.reshaped(part.shape) : Tensor(DType::f32, part.shape);
    for (Index i = 0; size < stride && i < count; ++i) {
      std::copy_n(&functions.values<float>()[i * stride + offset], size,
                  &latent.values<float>()[i * size]);
    }
    offset += size;
  }
}

Record FunctionClass::draw(const Draw& draw) const {
  const Stage stage = curriculum_.stage_of(draw.split, draw.first);
  if (inputs_.shift() == Shift::orthogonal && stage.examples >= stage.active_dim)
    throw UsageError("--shift orthogonal needs fewer examples than dimensions at every stage");
  const Index points = stage.examples + inputs_.queries();
  const Tensor x = inputs_.draw(draw, stage);
  const Tensor f = pool_ > 0 ? chosen_from_pool(draw) : scaled_functions(draw, stage.active_dim);
  const Tensor y_clean(DType::f32, {draw.count, points});
  const float* function = f.values<float>().data();
  const float* inputs = x.values<float>().data();
  float* clean = y_clean.values<float>().data();
  for (Index i = 0; i < draw.count; ++i)
    evaluate(function + i * f.shape()[1], inputs + i * points * dim(), points, clean + i * points);

  Record record{Value::object({{"queries", inputs_.queries()}}), {{"x", x}, {"y", y_clean}}};
  if (is_binary()) {
    record.fields.set("classes", 2);
  } else {
    record.tensors["y_clean"] = y_clean;
  }
  if (noise_ > 0) {
    const Tensor& y = record.tensors["y"] = draw.normals(Purpose::noise, {points});
    for (float& label : y.values<float>()) label = *clean++ + static_cast<float>(noise_) * label;
  }
  // An example is no query of such a shift, so a risk measured there would be that of another task.
  if (inputs_.shifts_queries())
    record.tensors["weight"] = weights_of_queries(draw.count, stage.examples, points);
  add_latents(record, f);
  return record;
}

std::unique_ptr<Predictor> FunctionClass::bayes() const {
  if (pool_ > 0) {
    return make_pool_posterior(std::static_pointer_cast<const FunctionClass>(shared_from_this()),
                               *pool_, noise_, is_binary());
  }
  auto rule = posterior(noise_ / weight_scale_.value_or(1));
  if (rule && weight_scale_)
    rule = std::make_unique<ScaledPosterior>(std::move(rule), *weight_scale_);
  return rule ? as_predictor(std::move(rule)) : nullptr;
}

}  // namespace iclab

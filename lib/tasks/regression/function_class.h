#pragma once

#include "baselines/estimator.h"
#include "tasks/regression/curriculum.h"

namespace iclab {

// A task of Garg et al. (arXiv 2208.01066): y = f(x) + noise, with one f of a class for each
// prompt. A class says how an f is drawn and evaluated. The inputs, the shifts, the pool of
// functions and the curriculum are the same for all.
class FunctionClass : public Task {
 public:
  void declare(Options& options) final;
  void prepare(Index world_seed, const Value& facts) final;
  double bytes_per_prompt() const final;
  Index alike_from(Split split, Index prompt) const final;
  Record draw(const Draw& draw) const final;
  std::unique_ptr<Predictor> bayes() const final;

  Index dim() const { return inputs_.dim(); }
  // The functions of the pool, [count, parameters].
  Tensor pool_members(Index first, Index count) const;
  // y [points] of one function, for x [points, dim].
  virtual void evaluate(const float* function, const float* x, Index points, float* y) const = 0;

 protected:
  // A function's parameters are these latents end to end. --weight-scale multiplies the last.
  struct Part {
    std::string name;
    Shape shape;
  };

  FunctionClass(Index dim, Index examples, double noise = 0)
      : inputs_(dim, examples), noise_(noise) {}
  virtual void declare_class(Options& /*options*/) {}
  virtual void prepare_class() {}
  virtual std::vector<Part> parts() const { return {{"w", {dim()}}}; }
  // [count, parameters]; standard normals, unless a class says otherwise.
  virtual Tensor functions(const Draw& draw, Index active_dim) const;
  // Whether the labels are the classes 0 and 1, which take no noise.
  virtual bool is_binary() const { return false; }
  // The posterior mean for fresh functions at a weight scale of 1; null if it is not known.
  virtual std::unique_ptr<Estimator> posterior(double /*noise*/) const { return nullptr; }

 private:
  Index parameter_count() const;
  Tensor scaled_functions(const Draw& draw, Index active_dim) const;
  Tensor chosen_from_pool(const Draw& draw) const;
  void add_latents(Record& record, const Tensor& functions) const;

  FunctionInputs inputs_;
  Curriculum curriculum_;
  double noise_;
  std::optional<double> weight_scale_;
  std::optional<Index> pool_;
  Index world_seed_ = 0;
};

// y [points] = x [points, dim] w.
void linear_labels(const float* w, const float* x, Index dim, Index points, float* y);

// The posterior mean of w ~ N(0, I), for y = w.x + noise.
std::unique_ptr<Estimator> make_gaussian_posterior(double noise);

// The posterior mean over the `size` functions of a task's pool; for binary labels, its logits.
std::unique_ptr<Predictor> make_pool_posterior(std::shared_ptr<const FunctionClass> task,
                                               Index size, double noise, bool is_binary);

}  // namespace iclab

#include <cmath>

#include "core/error.h"
#include "papers/construction.h"
#include "papers/representations/decoder.h"
#include "tasks/source.h"

namespace iclab {
namespace {

enum class DecodedTask { representation, dynamics };
Names names_of(DecodedTask /*unused*/) { return {"representation", "dynamics"}; }

class RidgeDecoder : public Construction {
 public:
  RidgeDecoder() { options_.normalise = Switch::off; }

  void declare(Options& options) override {
    options.add("task", task_, "the task to solve, whose options follow");
    options.add("window", window_, {1, 1024}, "of dynamics; unset, 3");
    options_.declare(options);
    options.add("world-seed", world_seed_, kCount, "fixes the network");
    options.add("steps", steps_, {1, kLayers.high}, "of descent, a layer each; unset, 50");
    options.add("error", error_, kPositive,
                "instead, as many as bring every prediction this near to ridge");
    options.add("penalty", penalty_, {0, 1e100},
                "on the summed loss; unset, the Bayes rule's, or 0 with --lambda");
    options.add("lambda", lambda_, {0, 1e100}, "a further penalty on the averaged loss");
    options.add("feature-bound", feature_bound_, {1e-100, 1e100},
                "on |f|; unset, 1.1 times the largest in 1,000 prompts");
    options.add("weight-bound", weight_bound_, {1e-100, 1e100}, "on ridge's |w|; unset, likewise");
    options.add("rate", rate_, kPositive,
                "the step size; unset, the largest that is safe within that bound");
  }

  Model build() const override {
    const RepresentationOptions task = checked_task();
    const PromptSource source(name_of(task_), values_of(task).set("world-seed", world_seed_));
    const FeatureMap network = task.networks(world_seed_).front();
    DescentPlan plan{.is_dynamical = task.window.has_value(),
                     .penalty = penalty_.value_or(lambda_ > 0 ? 0 : task.penalty()),
                     .lambda = lambda_};
    // Finding the bounds may take minutes, and only --error needs them for the number of steps.
    plan.steps = error_ ? 1 : step_count(plan, {});
    require_room_for_decoder(network, plan, task.dim, task.examples);
    const RidgeSolution bounds = norm_bounds(source, network, plan);
    plan.rate = rate_.value_or(plan.safe_rate(bounds.feature_norm));
    if (task.window && !rate_ &&
        bounds.feature_norm > 100 * std::sqrt(static_cast<double>(task.inputs()))) {
      warn(
          fmt::format("the states grow until |f| is {:.2g}, so the safe rate is {:.2g} and descent "
                      "hardly moves on most prompts; lower --scale",
                      bounds.feature_norm, plan.rate));
    }
    plan.steps = step_count(plan, bounds);

    Model model = build_decoder(network, plan, task.dim, task.examples,
                                bounds.feature_norm * bounds.weight_norm);
    model.task = source.description();
    model.options = values_of(plan)
                        .set("feature-bound", bounds.feature_norm)
                        .set("weight-bound", bounds.weight_norm);
    if (task.window) model.options.set("window", *task.window);
    return model;
  }

 private:
  RepresentationOptions checked_task() const {
    if (options_.normalise == Switch::on || options_.mixture > 1 ||
        options_.activation != Nonlinearity::leaky_relu) {
      throw UsageError(
          "the decoder computes one leaky-ReLU network and not its normalisation, so it needs "
          "--normalise off, --mixture 1 and --activation leaky-relu");
    }
    if (window_ && task_ != DecodedTask::dynamics)
      throw UsageError("--window applies only to --task dynamics");
    if (steps_ && error_) throw UsageError("give --steps or --error, not both");
    // The scores are sums of t^3 in whole numbers, which float64 holds up to 2^53.
    if (options_.examples > 1 << 15) throw UsageError("--examples is limited to {}", 1 << 15);
    RepresentationOptions task = options_;
    if (task_ == DecodedTask::dynamics) task.window = window_.value_or(kDefaultWindow);
    return task;
  }

  // Gaussian inputs have no bound, so those left unset come from prompts that nothing is scored on.
  RidgeSolution norm_bounds(const PromptSource& source, const FeatureMap& network,
                            const DescentPlan& plan) const {
    constexpr double kHeadroom = 1.1;
    RidgeSolution largest{{}, 1e-100, 1e-100};
    const Index prompts = feature_bound_ && weight_bound_ ? 0 : 1000;
    PromptSource::stored(source.description(), Value::object({{"seed", kMaxCount}}))
        .for_blocks(prompts, [&](const Prompts& block) {
          const PromptViews<double> views(block);
          for (const Prompt<double>& p : views.all()) {
            const RidgeSolution own = solve_ridge(plan, network.along(p.x, p.length, p.dim), p);
            largest.feature_norm = std::max(largest.feature_norm, kHeadroom * own.feature_norm);
            largest.weight_norm = std::max(largest.weight_norm, kHeadroom * own.weight_norm);
          }
        });
    return {{},
            feature_bound_.value_or(largest.feature_norm),
            weight_bound_.value_or(largest.weight_norm)};
  }

  // The error after T steps is at most |f| |w| (1 - contraction)^T.
  Index step_count(const DescentPlan& plan, const RidgeSolution& bounds) const {
    auto steps = static_cast<double>(steps_.value_or(50));
    const double contraction = plan.contraction(options_.examples);
    if (error_ && (contraction == 0 || !plan.is_safe(bounds.feature_norm, options_.examples)))
      throw UsageError("--error needs a penalty above 0, and a --rate of at most {}",
                       plan.safe_rate(bounds.feature_norm));
    if (error_) {
      const double start = bounds.feature_norm * bounds.weight_norm;
      steps = std::max(1.0, std::ceil(std::log(*error_ / start) / std::log1p(-contraction)));
    }
    const double most = kLayers.high - static_cast<double>(options_.depth + 2);
    if (steps <= most) return static_cast<Index>(steps);
    throw UsageError("{:.0f} steps are over the limit of {}; {}", steps, most,
                     error_
                         ? "allow a larger --error, or set a --lambda, which makes descent faster"
                         : "lower --steps");
  }

  DecodedTask task_ = DecodedTask::representation;
  std::optional<Index> window_;
  RepresentationOptions options_;
  Index world_seed_ = 0;
  std::optional<Index> steps_;
  std::optional<double> error_, penalty_, feature_bound_, weight_bound_, rate_;
  double lambda_ = 0;
};

}  // namespace

std::unique_ptr<Construction> make_ridge_decoder() { return std::make_unique<RidgeDecoder>(); }

}  // namespace iclab

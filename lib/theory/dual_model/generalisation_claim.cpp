// Theorem 3.2 of Ren and Liu with explicit constants, for W in the unit Frobenius ball. Every loss
// and bound grows in proportion to the ball's radius.
#include <map>

#include "core/error.h"
#include "model/inspector.h"
#include "tasks/source.h"
#include "theory/claim.h"
#include "theory/dual_model/dual_head.h"
#include "theory/dual_model/population.h"
#include "theory/dual_model/slope.h"

namespace iclab {
namespace {

struct GeneralisationOptions {
  std::vector<Index> examples{16, 64, 256, 1024, 4096};
  Index negatives = 0;
  double delta = 0.05;
  Index trials = 400;
  Index population = 400;
  Index repeats = 1;
  std::optional<double> gain;
  Index seed = 0;
  std::string head;
  PairingOptions pairing;
};

class BoundTrials {
 public:
  BoundTrials(Checking& checking, const GeneralisationOptions& options, const Head& head,
              const Value& fields)
      : checking_(checking),
        options_(options),
        population_(head, options.negatives),
        fields_(Value::object({{"negatives", options.negatives},
                               {"population", head.keys.count()},
                               {"trials", options.trials}})
                    .fill(fields)) {}

  void run() {
    for (Index i = 0; i < std::ssize(options_.examples); ++i) {
      std::vector<Population::Sample> samples(options_.trials);
      checking_.pool.run(options_.trials, [&](Index trial, Index /*thread*/) {
        const Random random(
            random_streams(options_.seed, Purpose::choices, i * options_.trials + trial));
        samples[trial] = population_.sample(options_.examples[i], options_.repeats, random);
      });
      report_size(options_.examples[i], samples);
    }
    checking_.report("largest_possible_excess", 2 * population_.mean_norm(), fields_);
    if (std::ranges::min(options_.examples) == std::ranges::max(options_.examples)) return;
    for (const auto& [quantity, slope] : slopes_)
      checking_.report(quantity + "_slope", slope.estimate(), fields_);
  }

 private:
  void report_size(Index size, const std::vector<Population::Sample>& samples) {
    std::map<std::string, RunningMean> means;
    RunningMean square_gap;
    RunningMean beyond;
    RunningMean rate;
    double excess_ratio = 0;
    for (const Population::Sample& sample : samples) {
      const double bound = population_.gap_bound(sample, size, options_.delta);
      means["gap"].add(sample.gap);
      means["gap_bound"].add(bound);
      means["excess"].add(sample.excess);
      square_gap.add(sample.gap * sample.gap);
      beyond.add(sample.gap > bound ? 1 : 0);
      rate.add(published_rate(sample, size));
      const double allowed = 2 * sample.gap * std::min(1.0, sample.gap / population_.mean_norm());
      if (sample.gap > 0) excess_ratio = std::max(excess_ratio, sample.excess / allowed);
    }
    const Value row = Value::object({{"examples", size}}).fill(fields_);
    for (const auto& [quantity, mean] : means) {
      checking_.report(quantity, estimate_of(mean), row);
      slopes_[quantity].add(static_cast<double>(size), mean.mean(), mean.standard_error());
    }
    checking_.report("looseness", means["gap_bound"].mean() / means["gap"].mean(), row);
    checking_.report("share_beyond_bound", beyond.mean(), verdict_on_share(beyond.mean()),
                     Value::object({{"bound", options_.delta}}).fill(row));
    report_second_moment(size, estimate_of(square_gap), row);
    checking_.report_bound("excess_over_its_bound", excess_ratio, 1, row);
    checking_.report(
        "published_rate", rate.mean(), Verdict::inconclusive,
        Value::object({{"ratio", means["excess"].mean() / rate.mean()},
                       {"note", "an O() without its constant can neither pass nor fail"}})
            .fill(row));
  }

  // One token may hold most of the variance, and the standard error shows that only once it has
  // been drawn several times.
  void report_second_moment(Index size, Estimate measured, const Value& row) {
    const double expected = population_.mean_square_gap(size);
    if (size * options_.trials >= 10 * options_.population)
      return checking_.report_expected("mean_square_gap", measured, expected, row);
    checking_.report("mean_square_gap", measured.value, Verdict::inconclusive,
                     Value::object({{"expected", expected},
                                    {"note", "too few --trials to draw each token ten times"}})
                         .fill(row));
  }

  Verdict verdict_on_share(double share) const {
    const double delta = options_.delta;
    if (share <= delta) return Verdict::holds;
    const double se = std::sqrt(delta * (1 - delta) / static_cast<double>(options_.trials));
    return share > delta + 4 * se ? Verdict::violated : Verdict::inconclusive;
  }

  double published_rate(const Population::Sample& sample, Index size) const {
    const auto n = static_cast<double>(size);
    const double factor =
        options_.negatives == 0 ? 1 : 5 + 1 / static_cast<double>(options_.negatives);
    return population_.value_bound() * static_cast<double>(population_.value_size()) *
               std::sqrt(sample.trace * factor) / n +
           std::sqrt(std::log(1 / options_.delta) / n);
  }

  Checking& checking_;
  const GeneralisationOptions& options_;
  Population population_;
  Value fields_;
  std::map<std::string, LogLogSlope> slopes_;
};

// The population is the first demonstrations that one head of a model sees.
class HeadPopulation : public Measurement {
 public:
  HeadPopulation(Checking& checking, const GeneralisationOptions& options, Model model,
                 const Prompts& first)
      : checking_(checking),
        options_(options),
        id_(at_place(
            "--head",
            [&] { return parse_head(model.spec, options.head.empty() ? "0.0" : options.head); })),
        fields_(
            Value::object({{"layer", id_.layer}, {"head", id_.head}, {"task", task_field(first)}})
                .fill(model.row_fields())) {
    AttentionSpec attention = model.spec.blocks[id_.layer].attention;
    attention.modified = {};  // only its keys and values are used
    if (const std::string reason = why_no_dual(attention); !reason.empty())
      throw UsageError("{}: layer {} has no dual model: {}", model.origin, id_.layer, reason);
    model.precision = Precision::f64;
    inspector_ = make_inspector(model);
    head_ = {{}, {attention.key_size}, {attention.value_size}, attention.scale};
  }

  void add(const Prompts& block) override {
    const Network& network = inspector_->network();
    const std::vector points{block_hook(network, id_.layer, "attn.hook_k"),
                             block_hook(network, id_.layer, "attn.hook_v")};
    for (Index i = 0; i < block.count() && head_.keys.count() < options_.population; ++i) {
      const Prompts prompt = block.slice(i, 1);
      const TokenLayout layout(network.spec().encoder, PromptViews<double>(prompt)[0]);
      const Index taken =
          std::min(layout.has_examples() ? layout.labelled_tokens() : layout.tokens(),
                   options_.population - head_.keys.count());
      const std::vector<Tensor> seen = inspector_->capture(prompt, points, checking_.pool);
      for (const Index part : {0, 1}) {
        Vectors& kept = part == 0 ? head_.keys : head_.values;
        Vectors all{points[part].width};
        all.append(seen[part].values<double>().first(taken * all.size));
        kept.append(head_part(all, id_.head, kept.size).numbers);
      }
    }
  }

  void finish() override {
    if (head_.keys.count() < 2)
      throw UsageError("the prompts have {} demonstrations, too few for a population",
                       head_.keys.count());
    BoundTrials(checking_, options_, head_, fields_).run();
  }

 private:
  Checking& checking_;
  const GeneralisationOptions& options_;
  HeadId id_;
  Value fields_;
  std::unique_ptr<Inspector> inspector_;
  Head head_;
};

// Tokens (x; u.x) of the paper's linear task, under random weights.
Head linear_task_head(Index tokens, double gain, Index seed) {
  const PromptSource source("linear-map", Value::object({{"examples", tokens}, {"seed", seed}}));
  const PromptViews<double> prompts(source.block(0, 1));
  const Prompt<double>& prompt = prompts[0];
  Vectors stacked{prompt.dim + 1};
  for (Index i = 0; i < tokens; ++i) {
    stacked.append({prompt.x + i * prompt.dim, prompt.x + (i + 1) * prompt.dim});
    stacked.numbers.push_back(prompt.y[i]);
  }
  return random_head(stacked, gain, {.seed = seed});
}

class GeneralisationClaim : public Claim {
  void declare(Options& options) override {
    options.add("examples", options_.examples, kSize, "the numbers of demonstrations to try");
    options.add("negatives", options_.negatives, {0, 4096},
                "independent negative samples for each");
    options.add("delta", options_.delta, {1e-300, 0.5}, "the chance with which the bound may fail");
    options.add("trials", options_.trials, {20, 1e6}, "samples of each size");
    options.add("population", options_.population, {2, 8192}, "the tokens that are sampled");
    options.add("repeats", options_.repeats, kSize,
                "use each token drawn this often, against the theorem's premise");
    options.add("seed", options_.seed, kCount,
                "of the samples, and without a model of the population");
    options.add("gain", options_.gain, {1e-3, 1e3},
                "without a model, multiplies the random keys; unset, 0.5");
    options
        .add("head", options_.head,
             "of the model, whose keys and values are the population; unset, 0.0")
        .shown_as("LAYER.HEAD");
    options_.pairing.declare(options);
  }

  void check(Checking& checking) const override {
    if (options_.examples.empty()) throw UsageError("--examples needs at least one number");
    if (!checking.names_files() && !options_.pairing.held_out) {
      if (!options_.head.empty())
        throw UsageError("--head needs a model: name it, or give --held-out");
      const double gain = options_.gain.value_or(0.5);
      const Head head = linear_task_head(options_.population, gain, options_.seed);
      return BoundTrials(checking, options_, head, Value::object({{"gain", gain}})).run();
    }
    if (options_.gain) throw UsageError("--gain applies only without a model");
    checking.measure(options_.pairing,
                     measure_each_model([&](const Model& model, const Prompts& first) {
                       return std::make_unique<HeadPopulation>(checking, options_, model, first);
                     }));
  }

  GeneralisationOptions options_;
};

}  // namespace

std::unique_ptr<Claim> make_generalisation_claim() {
  return std::make_unique<GeneralisationClaim>();
}

}  // namespace iclab

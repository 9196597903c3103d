// Linear probes by hook and kind of token. A fifth of the prompts is held back to score them.
#include "analysis/groups/fixed_groups.h"
#include "analysis/groups/held_prompts.h"
#include "analysis/groups/whole_input.h"
#include "analysis/probe/probe.h"
#include "analysis/probe/probe_site.h"
#include "analysis/probe/token_choices.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/text.h"
#include "core/warn_once.h"
#include "model/leaks.h"
#include "model/provenance.h"
#include "tasks/source.h"
#include "tasks/text/corpus.h"

namespace iclab {
namespace {

constexpr Index kGroupPrompts = 320;  // the last fifth of each group is held back

// The prompts of a table share its rows, so a third of those is held back too.
bool is_held_back(Index table_row) {
  return Random(random_streams(0, Purpose::row_split, table_row)).below(3) == 0;
}

std::vector<HookPoint> probed_hooks(const Network& network, const Names& globs) {
  if (globs.empty()) return find_hooks(network, kResidualStream);
  auto points = find_hooks(network, globs);
  std::erase_if(points,
                [](const HookPoint& point) { return point.rows == HookPoint::Rows::scores; });
  if (points.empty())
    throw UsageError("scores and patterns have no fixed width, so they cannot be probed");
  return points;
}

Names target_names(const ProbeOptions& options, const Prompts& first) {
  if (!options.targets.empty() || !options.baselines.baselines.empty()) return options.targets;
  for (const char* name : {"y_clean", "y", "targets"}) {
    if (first.find(name) != nullptr) return {name};
  }
  return {"label"};
}

class LayerProbes : public Measurement {
 public:
  LayerProbes(const Probing& probing, const Model& model, const Prompts& first)
      : probing_(probing),
        options_(probing.options),
        model_(model),
        targets_(target_names(options_, first), options_.type, options_.baselines, options_.pairing,
                 first, model),
        choices_(token_choices(options_, model.spec.encoder, first)),
        fields_(row_fields_of(model, first)) {
    if (!is_our_task(first.task()) || prompts_left_in(first.task())) file_.emplace();
    models_.push_back(std::make_unique<Interventions>(probing.interventions, model));
    if (options_.control)
      models_.push_back(
          std::make_unique<Interventions>(probing.interventions, untrained_twin(model)));
    fields_ = models_[0]->fields().merge(fields_);
    points_ = probed_hooks(models_[0]->inspector().network(), options_.hooks);
    double sums = 0;
    for (const HookPoint& point : points_) sums += std::pow(point.width, 2);
    require_memory(sizeof(double) * sums * static_cast<double>(models_.size() * choices_.size()),
                   "these probes", "name fewer with --hook and --tokens");
    for (std::size_t i = 0; i < models_.size() * points_.size() * choices_.size(); ++i) {
      sites_.emplace_back(targets_, point_of(i).width, options_.penalty, options_.class_rows);
    }
  }

  void add(const Prompts& block) override {
    for (const auto& model : models_) model->begin_group(block, probing_.pool);
    file_ ? file_->add(block) : add_in_order(block);
  }

  void finish() override {
    models_[0]->finish();
    if (file_) divide_file(*file_);
    if (const auto rest = groups_.finish()) divide(*rest);
    if (seen_ < 5)
      throw UsageError("{} prompts are too few to fit a probe on some and score it on others",
                       seen_);
    warn_of_signs();
    const bool asks_for_targets =
        std::ranges::any_of(targets_.all(), &ProbeTargets::Target::is_answer);
    if (asks_for_targets && sees_its_targets(model_.spec, next_tokens_))
      fields_.set("sees_targets", true);
    probing_.pool.run(std::ssize(sites_), [&](Index i, Index /*thread*/) { sites_[i].solve(); });
    held_back_.replay([&](const Prompts& block) { run(block, &ProbeSite::score); });
    require_matches();
    bool has_rows = false;
    for (std::size_t i = 0; i < sites_.size(); ++i) {
      for (const Value& fields : sites_[i].rows()) {
        has_rows = true;
        probing_.output.write_row(
            Value::object({{"kind", "probe"},
                           {"method", i < sites_per_model() ? "model" : "untrained"},
                           {"hook", point_of(i).name},
                           {"layer", depth_of(point_of(i))}})
                .merge(choices_[i % choices_.size()].fields)
                .merge(fields)
                .fill(fields_));
      }
    }
    if (!has_rows) throw UsageError("the prompts have no such tokens with a target at these hooks");
  }

 private:
  void warn_of_signs() const {
    for (std::size_t t = 0; t < targets_.all().size(); ++t) {
      FittedValues fitted;
      for (const ProbeSite& site : sites_) fitted.add(site.fitted_values(t));
      if (!fitted.look_like_signs()) continue;
      const auto& target = targets_.all()[t];
      warn_once(
          fmt::format("points where '{}' is -1 are left out, and one value remains, so its "
                      "score says nothing; write signs as 0 and 1{}",
                      target.name, target.is_answer ? "" : ", or use --as numbers"));
    }
  }

  void require_matches() const {
    for (const auto& [option, values] :
         {std::pair("where", options_.where), std::pair("tokens", options_.tokens)}) {
      for (const std::string& value : values) {
        bool is_matched = false;
        for (std::size_t i = 0; i < sites_.size() && !is_matched; ++i)
          is_matched = choices_[i % choices_.size()].fields.get(option) == value &&
                       !sites_[i].rows().empty();
        if (!is_matched)
          throw UsageError(
              "--{} {} matches too few tokens with a target at these hooks to fit and score a "
              "probe",
              option, value);
      }
    }
  }

  // Sites are ordered by model, hook and choice of tokens.
  std::size_t sites_per_model() const { return points_.size() * choices_.size(); }
  const HookPoint& point_of(std::size_t site) const {
    return points_[site / choices_.size() % points_.size()];
  }

  void add_in_order(const Prompts& block) {
    for (const Prompts& group : groups_.add(block)) divide(group);
  }

  // A logistic probe keeps only its first rows, so a sorted file is gone through in several sweeps.
  void divide_file(WholeInput& file) {
    if (!file.is_ordered()) {
      return file.replay([](Index /*prompt*/) { return true; },
                         [&](const Prompts& block, auto /*places*/) { add_in_order(block); });
    }
    constexpr Index kSweeps = 31;
    const std::vector<bool> is_held = file.spread_sample(file.count() / 5);
    seen_ = file.count();
    for (Index sweep = 0; sweep < kSweeps; ++sweep) {
      file.replay([&](Index i) { return !is_held[i] && i % kSweeps == sweep; },
                  [&](const Prompts& block, auto /*places*/) { run(block, &ProbeSite::learn); });
    }
    file.replay([&](Index i) { return is_held[i]; },
                [&](const Prompts& block, auto /*places*/) { held_back_.add(block); });
  }

  // A fifth of all prompts so far is held back, also where groups are small.
  void divide(const Prompts& group) {
    const Index held = (seen_ + group.count()) / 5 - seen_ / 5;
    seen_ += group.count();
    if (held < group.count()) run(group.slice(0, group.count() - held), &ProbeSite::learn);
    if (held > 0) held_back_.add(group.slice(group.count() - held, held));
  }

  // Twice what is kept, since a vector grows by doubling.
  void require_room_for_rows() const {
    double bytes = 0;
    for (const ProbeSite& site : sites_) bytes += site.kept_bytes();
    require_memory(2 * bytes, "keeping the rows of the logistic probes",
                   "lower --class-rows, or name fewer with --hook and --tokens");
  }

  void run(const Prompts& block, decltype(&ProbeSite::learn) use) {
    models_[0]->for_slices(block, points_, [&](Index /*first*/, const Prompts& slice) {
      const auto values = targets_.values(slice, probing_.pool);
      auto samples = choose_samples(choices_, model_.spec.encoder, slice);
      for (std::vector<ProbeSample>& chosen : samples) {
        std::erase_if(chosen, [&](const ProbeSample& sample) {
          return sample.table_row >= 0 &&
                 is_held_back(sample.table_row) == (use == &ProbeSite::learn);
        });
      }
      for (std::size_t m = 0; m < models_.size(); ++m) {
        const auto captured = models_[m]->capture(slice, points_, probing_.pool);
        probing_.pool.run(
            static_cast<Index>(sites_per_model()), [&](std::size_t i, Index /*thread*/) {
              const Tensor& tensor = captured[i / choices_.size()];
              auto present = samples[i % choices_.size()];  // a hook over keys may lack the queries
              std::erase_if(present, [&](const ProbeSample& sample) {
                return sample.row >= tensor.shape()[1];
              });
              (sites_[m * sites_per_model() + i].*use)(tensor, present, values);
            });
        require_room_for_rows();
      }
    });
    next_tokens_.add(block);
    warn_of_untrained_positions(model_, block, Coverage::queries);
  }

  const Probing& probing_;
  const ProbeOptions& options_;
  const Model& model_;
  NextTokenWatch next_tokens_;
  ProbeTargets targets_;
  std::vector<TokenChoice> choices_;
  Value fields_;
  std::vector<std::unique_ptr<Interventions>> models_;  // the model, and its control
  std::vector<HookPoint> points_;
  std::vector<ProbeSite> sites_;
  std::optional<WholeInput> file_;  // unless the prompts are drawn at random
  FixedGroups groups_{kGroupPrompts};
  HeldPrompts held_back_;
  Index seen_ = 0;
};

}  // namespace

std::unique_ptr<Measurement> make_layer_probes(const Probing& probing, const Model& model,
                                               const Prompts& first) {
  return std::make_unique<LayerProbes>(probing, model, first);
}

}  // namespace iclab

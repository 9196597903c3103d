// The logit lens: each layer's residual stream takes the place of the last one's, and is scored.
#include <numeric>

#include "analysis/probe/probe.h"
#include "analysis/risk/scorecard.h"
#include "core/error.h"

namespace iclab {
namespace {

class Lens : public Measurement {
 public:
  Lens(const Probing& probing, const Model& model, const Prompts& first)
      : probing_(probing),
        model_(probing.interventions, model),
        detail_(probing.options.top || needs_all_logits(first) ? Detail::outputs : Detail::summary),
        outputs_(model.spec.readout.outputs),
        rules_{.tokens_apart = probing.options.by_position} {
    const Network& network = model_.inspector().network();
    last_ = find_hooks(network, {"*.hook_resid_post"}).back();
    const Names& globs = probing.options.hooks;
    points_ = find_hooks(network, globs.empty() ? kResidualStream : globs);
    std::erase_if(points_, [&](const HookPoint& point) {
      const bool fits = point.width == last_.width && point.heads == 0;
      if (fits || globs.empty()) return !fits;
      throw UsageError("{} does not have the shape of the last stream, so the lens cannot read it",
                       point.name);
    });
    if (has_foils(first)) rules_.added.push_back(Metric::logit_diff);
    const bool has_positions = rules_.tokens_apart && model.spec.can_predict_examples();
    coverage_ = has_positions ? Coverage::all : Coverage::queries;
    const auto texts = probing.options.top ? std::make_shared<TokenTexts>(model) : nullptr;
    for (const HookPoint& point : points_) {
      const Value place = Value::object({{"hook", point.name}, {"layer", depth_of(point)}});
      cards_.emplace_back(Scorecard::Heading{.method = "lens",
                                             .coverage = coverage_,
                                             .prompts = place,
                                             .variant = model_.fields(),
                                             .model = row_fields_of(model, first),
                                             .top = probing.options.top,
                                             .texts = texts,
                                             .kind = "probe"},
                          probing.output);
    }
  }

  void add(const Prompts& block) override {
    constexpr Index kNumbersPerSlice = Index{1} << 25;
    model_.begin_group(block, probing_.pool);
    const Index each = block.positions() * std::ssize(points_) * outputs_;
    const Index size =
        detail_ == Detail::summary ? block.count() : ceil_div(kNumbersPerSlice, each);
    for (Index first = 0; first < block.count(); first += size) {
      model_.for_slices(block.slice(first, std::min(size, block.count() - first)), points_,
                        [&](Index /*first*/, const Prompts& slice) { score(slice); });
    }
  }

  void finish() override {
    model_.finish();
    for (const Scorecard& card : cards_) card.write_risks({});
  }

 private:
  void score(const Prompts& slice) {
    const Labels labels(slice, rules_);
    std::vector<std::vector<Edit>> variants;
    for (Tensor& state : model_.capture(slice, points_, probing_.pool))
      variants.push_back({{.point = last_, .source = std::move(state)}});
    const std::vector<Predictions> layers =
        model_.inspector().predict(slice, coverage_, {variants}, probing_.pool, detail_);
    labels.require_added_metrics(layers[0].are_logits);
    std::vector<Index> places(slice.count());
    std::iota(places.begin(), places.end(), std::exchange(seen_, seen_ + slice.count()));
    for (std::size_t i = 0; i < cards_.size(); ++i) {
      if (probing_.options.top) {
        cards_[i].write_predictions(labels, layers[i + 1], places, labels.examples());
      } else {
        cards_[i].add(labels, layers[i + 1]);
      }
    }
  }

  const Probing& probing_;
  Interventions model_;
  Detail detail_;
  Index outputs_;
  ScoringRules rules_;
  Coverage coverage_;
  HookPoint last_;
  std::vector<HookPoint> points_;
  std::vector<Scorecard> cards_;  // for each point
  Index seen_ = 0;
};

}  // namespace

std::unique_ptr<Measurement> make_lens(const Probing& probing, const Model& model,
                                       const Prompts& first) {
  return std::make_unique<Lens>(probing, model, first);
}

}  // namespace iclab

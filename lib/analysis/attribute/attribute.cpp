#include "analysis/attribute/attribute.h"

#include <numeric>

#include "analysis/attribute/contrast.h"
#include "analysis/groups/fixed_groups.h"
#include "analysis/intervene/donors.h"
#include "analysis/intervene/hook_choice.h"
#include "core/error.h"
#include "core/memory.h"
#include "core/warn_once.h"
#include "model/token_texts.h"

namespace iclab {
namespace {

struct Attributing {
  const AttributeOptions& options;
  RecordWriter& output;
  ThreadPool& pool;
  std::optional<DonorFile> corrupt{};
  std::optional<VectorFile> vectors{};
};

// One site's effect over the prompts, and its share of the gap between clean and corrupt.
struct EffectTally {
  // `row` is that of a file which the prompt asks, where other prompts may ask it too.
  void add(double effect, const Effects& effects, Index prompt, std::optional<Index> row) {
    const CellScore& clean = effects.clean[prompt];
    const auto terms = [&](double lower) {
      return row ? std::vector{RowScore{*row, {effect * clean.weight, lower}}}
                 : std::vector<RowScore>();
    };
    value.add(effect, clean.weight, terms(clean.weight));
    clean_score.add(clean.value, clean.weight);
    if (effects.corrupt.empty()) return;
    corrupt_score.add(effects.corrupt[prompt].value, clean.weight);
    const double gap = clean.weight * (clean.value - effects.corrupt[prompt].value);
    share.add_ratio(effect * clean.weight, gap, terms(gap));
  }

  PromptMean value, share;
  RunningMean clean_score, corrupt_score;  // of the prompts that have the site
};

class EffectMeasurement : public Measurement {
 public:
  EffectMeasurement(const Attributing& attributing, const Model& model, const Prompts& first)
      : options_(attributing.options),
        output_(attributing.output),
        inspector_(model),
        graph_(at_place(model.origin, [&] { return Graph(inspector_.network(), options_); })),
        attribution_{options_,
                     model,
                     inspector_,
                     graph_,
                     metric_for(options_, model, first),
                     attributing.vectors ? &*attributing.vectors : nullptr,
                     attributing.pool},
        fields_(row_fields_of(model, first)),
        tokens_(at_place("--tokens",
                         [&] { return parse_tokens(model.spec.encoder, options_.tokens); })) {
    if (attributing.corrupt) corrupt_ = attributing.corrupt->reader_for(first);
    for (const Index position : options_.positions) add_sites(position);
    if (sites_.empty() && options_.by != Granularity::position) add_sites(std::nullopt);
  }

  void add(const Prompts& given) override {
    const Prompts block = corrupt_ ? corrupt_->attach_to(given) : given;
    if (options_.by == Granularity::position && options_.positions.empty()) add_positions_of(block);
    if (sites_.empty()) return;
    if (options_.verify) held_.add(block);
    const auto method = options_.method == AttributionMethod::direct ? direct_effects
                        : options_.is_estimate()                     ? estimated_effects
                                                                     : patched_effects;
    measure(block, method, sites_, tallies_);
  }

  void finish() override {
    if (corrupt_) corrupt_->require_all_taken();
    std::vector<Index> order(sites_.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](Index i) { return tallies_[i].value.count() == 0; });
    if (order.empty())
      throw UsageError(
          "no prompt has both a scored point and such a token as --tokens and --position name");
    for (std::size_t i = 0; i < options_.positions.size(); ++i) {
      if (tallies_[i * graph_.links.size()].value.count() == 0)
        throw UsageError("no prompt has the position {}", options_.positions[i]);
    }
    if (corrupt_ && !std::isfinite(tallies_[order[0]].share.mean()))
      warn_once("the clean and the corrupt prompts have the same score, so the rows have no share");
    std::vector<Index> largest = order;
    std::ranges::stable_sort(largest, std::greater(), [&](Index i) {
      const double size = std::abs(tallies_[i].value.mean());
      return std::isnan(size) ? HUGE_VAL : size;
    });
    const auto first = [&](Index count) {
      return std::span<const Index>(largest).first(std::min(count, std::ssize(largest)));
    };
    const std::map<Index, EffectTally> exact = patched_exactly(first(options_.verify.value_or(0)));
    for (const Index i : options_.top ? first(*options_.top) : order) {
      const auto found = exact.find(i);
      write_row(i, found == exact.end() ? nullptr : &found->second);
    }
  }

 private:
  void add_sites(std::optional<Index> position) {
    for (const Link& link : graph_.links)
      sites_.push_back({link, {tokens_.kind, tokens_.type, position}});
    require_memory(static_cast<double>(2 * sites_.size() * sizeof(EffectTally)), "these effects",
                   "name fewer with --layer, --position, --sender or --receiver");
    tallies_.resize(sites_.size());
  }

  void add_positions_of(const Prompts& block) {
    const EncoderSpec& encoder = attribution_.model.spec.encoder;
    for (const auto& rows : chosen_rows(encoder, tokens_, block)) {
      while (sites_.size() < rows.size() * graph_.links.size())
        add_sites(static_cast<Index>(sites_.size() / graph_.links.size()));
    }
  }

  using Method = Effects (*)(const Attribution&, const Contrast&, std::span<const EffectSite>);
  void measure(const Prompts& block, Method method, std::span<const EffectSite> sites,
               std::span<EffectTally> tallies) {
    std::vector<HookPoint> points = sender_points(graph_, sites).points;
    if (method == estimated_effects && !graph_.receivers.empty())
      std::ranges::copy(receiver_points(graph_, sites).points, std::back_inserter(points));
    inspector_.for_slices(block, points, [&](Index /*first*/, const Prompts& slice) {
      const Contrast contrast(attribution_, slice);
      Effects effects = method(attribution_, contrast, sites);
      TokenRows rows;
      for (std::size_t i = 0; i < sites.size(); ++i) {
        const TokenSelector& tokens = sites[i].tokens;
        if (i == 0 || tokens.position != sites[i - 1].tokens.position) {
          rows = chosen_rows(attribution_.model.spec.encoder, tokens, slice);
          if (tokens.position) note_tokens(*tokens.position, rows, contrast.labels());
        }
        for (Index prompt = 0; prompt < slice.count(); ++prompt) {
          if (effects.clean[prompt].weight > 0 && !rows[prompt].empty())
            tallies[i].add(effects.at(i, prompt), effects, prompt,
                           asked_row(effects.clean[prompt]));
        }
      }
    });
  }

  // Tens of thousands of edges cannot each keep a sum for every row.
  std::optional<Index> asked_row(const CellScore& score) const {
    if (score.points.size() != 1 || options_.by == Granularity::edge) return std::nullopt;
    return score.points[0].row;
  }

  void note_tokens(Index position, const TokenRows& rows, const Labels& labels) {
    for (Index i = 0; i < labels.count(); ++i) {
      if (!rows[i].empty())
        shared_tokens_.add(position, attribution_.model.spec.encoder, labels.prompt(i), rows[i][0]);
    }
  }

  std::map<Index, EffectTally> patched_exactly(std::span<const Index> numbers) {
    std::vector<EffectSite> sites;
    for (const Index i : numbers) sites.push_back(sites_[i]);
    std::vector<EffectTally> tallies(sites.size());
    held_.replay([&](const Prompts& block) { measure(block, patched_effects, sites, tallies); });
    std::map<Index, EffectTally> exact;
    for (std::size_t i = 0; i < sites.size(); ++i) exact[numbers[i]] = std::move(tallies[i]);
    return exact;
  }

  void write_row(Index site, const EffectTally* exact) {
    const auto& [link, tokens] = sites_[site];
    const EffectTally& tally = tallies_[site];
    Value row = Value::object({{"kind", "effect"},
                               {"method", name_of(options_.method)},
                               {"metric", name_of(attribution_.metric)}});
    row.merge(graph_.fields_of(link));
    if (options_.tokens != "all") row.set("tokens", options_.tokens);
    if (tokens.position) row.set("position", *tokens.position);
    const auto id = tokens.position ? shared_tokens_.at(*tokens.position) : std::nullopt;
    if (id && !texts_) texts_.emplace(attribution_.model);
    if (id && texts_) row.set("token", texts_->of_token(*id));
    tally.value.write_to(row);
    if (corrupt_ && std::isfinite(tally.share.mean()))
      tally.share.write_to(row, "share", "share_se");
    if (exact != nullptr) exact->value.write_to(row, "exact", "exact_se");
    set_measurement(row, "clean", tally.clean_score.mean());
    if (corrupt_) set_measurement(row, "corrupt", tally.corrupt_score.mean());
    output_.write_row(std::move(row.set("prompts", tally.value.count()).fill(fields_)));
  }

  const AttributeOptions& options_;
  RecordWriter& output_;
  Inspector inspector_;
  Graph graph_;
  Attribution attribution_;
  Value fields_;
  TokenSelector tokens_;
  SharedTokens shared_tokens_;
  std::optional<TokenTexts> texts_;
  std::optional<DonorFile::Reader> corrupt_;
  std::vector<EffectSite> sites_;  // by position, and then by link
  std::vector<EffectTally> tallies_;
  HeldPrompts held_;  // for --verify
};

}  // namespace

void attribute_effects(const AttributeOptions& options, RecordReader& input, RecordWriter& output,
                       ThreadPool& pool, Progress& progress) {
  options.check();
  Attributing attributing{options, output, pool};
  if (!options.corrupt.empty())
    attributing.corrupt.emplace(options.corrupt, "--corrupt", options.pairing.count);
  if (!options.vector.empty()) attributing.vectors.emplace(options.vector);
  const auto start = [&](const Model& model, const Prompts& first) {
    std::unique_ptr<Measurement> effects =
        std::make_unique<EffectMeasurement>(attributing, model, first);
    return first.has_tokens() ? in_groups(std::move(effects)) : std::move(effects);
  };
  measure_input(input, options.pairing, measure_each_model(start), output, progress);
}

}  // namespace iclab

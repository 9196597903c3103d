#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "tasks/source.h"
#include "theory/construction.h"
#include "theory/counting/schemes.h"

namespace iclab {
namespace {

// What count k confines y to.
struct CountInterval {
  double low;
  double high;

  double middle() const { return (low + high) / 2; }
};

// A scheme with its vectors, and the condition that they fail, if any.
struct CountingDesign {
  VectorKind kind;
  TokenVectors vectors;
  double kappa;
  std::vector<CountInterval> intervals;  // for k = 1..L
  std::string failure;

  double direction() const { return intervals.back().middle() < intervals[0].middle() ? -1 : 1; }
  // The ends of the gap between the counts k and k + 1, in the order of the counts.
  std::pair<double, double> gap(Index k) const {
    return direction() > 0 ? std::pair(intervals[k - 1].high, intervals[k].low)
                           : std::pair(intervals[k - 1].low, intervals[k].high);
  }
};

class CountingWeights : public Construction {
 public:
  void declare(Options& options) override {
    options.add("alphabet", sizes_.alphabet, {1, 1 << 14}, "different tokens, T");
    options.add("length", sizes_.length, {1, 1 << 14}, "tokens in a prompt, L");
    options.add("mixing", sizes_.mixing, "as in train --arch counting");
    options.add("softmax", sizes_.softmax, "likewise");
    options.add("width", width_, kSize, "d; unset, T");
    options.add("mlp-width", mlp_width_, kSize, "p; unset, the least that this mixer can do with");
    options.add("vectors", kind_, "the tokens' unit vectors; unset, the first kind that works");
    options.add(
        "kappa", kappa_, {0, 1e30},
        "the factor on the scores; unset, the construction's, and for a sharp softmax twice "
        "what it needs");
    options.add("force", force_, "write the weights even if a condition fails");
  }

  Model build() const override {
    CountingSizes sizes = sizes_;
    sizes.width = width_.value_or(sizes.alphabet);
    sizes.mlp_width = mlp_width_.value_or(1);
    const bool is_orthonormal =
        kind_ ? kind_ == VectorKind::orthonormal : sizes.width >= sizes.alphabet;
    const auto scheme = choose_scheme(sizes, is_orthonormal);
    sizes.mlp_width = mlp_width_.value_or(scheme->units());
    if (sizes.mlp_width < scheme->units()) {
      throw UsageError(
          "this mixer cannot write a count along one direction, so it needs a hidden unit for each "
          "token: --mlp-width {} is less than --alphabet {}",
          sizes.mlp_width, sizes.alphabet);
    }
    Model model = blank_model(sizes);
    const CountingDesign design = choose_design(*scheme, sizes);
    set_mixer(model.weights, sizes, design.kappa);
    set_parts(model.weights, scheme->parts(design.vectors, design.kappa));
    set_read_out(model.weights, design);
    model.options = Value::object({{"width", sizes.width},
                                   {"mlp-width", sizes.mlp_width},
                                   {"vectors", name_of(design.kind)},
                                   {"kappa", design.kappa},
                                   {"scheme", scheme->name()},
                                   {"arch", "counting"}});
    return model;
  }

 private:
  static Model blank_model(const CountingSizes& sizes) {
    ArchOptions arch(Preset::counting);
    arch.mixing = sizes.mixing;
    arch.softmax = sizes.softmax;
    arch.width = sizes.width;
    arch.layer.mlp_width = sizes.mlp_width;
    Model model = zero_model(
        expand_preset(
            arch, {.length = sizes.length, .vocab = sizes.alphabet, .classes = sizes.length + 1}),
        "lower --width or --mlp-width");
    if (sizes.alphabet < sizes.length) return model;  // the task's sampler needs more tokens
    const Value task = Value::object({{"alphabet", sizes.alphabet}, {"length", sizes.length}});
    model.task = PromptSource("histogram", task).description();
    return model;
  }

  CountingDesign design_for(const CountingScheme& scheme, VectorKind kind, Index dim) const {
    const auto kappa_for = [&](const Overlaps& g) {
      return kappa_.value_or(scheme.default_kappa(g));
    };
    TokenVectors vectors = make_vectors(kind, sizes_.alphabet, dim, [&](const Overlaps& g) {
      return scheme.failure(g, kappa_for(g)).empty();
    });
    const Overlaps g = vectors.overlaps();
    CountingDesign design{
        kind, std::move(vectors), kappa_for(g), {}, scheme.failure(g, kappa_for(g))};
    std::vector overlaps{std::clamp(0.0, g.least, g.most)};  // y need not be monotone in them
    for (int i = 0; i <= 64; ++i) overlaps.push_back(std::lerp(g.least, g.most, i / 64.0));
    for (Index k = 1; k <= sizes_.length; ++k) {
      CountInterval& interval = design.intervals.emplace_back(CountInterval{HUGE_VAL, 0});
      for (const double overlap : overlaps) {
        const double y = std::max(0.0, scheme.y(static_cast<double>(k), overlap, design.kappa));
        interval = {std::min(interval.low, y), std::max(interval.high, y)};
      }
    }
    for (Index k = 1; k < sizes_.length && design.failure.empty(); ++k) {
      const auto [from, to] = design.gap(k);
      if (design.direction() * (to - from) > 1e-12 * (from + to)) continue;
      design.failure = fmt::format(
          "the counts to give the hidden units different sums, but with kappa {} those of {} and "
          "{} meet",
          design.kappa, k, k + 1);
    }
    return design;
  }

  // Whether a search has a chance: its overlaps take both signs, so the Welch bound applies.
  bool may_search(const CountingScheme& scheme, Index dim) const {
    return sizes_.alphabet <= kMostSearchedVectors &&
           (force_ || dim == 1 || welch_bound(sizes_.alphabet, dim) < scheme.coherence_needed());
  }

  CountingDesign choose_design(const CountingScheme& scheme, const CountingSizes& sizes) const {
    const Index dim = sizes.width - scheme.extra_width();
    if (kind_ == VectorKind::search && sizes.alphabet > kMostSearchedVectors)
      throw UsageError("--vectors search is limited to an --alphabet of {}", kMostSearchedVectors);
    Index least = kMaxCount;
    std::optional<CountingDesign> best;
    for (const VectorKind kind : kind_ ? std::vector{*kind_} : scheme.kinds()) {
      least = std::min(least, least_dimension(kind, sizes.alphabet));
      if (dim < least_dimension(kind, sizes.alphabet) ||
          (!kind_ && kind == VectorKind::search && !may_search(scheme, dim)))
        continue;
      CountingDesign design =
          design_for(scheme, kind, std::min(dim, std::max<Index>(sizes.alphabet, 2)));
      if (design.failure.empty()) return design;
      if (!best || design.vectors.overlaps().coherence() < best->vectors.overlaps().coherence())
        best = std::move(design);
    }
    if (best && force_) return std::move(*best);
    if (dim < least) {
      throw UsageError("the {} construction needs --width {} or more for {} {} vectors",
                       scheme.name(), least + scheme.extra_width(), sizes.alphabet,
                       kind_ ? name_of(*kind_) : "different");
    }
    fail_condition(scheme, best, dim);
  }

  [[noreturn]] void fail_condition(const CountingScheme& scheme,
                                   const std::optional<CountingDesign>& best, Index dim) const {
    std::string message = fmt::format("the {} construction needs ", scheme.name());
    message += best ? fmt::format("{} (--vectors {})", best->failure, name_of(best->kind))
                    : "vectors of low coherence";
    const double mu = scheme.coherence_needed();
    if (mu < 1 && welch_bound(sizes_.alphabet, dim) >= mu) {
      message += fmt::format(
          "; by the Welch bound, a coherence below {:.4f} needs a --width of at least {}", mu,
          static_cast<Index>(welch_dimension(sizes_.alphabet, mu)) + 1 + scheme.extra_width());
    } else if (!best) {
      message += fmt::format(", and they are searched for only up to an --alphabet of {}",
                             kMostSearchedVectors);
    }
    throw UsageError("{}; --force writes it all the same", message);
  }

  static std::span<double> entries_of(TensorMap& weights, const std::string& name) {
    return weights.at(name).values<double>();
  }

  static void set_mixer(TensorMap& weights, const CountingSizes& sizes, double kappa) {
    if (sizes.mixing == Mixing::lin)
      return void(std::ranges::fill(entries_of(weights, "blocks.0.attn.scores"), kappa));
    for (Index diagonal = 0; diagonal < sizes.width * sizes.width; diagonal += sizes.width + 1) {
      entries_of(weights, "blocks.0.attn.q.weight")[diagonal] =
          kappa * std::sqrt(static_cast<double>(sizes.width));
      entries_of(weights, "blocks.0.attn.k.weight")[diagonal] = 1;
    }
  }

  static void set_parts(TensorMap& weights, const CountingParts& parts) {
    const auto embeddings = entries_of(weights, "embed.weight");  // with BOS only if it has one
    std::copy_n(parts.embeddings.entries.begin(), embeddings.size(), embeddings.begin());
    std::ranges::copy(parts.units.entries, entries_of(weights, "blocks.0.mlp.up.weight").begin());
    std::fill_n(entries_of(weights, "blocks.0.mlp.up.bias").begin(), parts.units.count, parts.bias);
  }

  // logit_k = s ((k - 1) y - theta_1 - .. - theta_(k-1)), with theta_k in the middle of gap k and
  // s the direction in which y moves with k. So logit_(k+1) passes logit_k where y passes theta_k.
  static void set_read_out(TensorMap& weights, const CountingDesign& design) {
    const Tensor& slopes = weights.at("blocks.0.mlp.down.weight");
    const auto biases = entries_of(weights, "blocks.0.mlp.down.bias");
    biases[0] = -1;
    for (Index k = 1; k < std::ssize(design.intervals); ++k) {
      const auto [from, to] = design.gap(k);
      biases[k + 1] = biases[k] - design.direction() * (from + to) / 2;
      std::ranges::fill(slopes.slice(k + 1, 1).values<double>(),
                        design.direction() * static_cast<double>(k));
    }
  }

  CountingSizes sizes_;
  std::optional<Index> width_;
  std::optional<Index> mlp_width_;
  std::optional<VectorKind> kind_;
  std::optional<double> kappa_;
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Construction> make_counting_construction() {
  return std::make_unique<CountingWeights>();
}

}  // namespace iclab

#include "papers/counting/design.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace iclab {
namespace {

CountingDesign design_for(const CountingScheme& scheme, const CountingSizes& sizes,
                          const DesignOptions& options, VectorKind kind, Index dim) {
  const auto kappa_for = [&](const Overlaps& g) {
    return options.kappa.value_or(scheme.default_kappa(g));
  };
  TokenVectors vectors = make_vectors(kind, sizes.alphabet, dim, [&](const Overlaps& g) {
    return scheme.failure(g, kappa_for(g)).empty();
  });
  const Overlaps g = vectors.overlaps();
  CountingDesign design{
      kind, std::move(vectors), g, kappa_for(g), {}, scheme.failure(g, kappa_for(g))};
  std::vector overlaps{std::clamp(0.0, g.least, g.most)};  // y need not be monotone in them
  for (int i = 0; i <= 64; ++i) overlaps.push_back(std::lerp(g.least, g.most, i / 64.0));
  for (Index k = 1; k <= sizes.length; ++k) {
    CountInterval& interval = design.intervals.emplace_back(CountInterval{HUGE_VAL, 0});
    for (const double overlap : overlaps) {
      const double y = std::max(0.0, scheme.y(static_cast<double>(k), overlap, design.kappa));
      interval = {std::min(interval.low, y), std::max(interval.high, y)};
    }
  }
  for (Index k = 1; k < sizes.length && design.failure.empty(); ++k) {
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
bool may_search(const CountingScheme& scheme, const CountingSizes& sizes,
                const DesignOptions& options, Index dim) {
  return sizes.alphabet <= kMostSearchedVectors &&
         (options.force || dim == 1 ||
          welch_bound(sizes.alphabet, dim) < scheme.coherence_needed());
}

[[noreturn]] void fail_condition(const CountingScheme& scheme, const CountingSizes& sizes,
                                 const std::optional<CountingDesign>& best, Index dim) {
  std::string message = fmt::format("the {} construction needs ", scheme.name());
  message += best ? fmt::format("{} (--vectors {})", best->failure, name_of(best->kind))
                  : "vectors of low coherence";
  const double mu = scheme.coherence_needed();
  if (mu < 1 && welch_bound(sizes.alphabet, dim) >= mu) {
    message += fmt::format(
        "; by the Welch bound, a coherence below {:.4f} needs a --width of at least {}", mu,
        static_cast<Index>(welch_dimension(sizes.alphabet, mu)) + 1 + scheme.extra_width());
  } else if (!best) {
    message += fmt::format(", and they are searched for only up to an --alphabet of {}",
                           kMostSearchedVectors);
  }
  const bool has_vectors = best || sizes.alphabet <= kMostSearchedVectors;
  throw UsageError("{}{}", message, has_vectors ? "; --force writes it all the same" : "");
}

}  // namespace

CountingDesign choose_design(const CountingScheme& scheme, const CountingSizes& sizes,
                             const DesignOptions& options) {
  const Index dim = sizes.width - scheme.extra_width();
  if (options.kind == VectorKind::search && sizes.alphabet > kMostSearchedVectors)
    throw UsageError("--vectors search is limited to an --alphabet of {}", kMostSearchedVectors);
  require_room_for_overlaps(sizes.alphabet);
  Index least = kMaxCount;
  std::optional<CountingDesign> best;
  for (const VectorKind kind : options.kind ? std::vector{*options.kind} : scheme.kinds()) {
    least = std::min(least, least_dimension(kind, sizes.alphabet));
    if (dim < least_dimension(kind, sizes.alphabet) ||
        (!options.kind && kind == VectorKind::search && !may_search(scheme, sizes, options, dim)))
      continue;
    CountingDesign design =
        design_for(scheme, sizes, options, kind, std::min(dim, std::max<Index>(sizes.alphabet, 2)));
    if (design.failure.empty()) return design;
    if (!best || design.overlaps.coherence() < best->overlaps.coherence()) best = std::move(design);
  }
  if (best && options.force) return std::move(*best);
  if (dim < least) {
    throw UsageError("the {} construction needs --width {} or more for {} {} vectors",
                     scheme.name(), least + scheme.extra_width(), sizes.alphabet,
                     options.kind ? name_of(*options.kind) : "different");
  }
  fail_condition(scheme, sizes, best, dim);
}

}  // namespace iclab

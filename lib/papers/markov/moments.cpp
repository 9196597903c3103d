// With q the query's path, u and v those of two examples, gam(u) the upper triangle of u u', and
// D the expectation over the kernel of the product of their transition probabilities:
//   c = sum D(q) y(q)^2             h = sum D(q, u) y(q) x(q) kron gam(u)
//   H = sum x(q) x(q)' kron (D(q, u) gam(u) gam(u)' / n + (1 - 1/n) D(q, u, v) gam(u) gam(v)')
// Each term also has the probabilities of its first states. D depends only on how often each
// transition occurs, so paths that agree in that are summed first.
#include "papers/markov/moments.h"

#include <cmath>
#include <map>

#include "core/error.h"
#include "papers/markov/factors.h"

namespace iclab::markov {
namespace {

// A transition, and how many earlier ones of its path have the same ends or the same source.
struct Step {
  Index cell;  // from * states + to
  Index from;
  double same_cell;
  double same_from;
};

// The paths with one count matrix. Sums are weighted by the probability of the first state.
struct PathClass {
  std::vector<Step> steps;
  Vector gam;          // [pairs]: the sum of gam
  Vector gam_squared;  // [pairs, pairs]: of gam gam'
};

std::vector<Step> steps_of(const std::vector<Index>& cells, Index states) {
  std::vector<Step> steps;
  for (const Index cell : cells) {
    const Index from = cell / states;
    steps.push_back({cell, from, static_cast<double>(std::ranges::count(steps, cell, &Step::cell)),
                     static_cast<double>(std::ranges::count(steps, from, &Step::from))});
  }
  return steps;
}

std::vector<PathClass> classes_of(const MarkovPrior& prior, const Vector& initial) {
  const Index pairs = Coefficients{prior.length - 1}.pairs();
  std::map<std::vector<Index>, Index> places;
  std::vector<PathClass> classes;
  std::vector<Index> path(prior.length);
  const auto advance = [&] {
    return std::ranges::any_of(path, [&](Index& s) { return (s = (s + 1) % prior.states) != 0; });
  };
  do {
    const double weight = initial[path.front()];
    if (weight == 0) continue;
    std::vector<Index> cells;
    Vector gam;
    for (Index i = 0; i < prior.length; ++i) {
      if (i > 0) cells.push_back(path[i - 1] * prior.states + path[i]);
      for (Index k = i; k < prior.length; ++k)
        gam.push_back(static_cast<double>(path[i] * path[k]));
    }
    std::ranges::sort(cells);
    const auto [place, is_new] = places.try_emplace(cells, std::ssize(classes));
    if (is_new)
      classes.push_back({steps_of(cells, prior.states), Vector(pairs), Vector(pairs * pairs)});
    PathClass& sums = classes[place->second];
    add_scaled(sums.gam, weight, gam);
    for (Index i = 0; i < pairs; ++i)
      add_scaled(std::span(sums.gam_squared).subspan(i * pairs), weight * gam[i], gam);
  } while (advance());
  return classes;
}

// D as Polya's urn: given the transitions seen, s -> k has the chance (alpha + N_sk) / (K alpha +
// N_s). Counts are kept apart from alpha, so that removing a path restores them exactly.
class Urn {
 public:
  explicit Urn(const MarkovPrior& prior)
      : alpha_(prior.dirichlet),
        row_alpha_(prior.dirichlet * static_cast<double>(prior.states)),
        cells_(prior.states * prior.states),
        rows_(prior.states) {}

  double chance(const PathClass& path) const {
    double upper = 1;
    double lower = 1;
    for (const Step& step : path.steps) {
      upper *= alpha_ + (cells_[step.cell] + step.same_cell);
      lower *= row_alpha_ + (rows_[step.from] + step.same_from);
    }
    return upper / lower;
  }

  void add(const PathClass& path, double times) {
    for (const Step& step : path.steps) {
      cells_[step.cell] += times;
      rows_[step.from] += times;
    }
  }

 private:
  double alpha_;
  double row_alpha_;
  Vector cells_;
  Vector rows_;
};

// What the examples look like, given the transitions of the query.
struct Context {
  double chance = 0;  // D(q)
  Vector mean;        // E[g | q]
  Vector square;      // E[g g' | q]
};

Context context_of(const PathClass& query, const std::vector<PathClass>& examples,
                   const MarkovChains& chains) {
  const Index pairs = std::ssize(query.gam);
  const double alone = 1 / static_cast<double>(chains.examples);
  Urn urn(chains.prior);
  Context context{urn.chance(query), Vector(pairs), Vector(pairs * pairs)};
  urn.add(query, 1);
  Vector half(pairs * pairs);  // over v < u and half of v = u; its transpose is the rest
  Vector partners(pairs);
  for (std::size_t u = 0; u < examples.size(); ++u) {
    const PathClass& first = examples[u];
    const double chance = urn.chance(first);
    add_scaled(context.mean, chance, first.gam);
    add_scaled(context.square, chance * alone, first.gam_squared);
    urn.add(first, 1);
    std::ranges::fill(partners, 0);
    for (std::size_t v = 0; v <= u; ++v)
      add_scaled(partners, urn.chance(examples[v]) * (v == u ? 0.5 : 1), examples[v].gam);
    urn.add(first, -1);
    for (Index i = 0; i < pairs; ++i)
      add_scaled(std::span(half).subspan(i * pairs), chance * (1 - alone) * first.gam[i], partners);
  }
  for (Index i = 0; i < pairs; ++i) {
    for (Index k = 0; k < pairs; ++k)
      context.square[i * pairs + k] += half[i * pairs + k] + half[k * pairs + i];
  }
  return context;
}

// The query's gam holds all that is needed of it: x_j x_k, x_j y and y^2.
void add_query(Quadratic& risk, Index dim, const PathClass& query, const Context& context) {
  const Coefficients layout{dim};
  const Index pairs = layout.pairs();
  const auto moment = [&](Index j, Index k) {
    return context.chance * query.gam[layout.pair(j, k)];
  };
  risk.constant += moment(dim, dim);
  for (Index j = 0; j < dim; ++j) {
    add_scaled(std::span(risk.pull).subspan(j * pairs), moment(j, dim), context.mean);
    for (Index i = 0; i < pairs; ++i) {
      const auto row = std::span(risk.curvature).subspan((j * pairs + i) * risk.size());
      for (Index k = 0; k < dim; ++k) {
        add_scaled(row.subspan(k * pairs), moment(j, k),
                   std::span(context.square).subspan(i * pairs, pairs));
      }
    }
  }
}

void require_summable(const MarkovChains& chains) {
  chains.check();
  if (chains.examples == 0)
    throw UsageError("with --examples 0 attention has nothing to average; give at least 1");
  const MarkovPrior& prior = chains.prior;
  const double paths = std::pow(prior.states, prior.length);
  if (paths <= kMaxPaths) return;
  throw UsageError(
      "chains of length {} over {} states have {}^{}{} paths, and exact moments are limited to {}; "
      "lower --length or --states",
      prior.length, prior.states, prior.states, prior.length,
      paths < 1e15 ? fmt::format(" = {:.0f}", paths) : "", kMaxPaths);
}

}  // namespace

Quadratic risk_function(const MarkovChains& chains, ThreadPool& pool, Progress& progress) {
  require_summable(chains);
  constexpr Index kAtOnce = 32;
  const Index size = Coefficients{chains.dim()}.size();
  Quadratic risk{Vector(size * size), Vector(size)};
  // Correlated first states give each first state of the query its own examples.
  const Index groups = chains.is_correlated() ? chains.prior.states : 1;
  for (Index group = 0; group < groups; ++group) {
    Vector initial = chains.query_initial();
    for (Index s = 0; s < groups; ++s) initial[s] *= s == group ? 1 : 0;
    const auto queries = classes_of(chains.prior, initial);
    const auto examples = classes_of(chains.prior, chains.example_initial(group));
    const Index count = std::ssize(queries);
    for (Index first = 0; first < count; first += kAtOnce) {
      progress.update("paths", group * count + first, groups * count, {});
      std::vector<Context> contexts(std::min(kAtOnce, count - first));
      pool.run(std::ssize(contexts), [&](Index i, Index /*thread*/) {
        contexts[i] = context_of(queries[first + i], examples, chains);
      });
      for (Index i = 0; i < std::ssize(contexts); ++i)
        add_query(risk, chains.dim(), queries[first + i], contexts[i]);
    }
  }
  return risk;
}

}  // namespace iclab::markov

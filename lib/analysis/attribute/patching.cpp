// Exact effects, by running the model once for each site. A node takes the other run's activation.
// An edge adds the change in its sender's output to what its receiver reads, and to nothing else.
#include "analysis/attribute/contrast.h"

namespace iclab {
namespace {

// lent - own at one node, as [prompts, tokens, width].
template <class T>
Tensor change_at(const GraphNode& node, const Tensor& lent, const Tensor& own) {
  const Index width = node.width();
  Tensor change(kDTypeOf<T>, {own.shape()[0], own.shape()[1], width});
  for (Index row = 0; row < change.size() / width; ++row) {
    const Index first = row * node.point.width + node.head.value_or(0) * width;
    std::ranges::transform(lent.values<T>().subspan(first, width),
                           own.values<T>().subspan(first, width),
                           change.values<T>().begin() + row * width, std::minus());
  }
  return change;
}

}  // namespace

Effects patched_effects(const Attribution& attribution, const Contrast& contrast,
                        std::span<const EffectSite> sites) {
  const auto& [options, model, inspector, graph, metric, vectors, pool] = attribution;
  const Prompts& base = contrast.base();
  const NodePoints senders = sender_points(graph, sites);
  Effects effects;
  const std::vector<Tensor> lent = contrast.lent_activations(senders, effects);
  std::map<Index, Tensor> changes;  // by sender
  if (!graph.receivers.empty()) {
    const std::vector<Tensor> own = inspector.capture(base, senders.points, pool);
    for (const auto& [node, point] : senders.numbers) {
      const auto change = inspector.dtype() == DType::f32 ? change_at<float> : change_at<double>;
      changes[node] = change(graph.senders[node], lent[point], own[point]);
    }
  }

  constexpr Index kPointsAtOnce = Index{1} << 21;  // of the variants' predictions
  const std::vector<Index> shared = contrast.shared_tokens();
  const Index batch = ceil_div(kPointsAtOnce, base.count() * base.queries());
  for (Index first = 0; first < std::ssize(sites); first += batch) {
    std::vector<std::vector<Edit>> variants;
    for (const auto& [link, tokens] :
         sites.subspan(first, std::min(batch, std::ssize(sites) - first))) {
      const GraphNode& node =
          link.receiver ? graph.receivers[*link.receiver] : graph.senders[link.sender];
      variants.push_back({{node.point, node.head, tokens,
                           link.receiver ? changes[link.sender] : lent[senders.of(link.sender)],
                           link.receiver || options.adds ? EditMode::add : EditMode::replace}});
    }
    const std::vector<Predictions> runs =
        inspector.predict(base, Coverage::queries, {variants, shared}, pool, Detail::summary);
    contrast.score_base(runs[0], effects);
    const std::vector<CellScore> plain = contrast.scores(runs[0]);
    for (const Predictions& run : std::span(runs).subspan(1)) {
      std::ranges::transform(contrast.scores(run), plain, std::back_inserter(effects.values),
                             std::minus(), &CellScore::value, &CellScore::value);
    }
  }
  return effects;
}

}  // namespace iclab

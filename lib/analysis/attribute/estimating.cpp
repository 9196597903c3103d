// Attribution patching: the effect of a patch is about (lent - own activation) . the metric's
// gradient, so one backward pass serves every site. For an edge, the change is the sender's and the
// gradient the receiver's. Integrated gradients average it along a line between the two embeddings.
#include "analysis/attribute/contrast.h"
#include "analysis/intervene/hook_choice.h"
#include "math/simd/kernels.h"

namespace iclab {
namespace {

// A node's numbers at one token of one prompt.
template <class T>
std::span<const T> numbers_at(const Tensor& tensor, const GraphNode& node, Index prompt,
                              Index token, Index head) {
  const Shape& shape = tensor.shape();
  const auto all = tensor.values<T>();
  if (node.point.rows == HookPoint::Rows::scores)
    return all.subspan(((prompt * shape[1] + head) * shape[2] + token) * shape[3], shape[3]);
  const Index size = shape.back();
  return all.subspan((prompt * shape[1] + token) * node.point.width + head * size, size);
}

template <class T>
class FirstOrder {
 public:
  FirstOrder(const Graph& graph, const NodePoints& senders, const NodePoints& receivers,
             std::span<const Tensor> lent, std::span<const Tensor> own,
             std::span<const Tensor> gradients)
      : graph_(graph),
        senders_(senders),
        receivers_(receivers),
        lent_(lent),
        own_(own),
        gradients_(gradients) {}

  // Masked scores are minus infinity in both runs, and count as no change.
  double of_node(Index sender, Index prompt, const std::vector<Index>& tokens) const {
    const GraphNode& node = graph_.senders[sender];
    const Index point = senders_.of(sender);
    const Index first = node.head.value_or(0);
    const Index end = node.head ? first + 1 : std::max<Index>(1, node.point.heads);
    double sum = 0;
    for (const Index token : tokens) {
      if (node.point.rows == HookPoint::Rows::keys && token >= own_[point].shape()[1]) break;
      for (Index head = first; head < end; ++head) {
        const auto a = numbers_at<T>(lent_[point], node, prompt, token, head);
        const auto b = numbers_at<T>(own_[point], node, prompt, token, head);
        const auto slope = numbers_at<T>(gradients_[point], node, prompt, token, head);
        for (std::size_t j = 0; j < a.size(); ++j)
          sum += a[j] == b[j] ? 0 : (double{a[j]} - b[j]) * slope[j];
      }
    }
    return sum;
  }

  // [senders, receivers], in the numbers of the graph.
  std::vector<double> of_edges(Index prompt, const std::vector<Index>& tokens) const {
    const Index senders = std::ssize(graph_.senders);
    const Index receivers = std::ssize(graph_.receivers);
    const Index width = graph_.senders[0].width();
    std::vector<double> changes(senders * width);
    std::vector<double> slopes(receivers * width);
    std::vector<double> sums(senders * receivers);
    for (const Index token : tokens) {
      const auto at = [&](const Tensor& tensor, const GraphNode& node) {
        return numbers_at<T>(tensor, node, prompt, token, node.head.value_or(0));
      };
      for (const auto& [s, point] : senders_.numbers) {
        std::ranges::transform(at(lent_[point], graph_.senders[s]),
                               at(own_[point], graph_.senders[s]), changes.begin() + s * width,
                               std::minus<double>());
      }
      for (const auto& [r, point] : receivers_.numbers)
        std::ranges::copy(at(gradients_[point], graph_.receivers[r]), slopes.begin() + r * width);
      const Strided<double> c{sums.data(), receivers};
      kernels<double>().gemm(
          {senders, receivers, width, {changes.data(), width}, {slopes.data(), 1, width}, c, c});
    }
    return sums;
  }

  // Sites with the same tokens stand together.
  void add_to(Effects& effects, std::span<const EffectSite> sites, const EncoderSpec& encoder,
              const Prompt<double>& view, Index prompt, double weight) const {
    std::vector<Index> tokens;
    std::vector<double> edges;
    for (std::size_t i = 0; i < sites.size(); ++i) {
      const auto& [link, chosen] = sites[i];
      if (i == 0 || chosen.position != sites[i - 1].tokens.position) {
        tokens = selected_rows(encoder, chosen, view);
        if (link.receiver) edges = of_edges(prompt, tokens);
      }
      effects.at(i, prompt) +=
          weight * (link.receiver ? edges[link.sender * graph_.receivers.size() + *link.receiver]
                                  : of_node(link.sender, prompt, tokens));
    }
  }

 private:
  const Graph& graph_;
  const NodePoints& senders_;
  const NodePoints& receivers_;
  std::span<const Tensor> lent_, own_, gradients_;
};

}  // namespace

Effects estimated_effects(const Attribution& attribution, const Contrast& contrast,
                          std::span<const EffectSite> sites) {
  const Inspector& inspector = attribution.inspector;
  const NodePoints senders = sender_points(attribution.graph, sites);
  const NodePoints receivers = receiver_points(attribution.graph, sites);
  const bool is_integrated = attribution.options.method == AttributionMethod::integrated;
  const Index steps = is_integrated ? attribution.options.steps.value_or(5) : 1;
  const std::vector<HookPoint> embedding = find_hooks(inspector.network(), {"hook_embed"});
  const auto embedded = [&](const Prompts& block) {
    return inspector.capture(block, embedding, attribution.pool)[0];
  };

  Effects effects{.clean = {}, .corrupt = {}};
  const std::vector<Tensor> lent = contrast.lent_activations(senders, effects);
  effects.values.resize(sites.size() * contrast.clean().count());
  std::vector<Tensor> own;
  for (Index step = 0; step < steps; ++step) {
    const double share = static_cast<double>(step) / static_cast<double>(steps);
    std::vector<Edit> edits;
    if (step > 0) {
      edits = {{embedding[0], {}, {}, embedded(contrast.base()), EditMode::replace, 1 - share},
               {embedding[0], {}, {}, embedded(contrast.lender()), EditMode::add, share}};
    }
    Observation seen = inspector.observe(
        contrast.base(),
        {.activations = std::span(senders.points).first(step == 0 ? senders.points.size() : 0),
         .gradients = receivers.points,
         .slope = contrast.slope(),
         .edits = edits},
        attribution.pool);
    if (step == 0) {
      own = std::move(seen.activations);
      if (attribution.options.adds) {  // the change is then the vector itself
        for (Tensor& tensor : own) tensor = Tensor::zeros(tensor.dtype(), tensor.shape());
      }
      contrast.score_base(seen.predictions, effects);
    }
    attribution.pool.run(contrast.clean().count(), [&](Index prompt, Index /*thread*/) {
      const auto add = [&]<class T>(T /*type*/) {
        FirstOrder<T>(attribution.graph, senders, receivers, lent, own, seen.gradients)
            .add_to(effects, sites, attribution.model.spec.encoder,
                    contrast.labels().prompt(prompt), prompt, 1 / static_cast<double>(steps));
      };
      inspector.dtype() == DType::f32 ? add(0.0F) : add(0.0);
    });
  }
  return effects;
}

}  // namespace iclab

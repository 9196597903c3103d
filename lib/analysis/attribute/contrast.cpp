#include "analysis/attribute/contrast.h"

#include "analysis/intervene/borrowing.h"
#include "analysis/intervene/donors.h"
#include "core/error.h"

namespace iclab {
namespace {

// The donors' inputs, with all that is scored taken from the clean prompts.
Prompts corrupted(const Prompts& clean) {
  const Prompts donors = of_same_lengths(clean, donors_in(clean, Donor::from_file),
                                         "each corrupt prompt must be as long as its clean one");
  Record record = clean.record();
  record.origin = donors.record().origin;
  if (clean.has_tokens()) {
    record.tensors["tokens"] = donors.at("tokens");
    if (const Tensor* types = donors.find("token_types")) record.tensors["token_types"] = *types;
    return Prompts(std::move(record));
  }
  const Tensor own = clean.at("y").converted(DType::f64);
  const Tensor other = donors.at("y").converted(DType::f64);
  const Tensor y = Tensor::copy_of(DType::f64, own.shape(), own.bytes().data());
  const Index each = y.size() / clean.count();
  const Index in_examples = each - clean.queries() * clean.label_dim();
  for (Index first = 0; first < y.size(); first += each)
    std::copy_n(other.values<double>().begin() + first, in_examples,
                y.values<double>().begin() + first);
  record.tensors["x"] = donors.at("x");
  record.tensors["y"] = y;
  return Prompts(std::move(record));
}

void set_number_slope(const Labels& labels, Metric metric, Index prompt, Index position,
                      std::span<const double> outputs, std::span<double> slope) {
  const Prompt<double>& p = labels.prompt(prompt);
  const double* y = (metric == Metric::excess ? p.y_clean : p.y) + position * p.label_dim;
  const double share = share_of_point(labels, prompt, position) / static_cast<double>(p.label_dim);
  for (Index j = 0; j < p.label_dim; ++j) {
    slope[j] = share * (metric == Metric::prediction
                            ? labels.in_own_units(1, prompt) - labels.in_own_units(0, prompt)
                            : 2 * std::pow(labels.unit(), 2) * (outputs[j] - y[j]));
  }
}

// Returns the label's probability, where the metric needs it. For a probability, the slope that it
// sets is that of the logarithm.
double set_class_slope(Metric metric, const Prompt<double>& p, Index position, double share,
                       std::span<const double> logits, std::span<double> slope) {
  const auto label = static_cast<Index>(p.y[position]);
  const double factor = metric == Metric::cross_entropy ? -share : share;
  double probability = 1;
  if (metric == Metric::logit_diff) {
    if (p.foil < std::ssize(slope)) slope[p.foil] = -factor;
  } else if (metric == Metric::centred_logit) {
    std::ranges::fill(slope, -factor / static_cast<double>(slope.size()));
  } else {
    const LogitSummary summary = summarise_logits(logits, p.y[position]);
    for (std::size_t k = 0; k < slope.size(); ++k)
      slope[k] = -factor * std::exp(logits[k] - summary.largest - summary.log_total);
    probability = std::exp(-summary.cross_entropy());
  }
  slope[label] += factor;
  return probability;
}

void set_slope(const Labels& labels, Metric metric, Index cols, Index prompt,
               std::span<const double> outputs, std::span<double> slope) {
  const Prompt<double>& p = labels.prompt(prompt);
  const auto scale = [](std::span<double> numbers, double factor) {
    for (double& number : numbers) number *= factor;
  };
  const bool is_product = metric == Metric::probability && labels.are_answers();
  double product = 1;
  Index first = 0;
  for (Index t = p.examples; t < p.length; ++t) {
    if (p.tokens != nullptr && p.weight_at(t) == 0) continue;  // it is not predicted
    const auto own = slope.subspan(first, cols);
    const auto values = outputs.subspan(std::exchange(first, first + cols), cols);
    if (p.weight_at(t) == 0) continue;
    if (metric == Metric::mse || metric == Metric::excess || metric == Metric::prediction) {
      set_number_slope(labels, metric, prompt, t, values, own);
      continue;
    }
    const double share = is_product ? 1 : share_of_point(labels, prompt, t);
    const double probability = set_class_slope(metric, p, t, share, values, own);
    product *= probability;
    if (metric == Metric::probability && !is_product) scale(own, probability);
  }
  if (is_product) scale(slope, product);
}

}  // namespace

double share_of_point(const Labels& labels, Index prompt, Index position) {
  const Prompt<double>& p = labels.prompt(prompt);
  double total = 0;
  for (Index t = p.examples; t < p.length; ++t) total += p.weight_at(t);
  return p.weight_at(position) / (labels.are_answers() ? 1 : total);
}

Contrast::Contrast(const Attribution& attribution, const Prompts& slice)
    : attribution_(attribution),
      clean_(slice),
      labels_(slice, {}),
      edits_clean_(attribution.vectors != nullptr ||
                   attribution.options.method == AttributionMethod::path ||
                   attribution.options.method == AttributionMethod::direct) {
  labels_.require_metric(attribution.metric,
                         attribution.model.spec.readout.loss == Loss::cross_entropy);
  if (!attribution.options.corrupt.empty()) corrupt_ = corrupted(slice);
  const EncoderSpec& encoder = attribution.model.spec.encoder;
  const TokenSelector tokens = parse_tokens(encoder, attribution.options.tokens);
  if (corrupt_ && tokens.type &&
      chosen_rows(encoder, tokens, clean_) != chosen_rows(encoder, tokens, *corrupt_)) {
    throw UsageError(
        "{}: the tokens of type {} stand elsewhere in a corrupt prompt than in its clean one; use "
        "targets of equally many tokens, or eval-risk --patch, which pairs them in their order",
        slice.record().origin, *tokens.type);
  }
}

std::vector<Index> Contrast::shared_tokens() const {
  const Spec& spec = attribution_.model.spec;
  if (!corrupt_ || !clean_.has_tokens() || !spec.is_causal()) return {};
  const PromptViews<double> others(*corrupt_);
  std::vector<Index> shared;
  for (Index i = 0; i < others.size(); ++i) {
    const Prompt<double>& a = labels_.prompt(i);
    const Prompt<double>& b = others[i];
    const auto type = [&](const Prompt<double>& p, Index t) {
      return spec.encoder.token_types > 0 && p.token_types != nullptr ? p.token_types[t] : 0;
    };
    Index t = 0;
    while (t < a.length && a.tokens[t] == b.tokens[t] && type(a, t) == type(b, t)) ++t;
    shared.push_back(TokenLayout(spec.encoder, a).row_of(t));
  }
  return shared;
}

// Each sender's vector at every token.
Tensor Contrast::vectors_at(const NodePoints& senders, Index point) const {
  const Inspector& inspector = attribution_.inspector;
  const HookPoint& hook = senders.points[point];
  const Tensor row = Tensor::zeros(inspector.dtype(), {hook.width});
  for (const auto& [number, own_point] : senders.numbers) {
    if (own_point != point) continue;
    const GraphNode& node = attribution_.graph.senders[number];
    const Tensor vector = attribution_.vectors->source_for({hook, node.head}, inspector.dtype());
    const Index first = vector.size() == hook.width ? 0 : node.head.value_or(0) * node.width();
    std::ranges::copy(vector.bytes(), row.slice(first, vector.size()).bytes().begin());
  }
  Tensor all(inspector.dtype(), inspector.captured_shape(clean_, hook));
  for (Index first = 0; first < all.byte_count(); first += row.byte_count())
    std::ranges::copy(row.bytes(), all.bytes().begin() + first);
  return all;
}

std::vector<Tensor> Contrast::lent_activations(const NodePoints& senders, Effects& effects) const {
  if (attribution_.vectors != nullptr) {
    std::vector<Tensor> vectors;
    for (Index point = 0; point < std::ssize(senders.points); ++point)
      vectors.push_back(vectors_at(senders, point));
    return vectors;
  }
  if (!corrupt_) return {};
  Observation seen =
      attribution_.inspector.observe(lender(), {.activations = senders.points}, attribution_.pool);
  (edits_clean_ ? effects.corrupt : effects.clean) = scores(seen.predictions);
  return std::move(seen.activations);
}

void Contrast::score_base(const Predictions& predictions, Effects& effects) const {
  (edits_clean_ ? effects.clean : effects.corrupt) = scores(predictions);
}

std::vector<CellScore> Contrast::scores(const Predictions& predictions) const {
  std::vector<CellScore> all;
  for (Index i = 0; i < labels_.count(); ++i)
    all.push_back(labels_.score_queries(attribution_.metric, predictions, i));
  return all;
}

Slope Contrast::slope() const {
  return std::bind_front(set_slope, std::cref(labels_), attribution_.metric,
                         attribution_.model.spec.readout.outputs);
}

NodePoints sender_points(const Graph& graph, std::span<const EffectSite> sites) {
  NodePoints points;
  for (const EffectSite& site : sites) {
    if (graph.senders[site.link.sender].point.number >= 0)
      points.add(graph.senders, site.link.sender);
  }
  return points;
}

NodePoints receiver_points(const Graph& graph, std::span<const EffectSite> sites) {
  if (graph.receivers.empty()) return sender_points(graph, sites);
  NodePoints points;
  for (const EffectSite& site : sites) points.add(graph.receivers, site.link.receiver.value());
  return points;
}

}  // namespace iclab

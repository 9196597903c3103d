#include "analysis/views/circuits.h"

#include <cmath>
#include <numeric>

#include "core/error.h"
#include "core/memory.h"
#include "math/simd/kernels.h"
#include "model/token_texts.h"

namespace iclab {
namespace {

using Numbers = std::vector<double>;

// a b' for a [m, k] and b [n, k].
Numbers row_products(const Numbers& a, const Numbers& b, Index k) {
  const Index m = std::ssize(a) / k;
  const Index n = std::ssize(b) / k;
  Numbers c(m * n);
  kernels<double>().gemm({m, n, k, {a.data(), k}, {b.data(), 1, k}, {c.data(), n}});
  return c;
}

double sum_of_products(const Numbers& a, const Numbers& b) {
  return kernels<double>().dot(std::ssize(a), a.data(), b.data());
}

void require_heads(const Spec& spec, const HeadFilter& filter) {
  for (const Index layer : filter.layers) require_head(spec, {layer, 0});
  for (Index layer = 0; layer < std::ssize(spec.blocks); ++layer) {
    if (!filter.has_layer(layer) || spec.blocks[layer].head_count() == 0) continue;
    for (const Index head : filter.heads) require_head(spec, {layer, head});
  }
}

// Some tokens or classes, each with its direction in the stream.
struct Directions {
  std::vector<Index> ids{};
  Names texts{};
  Numbers rows{};
};

std::vector<Index> every_id(Index count) {
  constexpr Index kMost = 1024;
  if (count > kMost)
    throw UsageError("a map of all {} tokens is too large; name some with --token", count);
  std::vector<Index> ids(count);
  std::iota(ids.begin(), ids.end(), 0);
  return ids;
}

Directions inputs_named(const Model& model, const Names& words, const TokenTexts& texts) {
  const EncoderSpec& encoder = model.spec.encoder;
  const bool has_tokens = encoder.layout == Layout::tokens;
  const Index count = has_tokens ? encoder.vocab : encoder.token_width();
  Directions inputs;
  if (words == Names{"all"}) inputs.ids = every_id(count);
  for (const std::string& word : inputs.ids.empty() ? words : Names()) {
    Index id = parse_integer(word).value_or(-1);
    if (texts.tokenizer() != nullptr) {
      const TokenIds ids = texts.tokenizer()->encode_unframed(word);
      if (ids.size() != 1)
        throw UsageError("--token {} is {} tokens, not one", excerpt(word), ids.size());
      id = ids[0];
    }
    if (id < 0 || id >= count)
      throw UsageError("there is no --token {}; valid: 0..{}, or all", excerpt(word), count - 1);
    inputs.ids.push_back(id);
  }
  for (const Index id : inputs.ids) {
    inputs.texts.push_back(has_tokens ? texts.of_token(id) : std::to_string(id));
    std::ranges::copy(embedding_row(model, id), std::back_inserter(inputs.rows));
  }
  return inputs;
}

// The same tokens if the model predicts tokens, and otherwise all of its outputs.
Directions outputs_for(const Model& model, const Directions& inputs, const TokenTexts& texts,
                       bool folds_norms) {
  const Index count = model.spec.readout.outputs;
  Directions outputs{count == model.spec.encoder.vocab ? inputs.ids : every_id(count)};
  const Numbers gain = folds_norms ? weight_values(model, "final_norm.gain") : Numbers();
  for (const Index id : outputs.ids) {
    Numbers row = readout_row(model, id);
    fold_norm(row, gain, model.spec.norm.kind);
    outputs.texts.push_back(texts.of_class(id).value_or(std::to_string(id)));
    std::ranges::copy(row, std::back_inserter(outputs.rows));
  }
  return outputs;
}

Tensor whole_matrix(const LowRank& circuit, DType dtype) {
  const Index width = circuit.width;
  const Tensor matrix(DType::f64, {width, width});
  kernels<double>().gemm({width,
                          width,
                          circuit.size,
                          {circuit.left.data(), 1, width},
                          {circuit.right.data(), width},
                          {matrix.values<double>().data(), width}});
  return matrix.converted(dtype);
}

void write_token_map(const LowRank& circuit, const Directions& from, const Directions& to,
                     const Value& head, const Value& model, RecordWriter& output) {
  if (std::ssize(to.rows) != std::ssize(to.ids) * circuit.width ||
      std::ssize(from.rows) != std::ssize(from.ids) * circuit.width)
    throw UsageError("the stream changes its width, so a head does not reach the tokens directly");
  const bool is_qk = head.get("quantity") == "qk";
  const std::string row_name = is_qk ? "query" : "row";
  const std::string column_name = is_qk ? "key" : "column";
  const Numbers map =
      row_products(row_products(from.rows, circuit.left, circuit.width),
                   row_products(to.rows, circuit.right, circuit.width), circuit.size);
  for (std::size_t i = 0; i < map.size(); ++i) {
    const std::size_t r = i / to.ids.size();
    const std::size_t c = i % to.ids.size();
    Value row = head;
    row.set(row_name, from.ids[r]).set(column_name, to.ids[c]);
    row.set(row_name + "_token", from.texts[r]).set(column_name + "_token", to.texts[c]);
    set_measurement(row, "value", map[i]);
    output.write_row(std::move(row.fill(model)));
  }
}

// For M = left' right: the factor that meets another head's, the Gram matrix of the other one, and
// the Frobenius norm of M.
struct Meeting {
  Meeting(HeadId head, const LowRank& m, bool meets_on_left)
      : id(head), size(m.size), width(m.width), inner(meets_on_left ? m.left : m.right) {
    const Numbers& outer = meets_on_left ? m.right : m.left;
    gram = row_products(outer, outer, width);
    norm = std::sqrt(std::max(0.0, sum_of_products(gram, row_products(inner, inner, width))));
  }

  HeadId id;
  Index size, width;
  Numbers inner, gram;
  double norm;
};

// |A B| / (|A| |B|). With P the product of the inner factors, |A B|^2 sums (G_a P) * (P G_b).
double composition_of(const Meeting& a, const Meeting& b) {
  if (a.norm == 0 || b.norm == 0) return 0;
  const Numbers p = row_products(a.inner, b.inner, a.width);
  Numbers left(p.size());
  kernels<double>().gemm(
      {a.size, b.size, a.size, {a.gram.data(), a.size}, {p.data(), b.size}, {left.data(), b.size}});
  const double squares = sum_of_products(left, row_products(p, b.gram, b.size));
  return std::sqrt(std::max(0.0, squares)) / (a.norm * b.norm);
}

}  // namespace

void CircuitOptions::declare(Options& options) {
  options.add("circuit", circuit, "each head's W_V W_O or W_Q W_K', as a tensor [width, width]");
  options.add("token", tokens, "instead, that circuit as rows between these tokens; or all")
      .shown_as("TEXT|ID");
  options.add("composition", composition,
              "how much each head writes into that input of each later one");
  options.add("fold-norms", folds_norms,
              "in those, the weights take on the norms' gains and centring");
}

void CircuitOptions::check() const {
  if (!tokens.empty() && !circuit) throw UsageError("--token needs --circuit");
  if (folds_norms && !circuit && !composition)
    throw UsageError("--fold-norms needs --circuit or --composition");
}

void write_circuits(const Model& model, const CircuitOptions& options, const HeadFilter& filter,
                    RecordWriter& output) {
  require_heads(model.spec, filter);
  const Network network(model.spec);
  const HeadCircuit kind = options.circuit.value();
  Directions from;
  Directions to;
  if (!options.tokens.empty()) {
    const TokenTexts texts(model);
    from = inputs_named(model, options.tokens, texts);
    to = kind == HeadCircuit::qk ? from : outputs_for(model, from, texts, options.folds_norms);
  }
  bool has_any = false;
  for (Index layer = 0; layer < std::ssize(model.spec.blocks); ++layer) {
    if (!filter.has_layer(layer)) continue;
    const auto circuits = head_circuits(model, network, layer, kind, options.folds_norms);
    for (Index head = 0; head < std::ssize(circuits); ++head) {
      if (!filter.has_head(head)) continue;
      has_any = true;
      Value fields = Value::object({{"kind", options.tokens.empty() ? "circuit" : "attention"},
                                    {"layer", layer},
                                    {"head", head},
                                    {"quantity", name_of(kind)}});
      if (!options.tokens.empty()) {
        write_token_map(circuits[head], from, to, fields, model.row_fields(), output);
        continue;
      }
      output.write({fields.fill(model.row_fields()),
                    {{name_of(kind), whole_matrix(circuits[head], dtype_of(model.precision))}}});
    }
  }
  if (!has_any) throw UsageError("no head of the model has a {} circuit", name_of(kind));
}

void write_composition(const Model& model, const CircuitOptions& options, const HeadFilter& filter,
                       RecordWriter& output, ThreadPool& pool) {
  require_heads(model.spec, filter);
  const Network network(model.spec);
  const Composition input = options.composition.value();
  std::vector<Meeting> earlier;
  bool has_any = false;
  const auto write_into = [&](const Meeting& later) {
    Numbers values(earlier.size());
    pool.run(std::ssize(earlier), [&](Index i, Index /*thread*/) {
      if (earlier[i].width == later.width) values[i] = composition_of(earlier[i], later);
    });
    for (std::size_t i = 0; i < earlier.size(); ++i) {
      if (earlier[i].width != later.width) continue;
      has_any = true;
      Value row = Value::object({{"kind", "attention"},
                                 {"layer", earlier[i].id.layer},
                                 {"head", earlier[i].id.head},
                                 {"quantity", name_of(input) + "_composition"},
                                 {"sender", earlier[i].id.text()},
                                 {"receiver", later.id.text()}});
      set_measurement(row, "value", values[i]);
      output.write_row(std::move(row.fill(model.row_fields())));
    }
  };
  double numbers = 0;
  for (Index layer = 0; layer < std::ssize(model.spec.blocks); ++layer) {
    const auto circuits_of = [&](HeadCircuit kind) {
      return head_circuits(model, network, layer, kind, options.folds_norms);
    };
    const auto reading = !filter.has_layer(layer)  ? std::vector<LowRank>()
                         : input == Composition::v ? circuits_of(HeadCircuit::ov)
                                                   : circuits_of(HeadCircuit::qk);
    for (Index head = 0; head < std::ssize(reading); ++head) {
      if (filter.has_head(head))
        write_into({{layer, head}, reading[head], input != Composition::k});
    }
    if (!filter.layers.empty() && layer == std::ranges::max(filter.layers)) break;
    const auto writing = circuits_of(HeadCircuit::ov);
    for (const LowRank& m : writing) numbers += static_cast<double>(m.size * (m.size + m.width));
    require_memory(sizeof(double) * numbers, "holding the heads' weights",
                   "name an earlier --layer");
    for (Index head = 0; head < std::ssize(writing); ++head)
      earlier.emplace_back(HeadId{layer, head}, writing[head], false);
  }
  if (!has_any) throw UsageError("composition needs heads in two layers");
}

}  // namespace iclab

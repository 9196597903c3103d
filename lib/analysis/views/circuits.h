#pragma once

#include "core/thread_pool.h"
#include "io/records/writer.h"
#include "model/host_weights.h"

// What heads compute, read off the weights alone.
namespace iclab {

// Which input of a later head an earlier one writes into.
enum class Composition { q, k, v };
inline Names names_of(Composition /*unused*/) { return {"q", "k", "v"}; }

struct CircuitOptions {
  void declare(Options& options);
  void check() const;

  std::optional<HeadCircuit> circuit;
  Names tokens;
  std::optional<Composition> composition;
  bool folds_norms = false;
};

// Of these layers and heads; where a list is empty, of all.
struct HeadFilter {
  bool has_layer(Index layer) const {
    return layers.empty() || std::ranges::count(layers, layer) > 0;
  }
  bool has_head(Index head) const { return heads.empty() || std::ranges::count(heads, head) > 0; }

  std::vector<Index> layers, heads;
};

void write_circuits(const Model& model, const CircuitOptions& options, const HeadFilter& filter,
                    RecordWriter& output);
// The filter chooses the later head.
void write_composition(const Model& model, const CircuitOptions& options, const HeadFilter& filter,
                       RecordWriter& output, ThreadPool& pool);

}  // namespace iclab

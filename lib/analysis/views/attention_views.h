#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "io/records/prompt_views.h"
#include "nn/mixers/mask.h"

// What attn-dump makes of one layer's attention.
namespace iclab {

// One prompt's scores or pattern in one layer.
struct AttentionMaps {
  const Prompt<double>& prompt;
  TokenLayout layout;
  Mask mask;
  const double* data;  // [heads, padded tokens, padded keys]
  const Shape& shape;  // of the captured tensor
  Index window = 0;

  Index heads() const { return shape[1]; }
  double at(Index head, Index query, Index key) const {
    return data[(head * shape[2] + query) * shape[3] + key];
  }
  // Calls visit(key) for the keys that this token sees.
  template <class Visit>
  void for_keys(Index query, const Visit& visit) const {
    key_range(mask, layout, query, window).for_keys(visit);
  }
};

class AttentionView {
 public:
  virtual ~AttentionView() = default;
  // What it keeps for each entry of a prompt's maps.
  virtual double bytes_per_entry() const { return 0; }
  virtual void add(const AttentionMaps& maps) = 0;
  // Hands over the fields of this head's rows, each starting with `quantity`. One at a time, since
  // a map's rows together take far more memory than the map.
  using Visit = std::function<void(const Value&)>;
  virtual void for_rows(Index head, const Visit& visit) const = 0;
};

// The mean over prompts of each entry that the mask leaves.
std::unique_ptr<AttentionView> make_mean_map(std::string quantity);

// Of the pattern with absolute values and rows that sum to 1: the mean of the diagonal, the mean
// below it and the largest column sum, each over its value under uniform attention with the same
// mask; and the mean entropy of a row.
std::unique_ptr<AttentionView> make_map_statistics();

// The share of a row's absolute values that is on the tokens after earlier copies of its own token,
// on the previous token, and on those copies. Only rows that have such tokens count.
std::unique_ptr<AttentionView> make_head_scores();

// exp of the entropy of the pattern's singular values, scaled to sum to 1.
std::unique_ptr<AttentionView> make_effective_rank();

// Which coordinates a head compares: the least-squares fit of its score between query t and example
// i as the sum over j of c_j x_tj x_ij.
std::unique_ptr<AttentionView> make_coordinate_fit();

}  // namespace iclab

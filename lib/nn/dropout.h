#pragma once

#include <algorithm>

#include "nn/scope.h"

namespace iclab {

// Dropout at one place of a network. It acts only in a pass with a random key, and each prompt
// draws from a stream of its own. One that is default-constructed is absent.
class Dropout {
 public:
  // Outside the blocks, the encoder is the first sublayer and the read-out the second.
  enum class Site { first_sublayer, second_sublayer, pattern };

  Dropout() = default;
  Dropout(const Scope& scope, Site site, double rate)
      : site_(static_cast<std::uint32_t>(3 * (scope.block + 1) + static_cast<Index>(site))),
        rate_(rate) {}

  bool acts_in(const Pass& pass) const { return rate_ > 0 && pass.random; }

  // x has only these rows of the pass, or all of them if that is empty.
  Var forward(Pass& pass, Var x, std::span<const Index> rows = {}) const {
    const auto place_of = [&](Index row) {
      return rows.empty() ? row : std::ranges::lower_bound(rows, row) - rows.begin();
    };
    return apply(pass, x, [&](Index prompt) {
      const PromptRows& p = pass.rows[prompt];
      const Index first = place_of(p.first);
      return RandomRows{first, place_of(p.first + p.count) - first, x->cols, {}};
    });
  }

  Var on_pattern(Pass& pass, Var pattern, std::span<const Segment> segments, Index heads) const {
    return apply(pass, pattern, [&](Index prompt) {
      const Segment& s = segments[prompt];
      return RandomRows{heads * s.first_query, heads * s.queries, s.keys, {}};
    });
  }

 private:
  template <class PartOf>
  Var apply(Pass& pass, Var x, const PartOf& part_of) const {
    if (!acts_in(pass)) return x;
    const auto parts = pass.tape.array<RandomRows>(std::ssize(pass.rows));
    for (Index i = 0; i < std::ssize(parts); ++i) {
      parts[i] = part_of(i);
      parts[i].stream = pass.random->streams(Purpose::dropout, i, site_);
    }
    return dropout(pass.tape, x, parts, rate_);
  }

  std::uint32_t site_ = 0;
  double rate_ = 0;
};

}  // namespace iclab

#pragma once

#include "nn/layers.h"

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

  template <class T>
  bool acts_in(const Pass<T>& pass) const {
    return rate_ > 0 && pass.random;
  }

  // x has the rows `wanted`, or all if that is empty.
  template <class T>
  Var<T> forward(Pass<T>& pass, Var<T> x, std::span<const Index> wanted = {}) const {
    const auto place_of = [&](Index row) {
      return wanted.empty() ? row : std::ranges::lower_bound(wanted, row) - wanted.begin();
    };
    return apply(pass, x, [&](Index prompt) {
      const Segment& s = pass.rows[prompt];
      const Index first = place_of(s.first_query);
      return DropoutPart{first, place_of(s.first_query + s.queries) - first, x->cols, {}};
    });
  }

  template <class T>
  Var<T> on_pattern(Pass<T>& pass, Var<T> pattern, const AttentionShape& shape) const {
    return apply(pass, pattern, [&](Index prompt) {
      const Segment& s = shape.prompts[prompt];
      return DropoutPart{shape.heads * s.first_query, shape.heads * s.queries, s.keys, {}};
    });
  }

 private:
  template <class T, class PartOf>
  Var<T> apply(Pass<T>& pass, Var<T> x, const PartOf& part_of) const {
    if (!acts_in(pass)) return x;
    const auto parts = pass.template array<DropoutPart>(std::ssize(pass.rows));
    for (Index i = 0; i < std::ssize(parts); ++i) {
      parts[i] = part_of(i);
      parts[i].stream = pass.random->streams(Purpose::dropout, i, site_);
    }
    return dropout<T>(pass.tape, x, parts, rate_);
  }

  std::uint32_t site_ = 0;
  double rate_ = 0;
};

}  // namespace iclab

#pragma once

#include <algorithm>

#include "nn/spec.h"

namespace iclab {

// Where the points of one prompt stand among its tokens.
//   interleaved  x1 y1 .. xn yn q1 q2 ..  every query has the position 2n
//   stacked      (x1; y1) .. (xn; yn) (q1; 0) ..
//   inputs       x1 .. xn q1 ..
//   tokens       [BOS] t1 t2 ..
class TokenLayout {
 public:
  template <class AnyPrompt>
  TokenLayout(const EncoderSpec& encoder, const AnyPrompt& prompt)
      : TokenLayout(encoder, prompt.length, prompt.examples) {}
  TokenLayout(const EncoderSpec& encoder, Index length, Index examples)
      : interleaved_(encoder.layout == Layout::interleaved),
        stacked_(encoder.layout == Layout::stacked),
        has_examples_(encoder.layout != Layout::tokens),
        lead_(encoder.bos ? 1 : 0),
        length_(length),
        examples_(examples) {}

  bool has_examples() const { return has_examples_; }
  Index tokens() const { return row_of(length_); }
  Index labelled_tokens() const { return interleaved_ ? 2 * examples_ : examples_; }
  // The token at which a point is predicted.
  Index row_of(Index point) const {
    return lead_ + point + (interleaved_ ? std::min(point, examples_) : 0);
  }
  Index position_of(Index row) const {
    return interleaved_ ? std::min(row, labelled_tokens()) : row;
  }
  // The token before this one, or -1. For every query that is the last example, so that no query
  // depends on another. Only the layouts `inputs` and `tokens` are plain sequences.
  Index previous(Index row) const {
    return (interleaved_ || stacked_ ? std::min(row, labelled_tokens()) : row) - 1;
  }
  // Whether each query is to be answered as if it were the only one.
  bool separates_queries() const { return interleaved_; }

 private:
  bool interleaved_;
  bool stacked_;
  bool has_examples_;
  Index lead_;
  Index length_;
  Index examples_;
};

}  // namespace iclab

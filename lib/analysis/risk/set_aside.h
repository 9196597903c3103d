#pragma once

#include <vector>

#include "io/records/prompts.h"

namespace iclab {

// Holds back the first prompts of a stream, of which a fifth (at most `most`) become tuning prompts
// that no method is scored on.
class SetAside {
 public:
  explicit SetAside(Index most) : most_(most) {}
  // False once enough are waiting.
  bool add(const Prompts& block);

  struct Parts {
    std::vector<Prompts> tuning, scored;
    Index tuning_count;
  };
  Parts divide();

 private:
  Index most_;
  Index count_ = 0;
  std::vector<Prompts> waiting_;
};

}  // namespace iclab

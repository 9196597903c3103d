#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "baselines/predictor.h"
#include "core/options.h"

namespace iclab {

// Predicts the next token from counts in the prompt so far. Like a model, it sees only `tokens`.
class TokenCounts : public Predictor {
 public:
  struct Entry {
    std::string_view name;
    std::string_view summary;
    bool counts_pairs;

    std::unique_ptr<TokenCounts> make() const {
      return std::make_unique<TokenCounts>(counts_pairs);
    }
  };
  static std::span<const Entry> table();

  explicit TokenCounts(bool counts_pairs) : counts_pairs_(counts_pairs) {}
  void declare(Options& options);
  // Returns the number of ids. Unless it was given, it is what these prompts declare or hold.
  Index settle_vocab(const Prompts& first);

  Predictions predict(const Prompts& block, Coverage coverage, ThreadPool& pool) override;
  Value settings_for(Index examples) const override;

 private:
  bool counts_pairs_;
  double pseudocount_ = 1;
  std::optional<Index> vocab_;
};

}  // namespace iclab

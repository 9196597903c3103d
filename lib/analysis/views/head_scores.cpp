#include <array>

#include "analysis/views/attention_views.h"
#include "core/warn_once.h"
#include "math/mean.h"

namespace iclab {
namespace {

// For each token, the earlier ones that are the same token, or the same input of a point.
std::vector<std::vector<Index>> earlier_copies(const AttentionMaps& maps) {
  const Prompt<double>& p = maps.prompt;
  const auto are_same = [&](Index s, Index t) {
    return p.tokens != nullptr
               ? p.tokens[s] == p.tokens[t]
               : std::equal(p.x + s * p.dim, p.x + (s + 1) * p.dim, p.x + t * p.dim);
  };
  std::vector<std::vector<Index>> copies(maps.layout.tokens());
  for (Index t = 0; t < p.length; ++t) {
    for (Index s = 0; s < t; ++s) {
      if (are_same(s, t)) copies[maps.layout.row_of(t)].push_back(maps.layout.row_of(s));
    }
  }
  return copies;
}

class HeadScores : public AttentionView {
 public:
  void add(const AttentionMaps& maps) override {
    means_.resize(maps.heads());
    const auto copies = earlier_copies(maps);
    const Index keys = key_count(maps.mask, maps.layout);
    for (Index head = 0; head < maps.heads(); ++head) {
      std::array<RunningMean, kNames.size()> over_queries;
      for (Index query = 1; query < maps.layout.tokens(); ++query) {
        double total = 0;
        maps.for_keys(query, [&](Index key) { total += std::abs(maps.at(head, query, key)); });
        const auto share = [&](std::span<const Index> tokens, Index offset) {
          double sum = 0;
          for (const Index token : tokens)
            sum += token + offset < keys ? std::abs(maps.at(head, query, token + offset)) : 0;
          return total == 0 ? 0 : sum / total;
        };
        if (const Index previous = maps.layout.previous(query); previous >= 0)
          over_queries[1].add(share({&previous, 1}, 0));
        if (copies[query].empty()) continue;
        over_queries[0].add(share(copies[query], 1));
        over_queries[2].add(share(copies[query], 0));
      }
      for (std::size_t i = 0; i < kNames.size(); ++i) {
        if (over_queries[i].count() > 0) means_[head][i].add(over_queries[i].mean());
      }
    }
  }

  void for_rows(Index head, const Visit& visit) const override {
    if (means_[head][0].count() == 0)
      warn_once(
          "in one task no prompt has a token or an input twice, so that task has no induction or "
          "duplicate score");
    for (std::size_t i = 0; i < kNames.size(); ++i) {
      const RunningMean& mean = means_[head][i];
      if (mean.count() == 0) continue;
      Value row = Value::object({{"quantity", kNames[i]}});
      mean.write_to(row);
      visit(row.set("prompts", mean.count()));
    }
  }

 private:
  static constexpr std::array kNames{"induction", "previous_token", "duplicate_token"};
  std::vector<std::array<RunningMean, kNames.size()>> means_;
};

}  // namespace

std::unique_ptr<AttentionView> make_head_scores() { return std::make_unique<HeadScores>(); }

}  // namespace iclab

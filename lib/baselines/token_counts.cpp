#include "baselines/token_counts.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/error.h"
#include "io/records/prompt_views.h"

namespace iclab {
namespace {

// Of the tokens and the scored targets.
Index largest_id(const PromptViews<double>& prompts) {
  double largest = 0;
  for (const Prompt<double>& p : prompts.all()) {
    for (Index t = 0; t < p.length; ++t)
      largest = std::max({largest, static_cast<double>(p.tokens[t]), p.y[t]});
  }
  if (largest >= kSize.high)
    throw UsageError("the id {} is over the limit of {}", largest, kSize.high - 1);
  return static_cast<Index>(largest);
}

}  // namespace

std::span<const TokenCounts::Entry> TokenCounts::table() {
  static constexpr auto kTable = std::to_array<Entry>({
      {"unigram", "on tokens: the next one, by how often each has occurred", false},
      {"bigram", "on tokens: the next one, by how often each has followed this one", true},
  });
  return kTable;
}

void TokenCounts::declare(Options& options) {
  options.add("pseudocount", pseudocount_, {1e-100, 1e100}, "added to every count");
  options.add("symbols", vocab_, kSize, "the number of ids; unset, that of the first prompts");
}

Index TokenCounts::settle_vocab(const Prompts& first) {
  if (vocab_) return *vocab_;
  Index size = largest_id(PromptViews<double>(first)) + 1;
  for (const char* name : {"vocab", "classes"}) {
    const Value& declared = first.record().fields.get(name);
    if (declared.is_number()) size = std::max(size, declared.as_integer());
  }
  if (static_cast<double>(size) > kSize.high)
    throw UsageError("{} ids are over the limit of {}", size, kSize.high);
  return vocab_.emplace(size);
}

Predictions TokenCounts::predict(const Prompts& block, Coverage /*coverage*/, ThreadPool& pool) {
  const Index vocab = settle_vocab(block);
  const PromptViews<double> prompts(block);
  if (const Index largest = largest_id(prompts); largest >= vocab) {
    throw UsageError(
        "{}: holds the id {}, but the baseline counts only 0..{}; give their number, as in "
        "bigram:symbols={}",
        block.record().origin, largest, vocab - 1, largest + 1);
  }
  Predictions predictions(block, Coverage::all, vocab, true);
  pool.run(prompts.size(), [&](Index i, Index /*thread*/) {
    const Prompt<double>& p = prompts[i];
    // The counts at a position are those at the last one with its context, and what followed that.
    std::vector<Index> last_with(counts_pairs_ ? vocab : 1, -1);
    if (!counts_pairs_) predictions.at(i, 0)[p.tokens[0]] = 1;
    for (Index t = 0; t < p.length; ++t) {
      const Index last = std::exchange(last_with[counts_pairs_ ? p.tokens[t] : 0], t);
      if (last < 0) continue;
      std::copy_n(predictions.at(i, last), vocab, predictions.at(i, t));
      predictions.at(i, t)[p.tokens[last + 1]] += 1;
    }
    for (double& count : std::span(predictions.at(i, 0), p.length * vocab))
      count = std::log(count + pseudocount_);
  });
  return predictions;
}

Value TokenCounts::settings_for(Index /*examples*/) const {
  return Value::object({{"pseudocount", pseudocount_}, {"symbols", vocab_.value_or(0)}});
}

}  // namespace iclab

#include "plot/report/outcome.h"

#include <fmt/format.h>

#include "core/text.h"

namespace iclab::plot {
namespace {

struct Badge {
  std::string_view words;
  std::string_view sign;
  std::string_view style;
};
// In the order of Outcome.
constexpr Badge kBadges[] = {{"violated", "✗", "violated"},
                             {"no", "✗", "plain"},
                             {"not seen at this size", "○", "untested"},
                             {"not seen in our setting", "○", "untested"},
                             {"not tested", "○", "untested"},
                             {"inconclusive", "?", "inconclusive"},
                             {"holds", "✓", "holds"},
                             {"yes", "✓", "plain"},
                             {"measured", "·", "plain"},
                             {"not run", "–", "plain"}};

template <class Meaning>
struct Word {
  std::string_view name;
  Meaning meaning;
};
constexpr Word<Outcome> kVerdictWords[] = {
    {"violated", Outcome::violated}, {"inconclusive", Outcome::inconclusive},
    {"holds", Outcome::holds},       {"measured", Outcome::measured},
    {"not run", Outcome::not_run},   {"not tested", Outcome::not_tested}};
constexpr Word<Author> kSourceWords[] = {{"published", Author::paper},
                                         {"review", Author::paper},
                                         {"recalled", Author::recalled},
                                         {"ours", Author::ours}};

}  // namespace

Author author_of(const Value& row) {
  return row.has("source") ? find_named(kSourceWords, "source", row.get("source").text()).meaning
                           : Author::paper;
}

Outcome outcome_of(const Value& row) {
  if (!row.has("verdict")) return Outcome::measured;
  const Outcome outcome = find_named(kVerdictWords, "verdict", row.get("verdict").text()).meaning;
  const Author author = author_of(row);
  if (outcome == Outcome::violated && author != Author::paper) return Outcome::no;
  if (outcome == Outcome::holds && author == Author::ours) return Outcome::yes;
  for (const Outcome miss : {Outcome::not_seen, Outcome::not_seen_here}) {
    if (outcome == Outcome::not_tested && row.get("reason") == words_of(miss)) return miss;
  }
  return outcome;
}

std::string_view words_of(Outcome outcome) { return kBadges[static_cast<int>(outcome)].words; }

std::string badge(Outcome outcome, const std::string& count) {
  const auto& [words, sign, style] = kBadges[static_cast<int>(outcome)];
  return fmt::format(R"(<span class="verdict {}">{} {}{}</span>)", style, sign, count, words);
}

}  // namespace iclab::plot

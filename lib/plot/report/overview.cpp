#include "plot/report/overview.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "plot/drawing/markup.h"

namespace iclab::plot {
namespace {

std::string link_to(const ListedClaim& claim) {
  return fmt::format(R"(<a href="#{}">{}</a>)", claim.anchor, claim.headline);
}

bool holds_mostly(const ListedClaim& claim) {
  return claim.outcome == Outcome::inconclusive && 2 * claim.holding >= claim.tests;
}

// The paper's claims with one of these outcomes.
Names links_with(std::span<const ListedClaim> claims, std::initializer_list<Outcome> outcomes,
                 bool mostly_holding = false) {
  Names links;
  for (const ListedClaim& claim : claims) {
    if (claim.author == Author::paper && holds_mostly(claim) == mostly_holding &&
        std::ranges::count(outcomes, claim.outcome) > 0)
      links.push_back("“" + link_to(claim) + "”");
  }
  return links;
}

// A line such as "We confirm 7, such as: “A.” “B.” “C.”"
std::string finding(std::string_view lead, Names links, std::size_t most) {
  if (links.empty()) return "";
  const std::size_t count = links.size();
  links.resize(std::min(count, most));
  return fmt::format("<li><b>{} {}</b>{}: {}</li>\n", lead, count, count > most ? ", such as" : "",
                     join(links, " "));
}

std::string tally(const ListedClaim& claim) {
  if (claim.holding == 0 || claim.holding == claim.tests) return "";
  return fmt::format("{} of {} tests hold", claim.holding, claim.tests);
}

}  // namespace

std::string paper_paragraph(const Value& paper, const std::string& size,
                            std::span<const ListedClaim> claims) {
  const auto field = [](const Value& value) {
    return value.is_null() ? "" : escaped(value.text()) + ' ';
  };
  const auto total = std::ranges::count(claims, Author::paper, &ListedClaim::author);
  std::string found = finding("We confirm", links_with(claims, {Outcome::holds}), 3);
  found += finding("We partly confirm", links_with(claims, {Outcome::inconclusive}, true), 2);
  const Names violated = links_with(claims, {Outcome::violated});
  found += finding("We differ on", violated, violated.size());
  found += finding("At our size or in our setting, we do not see",
                   links_with(claims, {Outcome::not_seen, Outcome::not_seen_here}), 2);
  std::string open = violated.empty() ? " We contradict none." : "";
  for (const Outcome rest : {Outcome::inconclusive, Outcome::not_tested, Outcome::not_run}) {
    if (const std::size_t count = links_with(claims, {rest}).size(); count > 0)
      open += fmt::format(" {} {} {}.", count, count == 1 ? "is" : "are", words_of(rest));
  }
  return fmt::format(
      "<section>\n<h3>{}</h3>\n<p>{}{}{}We list {} of its "
      "claims.{}</p>\n<ul>\n{}</ul>\n</section>\n",
      field(paper.get("title")), field(paper.get("summary")), field(paper.get("read")),
      field(paper.get("sizes").get(size)), total, open, found);
}

std::string claim_index(std::span<const ListedClaim> claims) {
  std::string html;
  for (const auto& [author, heading] :
       {std::pair{Author::paper, "The paper's claims"},
        {Author::recalled, "Recalled statements, which we could not check against the text"},
        {Author::ours, "Our own questions and controls"}}) {
    std::string items;
    for (const ListedClaim& claim : claims) {
      if (claim.author != author) continue;
      items += fmt::format("<li>{} <span>{} <small>{}</small></span></li>\n", badge(claim.outcome),
                           link_to(claim), tally(claim));
    }
    if (!items.empty()) html += fmt::format("<h4>{}</h4>\n<ul>\n{}</ul>\n", heading, items);
  }
  return html;
}

std::string outcome_counts(std::span<const ListedClaim> claims) {
  std::map<Outcome, int> counts{
      {Outcome::holds, 0}, {Outcome::violated, 0}, {Outcome::inconclusive, 0}};
  for (const ListedClaim& claim : claims) {
    if (claim.author == Author::paper) ++counts[claim.outcome];
  }
  std::string html = badge(Outcome::holds, fmt::format("{} ", counts[Outcome::holds]));
  for (const auto& [outcome, count] : counts) {
    if (outcome != Outcome::holds) html += ' ' + badge(outcome, fmt::format("{} ", count));
  }
  return html;
}

}  // namespace iclab::plot

#pragma once

#include <span>
#include <string>

#include "plot/report/outcome.h"

// The top of the report. All text here is HTML.
namespace iclab::plot {

struct ListedClaim {
  std::string headline;
  std::string anchor;
  Author author;
  Outcome outcome;
  int tests;    // its rows with a verdict
  int holding;  // those of them that hold
};

// From a `study` row: the paper, what it claims, and how its claims fare at the size that was run.
std::string paper_paragraph(const Value& paper, const std::string& size,
                            std::span<const ListedClaim> claims);
// The links to one study's claims: the paper's, then the recalled ones, then ours.
std::string claim_index(std::span<const ListedClaim> claims);
// How many of the papers' claims have each outcome.
std::string outcome_counts(std::span<const ListedClaim> claims);

}  // namespace iclab::plot

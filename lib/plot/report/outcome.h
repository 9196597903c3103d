#pragma once

#include <string>
#include <string_view>

#include "core/value.h"

// How the report names the verdict of a `check` row.
namespace iclab::plot {

// A claim has the first of these that any of its rows has.
enum class Outcome {
  violated,
  no,             // `violated`, of a statement that is not known to be the paper's
  not_seen,       // `not tested`: a miss at a smaller size
  not_seen_here,  // `not tested`: a miss in another setting
  not_tested,     // for any other reason
  inconclusive,
  holds,
  yes,
  measured,  // the row has no verdict
  not_run
};

// Whose statement a row tests. A row without a `source` is taken to be the paper's.
enum class Author { paper, recalled, ours };

Author author_of(const Value& row);
Outcome outcome_of(const Value& row);
std::string_view words_of(Outcome outcome);
// HTML. `count` goes before the words, as in "3 ".
std::string badge(Outcome outcome, const std::string& count = "");

}  // namespace iclab::plot

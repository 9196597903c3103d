#pragma once

#include "sweep/run.h"

// Make alone can expand a sweep's variables. These judge what it finds, and throw a UsageError that
// make shows as its own.
namespace iclab::sweep {

// What make knows of a sweep before it expands any run.
struct Declaration {
  std::string name;
  Names axes;
  Names unset;          // those of the axes and of RUN that have no variable, or for RUN no text
  Names expanded_once;  // those of RUN, NEEDS and SKIP that were set with :=
  std::string allow_failed;
};
void check_declaration(const Declaration& sweep);

// From make's walk over the grid, the folders of the runs that are not done. The walk has the lines
//   axis NAME VALUE..   each time that an axis's list is expanded
//   run LINE            for each run, and after it
//   more                for each further line of its command
Names plan_runs(const std::string& sweep, const Names& walk);

}  // namespace iclab::sweep

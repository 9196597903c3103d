#pragma once

#include "core/text.h"

namespace iclab {

// The labels of texts, as numbers.
struct TextLabels {
  // If the classes that a model has, `known`, include all of the `words`, they keep its numbers.
  // Otherwise whole numbers from 0 are classes, other numbers are values, and words are numbered in
  // sorted order. `places` are for messages.
  TextLabels(const Names& words, const Names& places, const std::string& column,
             const Names& known);

  std::vector<double> values;
  Index classes = 0;  // 0 for values
  Names names;        // of the classes, unless they are plain numbers
  std::string note;   // for a warning
};

}  // namespace iclab

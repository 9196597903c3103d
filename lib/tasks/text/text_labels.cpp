#include "tasks/text/text_labels.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "tasks/tables/column_choice.h"
#include "tasks/tables/name_index.h"

namespace iclab {

TextLabels::TextLabels(const Names& words, const Names& places, const std::string& column,
                       const Names& known) {
  Names distinct = words;
  std::ranges::sort(distinct);
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  const auto is_number = [](const std::string& word) { return parse_number(word).has_value(); };
  const auto word = std::ranges::find_if_not(words, is_number);
  if (NameIndex(known).lacks(distinct).empty()) {
    names = known;
  } else if (word != words.end() && std::ranges::any_of(distinct, is_number)) {
    throw UsageError("{}: {} is {}, but in other rows it is a number", places[word - words.begin()],
                     column, excerpt(*word));
  } else if (word != words.end()) {
    names = distinct;
    if (const std::string twins = note_on_twins(names); !twins.empty())
      note = fmt::format("the target {} has {} classes{}", excerpt(column), names.size(), twins);
  }

  const NameIndex index(names);
  bool are_classes = true;
  double largest = std::max(1.0, static_cast<double>(names.size()) - 1);
  for (const std::string& text : words) {
    const double label =
        values.emplace_back(names.empty() ? parse_number(text).value_or(0)
                                          : static_cast<double>(index.find(text).value_or(0)));
    are_classes = are_classes && label >= 0 && label < kSize.high && std::trunc(label) == label;
    largest = std::max(largest, label);
  }
  if (are_classes) classes = static_cast<Index>(largest) + 1;
}

}  // namespace iclab

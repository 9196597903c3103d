#pragma once

#include <string>
#include <vector>

namespace iclab::plot {

struct Tick {
  double value;
  std::string label;  // empty for a minor tick
};

// The range of one direction of a panel, and its ticks.
struct Axis {
  // 0 at `low` and 1 at `high`. What lies outside is put on the edge.
  double fraction(double value) const;
  // The same, but below 0 or above 1 for what lies outside.
  double reach(double value) const;
  double widest_label() const;

  double low = 0;
  double high = 1;
  bool is_log = false;
  std::vector<Tick> ticks{};
  bool leaves_out = false;  // unasked, it ends before some far points
};

// These cover [low, high], and `margin` times as much on either side, with at most `most` labels.
// Linear ticks are 1, 2 or 5 times a power of ten apart.
Axis linear_axis(double low, double high, int most, double margin, bool whole_numbers = false);
Axis log_axis(double low, double high, int most, double margin);
// Label i is at i, and every `stride`-th is shown.
Axis category_axis(const std::vector<std::string>& labels, std::size_t stride = 1);

// Whether positive measurements span so much that they need a log axis.
bool is_wide(std::vector<double> values);
// Whether positive settings grow by factors rather than by steps.
bool is_geometric(std::vector<double> values);

}  // namespace iclab::plot

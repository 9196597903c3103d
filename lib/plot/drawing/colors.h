#pragma once

#include <string>
#include <string_view>

namespace iclab::plot {

// Series differ in dashes and marker as well as in colour, so that they survive printing in grey.
struct SeriesStyle {
  std::string color;
  std::string_view dashes;
  std::string_view marker;  // a path, relative to the point
};
SeriesStyle series_style(std::size_t number);
// A plain line in viridis, from 0 to 1.
SeriesStyle shaded_style(double shade);

// Viridis from `low` to `high`, or blue through white to red if they have different signs.
class ColorScale {
 public:
  static constexpr int kLevels = 127;  // odd, so that zero has a level of its own

  ColorScale(double low, double high);
  // Ends exactly there, and so is blue and red only if zero is in the middle.
  static ColorScale between(double low, double high);
  double low() const { return low_; }
  double high() const { return high_; }

  int level(double value) const;
  std::string color(int level) const;
  bool is_dark(int level) const;

 private:
  ColorScale(double low, double high, bool diverges);

  bool diverges_;
  double low_;
  double high_;
};

}  // namespace iclab::plot

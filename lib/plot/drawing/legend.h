#pragma once

#include "plot/drawing/chart.h"

namespace iclab::plot {

// The key and the label of each series, in columns.
class Legend {
 public:
  static constexpr double kLineHeight = 17;

  // The first series with each label, in the order of the styles, and then the guides. `axes` are
  // those of the panels.
  Legend(const Figure& figure, std::vector<Axes> axes);

  bool empty() const { return entries_.empty(); }
  // As many columns as fit into that width, where labels may be shortened.
  void fit_width(double room);
  // As few columns as fit into that height.
  void fit_height(double room);
  double width() const;
  double height() const { return static_cast<double>(lines_) * kLineHeight; }

  void draw(Svg& svg, double left, double top) const;

 private:
  struct Entry {
    std::size_t panel;
    const Series* series;
  };
  double column_width() const { return kKeyWidth + widest_ + 20; }
  void use_columns(std::size_t most);

  const Figure& figure_;
  std::vector<Axes> axes_;
  std::vector<Entry> entries_;
  double widest_ = 0;  // of the labels
  std::size_t lines_ = 0;
};

}  // namespace iclab::plot

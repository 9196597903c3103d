#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "core/index.h"

namespace iclab::plot {

inline constexpr std::size_t kMaxPanels = 48;

struct Point {
  double x;  // for bars, the number of the category
  double y;
  double se = 0;
};

// How far a band or an error bar reaches from its point.
struct ErrorBar {
  double below = 0;
  double above = 0;
};

struct Series {
  ErrorBar error_bar(const Point& point) const {
    if (!is_share || point.y < 0 || point.y > 1) return {point.se, point.se};
    return {std::min(point.se, point.y), std::min(point.se, 1 - point.y)};
  }

  std::string label;
  std::vector<Point> points{};
  bool is_level = false;               // its one point has no x, and is drawn across the panel
  bool is_guide = false;               // what theory says: a thin dashed line
  std::string guided{};                // the series whose colour a guide takes; if none, it is grey
  std::optional<std::size_t> style{};  // its number, if not the label's place in the legend
  std::optional<double> shade{};  // its place, 0..1, among many series that one number tells apart
  bool is_share = false;          // as an accuracy is, so that its errors end at 0 and 1
};

// Whether an axis is logarithmic. `preferred` gives way to values that are not positive.
enum class Scale { automatic, linear, preferred_log, log };

// The ends of an axis, where they are not left to the data.
struct Limits {
  bool is_set() const { return low || high; }

  std::optional<double> low{};
  std::optional<double> high{};
};

struct Panel {
  enum class Kind { curves, bars, heat_map, scatter };

  Kind kind = Kind::curves;
  std::string title{};
  std::string x_label{};
  std::string y_label{};
  std::string color_label{};
  std::string family{};  // panels of one family share their axes or their colour scale
  Scale x_scale = Scale::automatic;
  Scale y_scale = Scale::automatic;
  Limits x_limits{};
  Limits y_limits{};
  Limits color_limits{};

  std::vector<Series> series{};
  std::vector<std::string> columns{};  // of a heat map, or the categories of bars
  std::vector<std::string> rows{};     // of a heat map, from the top
  std::vector<double> cells{};         // [rows, columns]; one that is not finite stays blank
  std::vector<bool> outlined{};        // likewise, or empty
};

// The parts of a network, and what flows between them.
struct EdgeGraph {
  struct Node {
    std::string label;
    Index level;
  };
  struct Edge {
    std::size_t from, to;
    std::string input;  // of a head: q, k or v
    double value;
  };

  std::string unit;
  std::vector<Node> nodes{};
  std::vector<Edge> edges{};
};

// What to draw, with no sizes or colours.
struct Figure {
  std::string title{};
  std::vector<Panel> panels{};
  std::optional<std::size_t> panels_across{};
  std::vector<std::string> legend{};  // the labels of the series, in the order of their styles
  std::optional<EdgeGraph> graph{};   // in place of panels
};

enum class LegendPlace { below, right, top_left, top_right, bottom_left, bottom_right, none };
std::vector<std::string> names_of(LegendPlace);

// Sizes are in pixels, and of the whole figure.
struct Layout {
  std::optional<double> width{};
  std::optional<double> height{};
  std::optional<double> font_size{};  // of the axes' labels
  std::optional<LegendPlace> legend_at{};
};

std::string to_svg(const Figure& figure, const Layout& layout = {});

}  // namespace iclab::plot

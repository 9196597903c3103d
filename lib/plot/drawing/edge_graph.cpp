#include "plot/drawing/edge_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "plot/drawing/markup.h"
#include "plot/drawing/svg.h"

namespace iclab::plot {
namespace {

constexpr double kNodeWidth = 76;
constexpr double kNodeHeight = 22;
constexpr double kWidestEdge = 7;
constexpr double kGraphTop = 52;
constexpr double kKeyRoom = 56;
constexpr std::string_view kRaises = "#b2182b";
constexpr std::string_view kLowers = "#2166ac";

struct NodePlace {
  double x = 0;
  double y = 0;
};

// Each level's nodes, from the lowest level.
std::vector<std::vector<std::size_t>> levels_of(const EdgeGraph& graph) {
  std::map<Index, std::vector<std::size_t>> by_level;
  for (std::size_t i = 0; i < graph.nodes.size(); ++i) by_level[graph.nodes[i].level].push_back(i);
  std::vector<std::vector<std::size_t>> levels;
  levels.reserve(by_level.size());
  for (const auto& entry : by_level) levels.push_back(entry.second);
  return levels;
}

// Heads enter at one of three places along the lower side, in the order q, k, v.
double entry_offset(const std::string& input) {
  return input == "q" ? -0.3 * kNodeWidth : input == "v" ? 0.3 * kNodeWidth : 0;
}

// Of the edges that pass the node's level, how near they come to a node at x, and how far its own
// edges would run sideways.
double crowding(const EdgeGraph& graph, const std::vector<NodePlace>& places, std::size_t node,
                double x) {
  double cost = 0;
  const auto at = [&](std::size_t i) { return i == node ? NodePlace{x, places[i].y} : places[i]; };
  for (const EdgeGraph::Edge& edge : graph.edges) {
    const NodePlace from = at(edge.from);
    const NodePlace to = at(edge.to);
    cost += std::abs(from.x - to.x) / (40 * kNodeWidth);
    for (std::size_t other = 0; other < places.size(); ++other) {
      const NodePlace p = at(other);
      if (p.y >= from.y || p.y <= to.y) continue;
      const double passing =
          std::lerp(from.x, to.x + entry_offset(edge.input), (from.y - p.y) / (from.y - to.y));
      cost += std::abs(passing - p.x) < 0.6 * kNodeWidth ? 1 : 0;
    }
  }
  for (std::size_t other = 0; other < places.size(); ++other) {
    if (other != node && places[other].y == places[node].y &&
        std::abs(places[other].x - x) < 1.1 * kNodeWidth)
      cost += 1000;
  }
  return cost;
}

// Nodes start evenly spread, and then each in turn moves to where it hides the fewest edges.
std::vector<NodePlace> placed(const EdgeGraph& graph,
                              const std::vector<std::vector<std::size_t>>& levels, double width,
                              double height) {
  std::vector<NodePlace> places(graph.nodes.size());
  const double pitch = (height - kGraphTop - kKeyRoom - kNodeHeight) /
                       std::max<double>(1, static_cast<double>(levels.size()) - 1);
  for (std::size_t level = 0; level < levels.size(); ++level) {
    for (std::size_t i = 0; i < levels[level].size(); ++i) {
      places[levels[level][i]] = {
          width * (static_cast<double>(i) + 0.5) / static_cast<double>(levels[level].size()),
          kGraphTop + pitch * static_cast<double>(levels.size() - 1 - level)};
    }
  }
  constexpr int kSweeps = 6;
  constexpr int kColumns = 24;
  for (std::size_t turn = 0; turn < kSweeps * places.size(); ++turn) {
    const std::size_t node = turn % places.size();
    double least = crowding(graph, places, node, places[node].x);
    for (int column = 0; column <= kColumns; ++column) {
      const double x =
          std::lerp(0.6 * kNodeWidth, width - 0.6 * kNodeWidth, column / double{kColumns});
      const double cost = crowding(graph, places, node, x);
      if (cost < least) places[node].x = x;
      least = std::min(least, cost);
    }
  }
  return places;
}

void draw_edge(Svg& svg, NodePlace from, NodePlace to, double share) {
  svg.element("path",
              fmt::format(R"(d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-width="{:.2f}" )"
                          R"(stroke-opacity="0.75" stroke-linecap="round")",
                          from.x, from.y, to.x, to.y, share > 0 ? kRaises : kLowers,
                          std::max(0.6, kWidestEdge * std::abs(share))));
}

}  // namespace

std::string graph_svg(const EdgeGraph& graph, const std::string& title, const Layout& layout) {
  const auto levels = levels_of(graph);
  const auto most =
      static_cast<double>(std::ranges::max(levels, {}, &std::vector<std::size_t>::size).size());
  const double scale = layout.font_size.value_or(kLabelSize) / kLabelSize;
  const double width = std::max(1.2 * kNodeWidth * most,
                                layout.width.value_or(scale * std::max(640.0, 130 * most)) / scale);
  const double rise = static_cast<double>(levels.size()) - 1;
  const double least_height = kGraphTop + kKeyRoom + kNodeHeight + 40 * rise;
  const double height =
      std::max(least_height, layout.height.value_or(scale * (least_height + 30 * rise)) / scale);
  const std::vector<NodePlace> places = placed(graph, levels, width, height);
  double largest = 0;
  for (const EdgeGraph::Edge& edge : graph.edges) largest = std::max(largest, std::abs(edge.value));

  Svg svg;
  svg.text(width / 2, 18, shortened(title, kTitleSize, width), {.size = kTitleSize});
  const auto end_of = [&](const EdgeGraph::Edge& edge) {
    return NodePlace{places[edge.to].x + entry_offset(edge.input),
                     places[edge.to].y + kNodeHeight / 2};
  };
  for (const EdgeGraph::Edge& edge : graph.edges)
    draw_edge(svg, {places[edge.from].x, places[edge.from].y - kNodeHeight / 2}, end_of(edge),
              edge.value / largest);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto [x, y] = places[i];
    svg.rectangle({x - kNodeWidth / 2, y - kNodeHeight / 2, kNodeWidth, kNodeHeight}, "#f4f4f4",
                  kInk);
    svg.text(x, y, shortened(graph.nodes[i].label, kLabelSize, kNodeWidth), {.size = kLabelSize});
  }
  for (const EdgeGraph::Edge& edge : graph.edges) {
    if (edge.input.empty()) continue;
    const auto [x, y] = end_of(edge);
    svg.rectangle({x - 6, y - 3, 12, 13}, "#fff", kInk);
    svg.text(x, y + 3, edge.input);
  }
  for (const double sign : {1.0, -1.0}) {
    const double y = height - (sign > 0 ? 36 : 16);
    draw_edge(svg, {20, y}, {56, y}, sign);
    svg.text(68, y,
             fmt::format("changes {} by {}{}", graph.unit, sign > 0 ? "+" : "",
                         number_text(sign * largest, 3)),
             {.size = kLabelSize - 1, .anchor = "start"});
  }
  return svg.document(scale * width, scale * height, scale);
}

}  // namespace iclab::plot

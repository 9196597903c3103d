#include "plot/edge_figure.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/text.h"
#include "plot/conditions.h"

namespace iclab::plot {
namespace {

constexpr std::size_t kMostEdges = 30;

// "9.9.q" is the input q of the node "9.9". A layer's MLP is one level above its heads.
std::pair<EdgeGraph::Node, std::string> node_named(const std::string& name) {
  if (name == "embedding" || name == "output")
    return {{name, name == "output" ? kMaxCount : -1}, ""};
  const Names parts = split(name, '.');
  if (parts.size() >= 2) {
    if (const auto layer = parse_integer(parts[0]))
      return {{parts[0] + "." + parts[1], 2 * *layer}, parts.size() > 2 ? parts[2] : ""};
    if (const auto layer = parse_integer(parts[1]))
      return {{parts[0] + " " + parts[1], 2 * *layer + (parts[0] == "mlp" ? 1 : 0)}, ""};
  }
  throw UsageError("{} is not a sender or receiver of attribute", excerpt(name));
}

}  // namespace

bool wants_edge_figure(const Table& table, const PlotOptions& options) {
  const Rows rows = table.all_rows();
  const auto is_edge = [&](Row row) {
    return table.at(row, "kind") == "effect" && table.code(row, "receiver") != 0 &&
           table.code(row, "component") == 0 && table.at(row, "value").is_number();
  };
  return options.x.empty() && options.y.empty() && options.color.empty() && !options.kind &&
         std::ranges::all_of(rows, is_edge);
}

Figure edge_figure(const Table& table, const PlotOptions& options) {
  Rows rows = table.all_rows();
  if (table.group(rows, {"sender", "receiver"}).size() < rows.size()) {
    const Columns others = missing_conditions(table, rows, {"sender", "receiver"}, {});
    throw UsageError(
        "a graph shows each edge once; choose with --where {}=VALUE, or draw curves with --x",
        others.empty() ? "seed" : others[0]);
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [&](Row row) { return std::abs(table.at(row, "value").as_number()); });
  const std::size_t all = rows.size();
  rows.resize(std::min(all, kMostEdges));
  EdgeGraph graph{.unit = table.at(rows[0], "metric").text()};
  const auto number_of = [&](const EdgeGraph::Node& node) {
    auto found = std::ranges::find(graph.nodes, node.label, &EdgeGraph::Node::label);
    if (found == graph.nodes.end()) found = graph.nodes.insert(found, node);
    return static_cast<std::size_t>(found - graph.nodes.begin());
  };
  for (const Row row : rows) {
    const double value = table.at(row, "value").as_number();
    if (value == 0) break;
    const auto [receiver, input] = node_named(table.at(row, "receiver").text());
    const std::size_t from = number_of(node_named(table.at(row, "sender").text()).first);
    graph.edges.push_back({from, number_of(receiver), input, value});
  }
  if (graph.edges.empty()) throw UsageError("every edge has the effect 0, so there is no graph");
  const std::string title = fmt::format("The strongest {} of {} edges", graph.edges.size(), all);
  return {.title = options.title.empty() ? title : options.title, .graph = std::move(graph)};
}

}  // namespace iclab::plot

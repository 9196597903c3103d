#pragma once

#include "analysis/attribute/options.h"
#include "model/selectors.h"

namespace iclab {

// An activation, or one head of it.
struct GraphNode {
  HookPoint point;
  std::optional<Index> head{};
  std::string name{};       // as a sender or a receiver: "9.6", "9.9.q", "mlp.3", "embedding"
  std::string component{};  // what it is, in a row
  std::optional<Index> layer{};

  Index width() const { return head ? point.width / point.heads : point.width; }
};

// A change to a sender's activation, as one receiver sees it, or else as all that follows does.
struct Link {
  Index sender;
  std::optional<Index> receiver{};
};

// Where an effect is measured.
struct EffectSite {
  Link link;
  TokenSelector tokens{};
};

// The parts of a network that the options ask about. Under --method direct, a last sender `bias`
// stands for all constants, and has no hook.
struct Graph {
  Graph(const Network& network, const AttributeOptions& options);
  // What says where a row's effect is.
  Value fields_of(const Link& link) const;

  Granularity by;
  std::vector<GraphNode> senders, receivers;
  std::vector<Link> links;
};

// The hooks of some nodes, each once, and for each node that was added the number of its hook.
struct NodePoints {
  void add(const std::vector<GraphNode>& nodes, Index node);
  Index of(Index node) const { return numbers.at(node); }

  std::vector<HookPoint> points;
  std::map<Index, Index> numbers;
};

}  // namespace iclab

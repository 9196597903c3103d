#include "analysis/attribute/graph.h"

#include "core/error.h"

namespace iclab {
namespace {

using GraphNodes = std::vector<GraphNode>;

// An edge is a term of a sum, which each receiver reads.
void require_additive_stream(const Spec& spec) {
  const auto only_adds = [](const ResidualSpec& residual) {
    return residual.wiring == Wiring::skip || residual.wiring == Wiring::pre_norm;
  };
  const bool adds = std::ranges::all_of(spec.blocks, [&](const BlockSpec& block) {
    return (!block.mixer || only_adds(block.mixer_residual)) &&
           (block.mlp.hidden == 0 || only_adds(block.mlp_residual));
  });
  if (adds && (!spec.loop_layers || *spec.loop_layers == std::ssize(spec.blocks))) return;
  throw UsageError(
      "edges and direct effects need a stream that layers only add to, but this model {}; patch "
      "and "
      "gradient work by head, layer or position",
      adds ? "norms it between loops" : "has a norm after a sum, or lacks a skip connection");
}

// One node for each head of the point, or one for all of it.
void add_heads(GraphNodes& nodes, const GraphNode& whole, std::string_view suffix = "") {
  if (whole.point.heads == 0) nodes.push_back(whole);
  for (Index head = 0; head < whole.point.heads; ++head) {
    GraphNode& node = nodes.emplace_back(whole);
    node.head = head;
    node.name = HeadId{whole.point.block, head}.text().append(suffix);
  }
}

GraphNode node_at(const HookPoint& point, std::string_view component) {
  return {
      point, {}, fmt::format("{}.{}", component, point.block), std::string(component), point.block};
}

// All that is written to the stream.
GraphNodes writers(const Network& network, bool by_head, bool with_others) {
  GraphNodes nodes;
  if (with_others)
    nodes.push_back({block_hook(network, 0, "hook_resid_pre"), {}, "embedding", "embedding"});
  for (Index layer = 0; layer < std::ssize(network.blocks()); ++layer) {
    const HookPoint* results = find_block_hook(network, layer, "attn.hook_result");
    if (by_head && results != nullptr) {
      add_heads(nodes, node_at(*results, "head"));
    } else if (const HookPoint* mixer = find_block_hook(network, layer, "hook_attn_out")) {
      nodes.push_back(node_at(*mixer, "mixer"));
    }
    const HookPoint* mlp = find_block_hook(network, layer, "hook_mlp_out");
    if (mlp != nullptr && with_others) nodes.push_back(node_at(*mlp, "mlp"));
  }
  return nodes;
}

// All that reads from the stream.
GraphNodes readers(const Network& network) {
  GraphNodes nodes;
  const Index depth = std::ssize(network.blocks());
  for (Index layer = 0; layer < depth; ++layer) {
    const std::size_t before = nodes.size();
    for (const std::string input : {"q", "k", "v", "gates"}) {
      if (const HookPoint* point = find_block_hook(network, layer, "attn.hook_" + input + "_input"))
        add_heads(nodes, node_at(*point, input), "." + input);
    }
    const HookPoint* mixer = find_block_hook(network, layer, "hook_attn_in");
    if (mixer != nullptr && nodes.size() == before) nodes.push_back(node_at(*mixer, "mixer"));
    if (const HookPoint* mlp = find_block_hook(network, layer, "hook_mlp_in"))
      nodes.push_back(node_at(*mlp, "mlp"));
  }
  nodes.push_back({block_hook(network, depth - 1, "hook_resid_post"), {}, "output", "output"});
  return nodes;
}

// "q" stands for "*hook_q".
std::vector<HookPoint> hooks_named(const Network& network, const Names& names) {
  Names globs;
  for (const std::string& name : names) {
    const bool is_short =
        name.find("hook_") == std::string::npos && name.find('*') == std::string::npos;
    globs.push_back(is_short ? "*hook_" + name : name.starts_with("blocks.") ? name : "*" + name);
  }
  return find_hooks(network, globs);
}

// A mixer without heads is one node.
std::vector<HookPoint> usual_hooks(const Network& network, Granularity by) {
  std::vector<HookPoint> points;
  for (Index layer = 0; layer < std::ssize(network.blocks()); ++layer) {
    const bool has_heads = network.spec().blocks[layer].head_count() > 0;
    const Names names = by == Granularity::position ? Names{"hook_resid_pre"}
                        : by == Granularity::layer  ? Names{"hook_attn_out", "hook_mlp_out"}
                        : has_heads                 ? Names{"attn.hook_z"}
                                                    : Names{"hook_attn_out"};
    for (const std::string& name : names) {
      if (const HookPoint* point = find_block_hook(network, layer, name)) points.push_back(*point);
    }
  }
  return points;
}

GraphNodes activations(const Network& network, const AttributeOptions& options) {
  GraphNodes nodes;
  for (const HookPoint& point : options.hooks.empty() ? usual_hooks(network, options.by)
                                                      : hooks_named(network, options.hooks)) {
    GraphNode node = node_at(point, short_name(point));
    if (point.block < 0) node.layer.reset();
    options.by == Granularity::head ? add_heads(nodes, node) : nodes.push_back(node);
  }
  return nodes;
}

void keep_named(GraphNodes& nodes, const Names& globs, std::string_view what) {
  for (const std::string& glob : globs) {
    if (std::ranges::none_of(nodes, [&](const GraphNode& n) { return matches_glob(glob, n.name); }))
      fail_unknown(what, glob, names_in(nodes));
  }
  std::erase_if(nodes, [&](const GraphNode& node) {
    return !globs.empty() && std::ranges::none_of(globs, [&](const auto& glob) {
      return matches_glob(glob, node.name);
    });
  });
}

// Side by side, an MLP does not read its own block's mixer.
bool feeds(const Spec& spec, const GraphNode& sender, const GraphNode& receiver) {
  return sender.point.number < receiver.point.number &&
         !(sender.layer && sender.layer == receiver.layer && spec.blocks[*sender.layer].parallel);
}

}  // namespace

Graph::Graph(const Network& network, const AttributeOptions& options) : by(options.by) {
  const Spec& spec = network.spec();
  if (spec.blocks.empty()) throw UsageError("the model has no layers");
  for (const Index layer : options.layers) require_layer(spec, layer);
  const bool is_direct = options.method == AttributionMethod::direct;
  if (is_direct || options.has_receivers()) {
    require_additive_stream(spec);
    senders = writers(network, by == Granularity::head || by == Granularity::edge,
                      is_direct || by != Granularity::head);
    keep_named(senders, options.senders, "sender");
  } else {
    senders = activations(network, options);
  }
  if (is_direct) {
    GraphNode& bias = senders.emplace_back();
    bias.name = bias.component = "bias";
  }
  std::erase_if(senders, [&](const GraphNode& node) {
    return !options.layers.empty() && std::ranges::count(options.layers, node.layer) == 0;
  });
  if (options.has_receivers()) {
    receivers = readers(network);
    const bool wants_output = options.receivers.empty() && by != Granularity::edge;
    keep_named(receivers, wants_output ? Names{"output"} : options.receivers, "receiver");
  }
  for (Index s = 0; s < std::ssize(senders); ++s) {
    if (receivers.empty()) links.push_back({s});
    for (Index r = 0; r < std::ssize(receivers); ++r) {
      if (feeds(spec, senders[s], receivers[r])) links.push_back({s, r});
    }
  }
  if (links.empty())
    throw UsageError("the model has no such part{}",
                     receivers.empty() ? "" : " before such a receiver");
}

Value Graph::fields_of(const Link& link) const {
  const GraphNode& sender = senders[link.sender];
  Value fields = Value::object();
  if (by != Granularity::edge) {
    fields.set("component", sender.component);
    if (sender.layer) fields.set("layer", *sender.layer);
    if (sender.head) fields.set("head", *sender.head);
  }
  if (link.receiver)
    fields.set("sender", sender.name).set("receiver", receivers[*link.receiver].name);
  return fields;
}

void NodePoints::add(const std::vector<GraphNode>& nodes, Index node) {
  if (numbers.contains(node)) return;
  auto found = std::ranges::find(points, nodes[node].point.number, &HookPoint::number);
  if (found == points.end()) found = points.insert(found, nodes[node].point);
  numbers[node] = found - points.begin();
}

}  // namespace iclab

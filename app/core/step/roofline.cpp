#include "app/core/step/roofline.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "app/core/step/origin.h"
#include "engine/graph/arithmetic.h"
#include "engine/graph/attention.h"
#include "engine/graph/convolution_node.h"
#include "engine/graph/partial_write.h"
#include "engine/lower/region.h"

namespace fusescope::step {
namespace {

double elements_of(const Graph& graph, NodeId node) {
  return static_cast<double>(element_count(graph[node].type));
}

class Traffic {
 public:
  Traffic(const Graph& graph, const std::vector<std::vector<NodeId>>& launches) : graph_(graph) {
    for (const std::optional<NodeId>& output : graph.outputs) {
      if (output) stored_.insert(base_of(graph, *output));
    }
    for (const NodeId id : graph.nodes.ids()) {
      if (graph[id].op == Op::Update) stored_.insert(base_of(graph, graph[id].inputs[0]));
    }
    for (const std::vector<NodeId>& nodes : launches) {
      for (const NodeId node : nodes) {
        for (const NodeId input : graph[node].inputs) {
          if (!contains(nodes, base_of(graph, input))) stored_.insert(base_of(graph, input));
        }
      }
    }
  }

  /// A node that an earlier launch stored is loaded, even if it is listed again. So call it in launch order.
  double bytes_of(const std::vector<NodeId>& nodes) {
    std::map<NodeId, double> asked;  // elements, as a slice or a gather needs only some
    std::set<NodeId> results;
    double bytes = 0;
    for (const NodeId node : nodes) {
      if (!stored_.contains(node) || !written_.insert(node).second) continue;
      results.insert(node);
      bytes += ask_for_result(node, asked) * size_of(graph_[node].type.dtype);
    }
    while (!asked.empty()) {
      const auto [id, wanted] = *asked.rbegin();
      asked.erase(id);
      const double needed = std::min(wanted, elements_of(graph_, id));
      const bool is_computed = contains(nodes, id) && (results.contains(id) || !written_.contains(id));
      if (is_computed || is_view(graph_[id].op)) {
        ask_inputs(id, needed, asked);
      } else if (graph_[id].op != Op::Full && graph_[id].op != Op::Iota) {
        bytes += needed * size_of(graph_[id].type.dtype);
      }
    }
    return bytes;
  }

 private:
  // Returns how many elements are written. A partial write touches only the new ones.
  double ask_for_result(NodeId result, std::map<NodeId, double>& asked) const {
    if (graph_[result].write_steps == 0) return asked[result] = elements_of(graph_, result);
    const std::vector<NodeId>& operands = graph_[partial_write(graph_, result).scatter].inputs;
    for (const NodeId operand : operands | std::views::drop(1))
      asked[operand] += elements_of(graph_, operand);
    return std::min(elements_of(graph_, operands.back()), elements_of(graph_, result));
  }

  void ask_inputs(NodeId id, double needed, std::map<NodeId, double>& asked) const {
    const Node& node = graph_[id];
    const bool takes_all = node.op == Op::Reduce || node.op == Op::Scatter || is_barrier(node.op);
    for (const NodeId input : node.inputs) asked[input] += takes_all ? elements_of(graph_, input) : needed;
  }

  const Graph& graph_;
  std::set<NodeId> stored_;
  std::set<NodeId> written_;
};

// An unfolded convolution's weight is padded with zeros, which PyTorch does not multiply.
double products_as_written(const Graph& graph, const Node& node) {
  const double products = products_in(graph, node);
  if (products == 0 || node.op != Op::Convolution) return products;
  const std::optional<ConvolutionArguments>& written = graph.calls[node.call.value()].convolution;
  if (!written) return products;
  return products * static_cast<double>(element_count(written->weight)) /
         static_cast<double>(element_count(convolution_types(graph, node).w));
}

Demand attention_demand(const Graph& graph, const Composite& attention) {
  Demand demand{.flops = attention_flops(graph, attention.arguments),
                .dtype = graph[attention.arguments.query].type.dtype};
  const auto add = [&](NodeId node) {
    demand.bytes += std::min(elements_of(graph, node), elements_of(graph, base_of(graph, node))) *
                    size_of(graph[node].type.dtype);
  };
  std::ranges::for_each(operands_of(attention.arguments), add);
  for (const std::optional<NodeId>& result : attention.results) {
    if (result) add(*result);
  }
  return demand;
}

}  // namespace

std::vector<Demand> demands_of(const Graph& graph, const std::vector<std::vector<NodeId>>& launches) {
  Traffic traffic(graph, launches);
  std::vector<Demand> demands;
  for (const std::vector<NodeId>& nodes : launches) {
    Demand& demand = demands.emplace_back(Demand{.bytes = traffic.bytes_of(nodes)});
    for (const NodeId node : nodes) {
      const double products = products_as_written(graph, graph[node]);
      demand.flops += 2 * products;
      if (products > 0) demand.dtype = graph[graph[node].inputs[0]].type.dtype;
    }
    if (const Composite* attention = attention_in(graph, nodes)) demand = attention_demand(graph, *attention);
  }
  return demands;
}

// The forward has two products, and the backward five.
double attention_flops(const Graph& graph, const AttentionArguments& call) {
  const Shape& keys = graph[call.key].type.shape;
  const double scores_times_width =
      elements_of(graph, call.query) * static_cast<double>(keys[keys.size() - 2]);
  return (call.backward ? 10 : 4) * scores_times_width * (call.causal == Causal::No ? 1 : 0.5);
}

double peak_rate(const Roofs& roofs, DType dtype, bool tf32) {
  if (is_narrow_float(dtype)) return is_fp8(dtype) ? roofs.fp8 : roofs.tensor;
  return tf32 ? roofs.tensor / 2 : roofs.fp32;
}

double least_us(const Roofs& roofs, const Demand& demand, bool tf32) {
  const double rate = peak_rate(roofs, demand.dtype, tf32);
  return 1e6 * std::max(demand.bytes / roofs.bytes, rate > 0 ? demand.flops / rate : 0);
}

}  // namespace fusescope::step

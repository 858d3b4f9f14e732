#include "app/core/findings/mask_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "engine/graph/constant_cone.h"
#include "engine/lower/region.h"
#include "engine/reference/interpreter.h"
#include "engine/reference/operations.h"

namespace fusescope::step {
namespace {

constexpr double kPieceElements = 1 << 16;
constexpr std::size_t kMostPieces = 64;
constexpr std::int64_t kLargestMask = 1L << 36;
// Models mask with -inf, with their type's least value, or with about this.
constexpr float kMasked = -9000;

Region cone_of(const Graph& graph, NodeId node) {
  const auto is_source = [&](NodeId each) {
    return graph[each].op == Op::Input || (is_barrier(graph[each].op) && graph[each].op != Op::Scan);
  };
  return is_source(node) ? Region{.leaves = {node}} : region_of(graph, {node}, is_source);
}

bool orders_positions(const Graph& graph, NodeId id) {
  const Node& node = graph[id];
  if (node.op != Op::Pointwise || node.pointwise < Pointwise::Lt || node.pointwise > Pointwise::Ge)
    return false;
  const Shape& shape = node.type.shape;
  return shape.size() >= 2 && shape.back() > 1 && shape[shape.size() - 2] > 1 &&
         !is_float(node.operand_type) && std::ranges::any_of(cone_of(graph, id).nodes, [&](NodeId each) {
           return graph[each].op == Op::Iota;
         });
}

std::vector<float> floats_of(reference::Interpreter& interpreter, const reference::Part& part) {
  ReferenceMachine& machine = interpreter.machine();
  const reference::Value value = interpreter.compute({part})[0];
  const reference::Value cast =
      reference::pointwise(machine, Pointwise::Cast, value.type.dtype, {value}, DType::F32, value.type.shape);
  const std::string bytes = reference::download(machine, reference::packed(machine, cast, false));
  std::vector<float> floats(bytes.size() / sizeof(float));
  std::memcpy(floats.data(), bytes.data(), bytes.size());
  return floats;
}

struct Tally {
  double elements = 0;
  double masked = 0;
  bool is_causal = true;
  bool is_bias = false;

  void add(const reference::Box& box, const std::vector<float>& values, std::optional<bool> masking_bool) {
    const std::size_t rows = box.size.size() - 2;
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const std::int64_t key = box.start.back() + i % box.size.back();
      const std::int64_t query = box.start[rows] + i / box.size.back() % box.size[rows];
      const bool is_masked = masking_bool ? (values[i] != 0) == *masking_bool : values[i] <= kMasked;
      is_bias = is_bias || (!masking_bool && !is_masked && values[i] != 0);
      is_causal = is_causal && is_masked == (key > query);
      masked += is_masked ? 1 : 0;
      ++elements;
    }
  }
};

Tally evaluate(const Graph& graph, NodeId mask, bool true_is_masked) {
  const std::unique_ptr<ReferenceMachine> machine = make_host_machine();
  reference::Interpreter interpreter(
      *machine, graph, {mask}, [](NodeId) { return std::nullopt; }, std::nullopt);
  const std::vector<reference::Box> pieces =
      reference::pieces_of(reference::whole_box(graph[mask].type.shape), kPieceElements);
  const std::size_t count = std::min(pieces.size(), kMostPieces);
  Tally tally;
  for (std::size_t i = 0; i < count; ++i) {
    const reference::Box& box = pieces[count == 1 ? 0 : i * (pieces.size() - 1) / (count - 1)];
    tally.add(box, floats_of(interpreter, {mask, box}),
              graph[mask].type.dtype == DType::Bool ? std::optional(true_is_masked) : std::nullopt);
  }
  return tally;
}

// Evaluating a part must not need much more than that part.
bool is_cheap(const Graph& graph, const Region& cone) {
  return std::ranges::all_of(cone.nodes, [&](NodeId id) {
    const Node& node = graph[id];
    const bool is_local = node.op == Op::Pointwise || node.op == Op::Full || is_view(node.op);
    const std::int64_t most = is_local ? kLargestMask : 1 << 24;
    return element_count(node.type) <= most &&
           (node.op != Op::Reduce || element_count(graph[node.inputs[0]].type) <= most);
  });
}

MaskPattern evaluated_pattern(const Graph& graph, NodeId mask, bool true_is_masked, bool compares_positions) {
  using Kind = MaskPattern::Kind;
  try {
    const Tally tally = evaluate(graph, mask, true_is_masked);
    if (tally.is_bias || tally.elements == 0) return {};
    return {.kind = tally.masked == 0 ? Kind::Open
                    : tally.is_causal ? Kind::Causal
                                      : Kind::Other,
            .masked_share = tally.masked / tally.elements,
            .compares_positions = compares_positions,
            .evaluated_share = tally.elements / static_cast<double>(element_count(graph[mask].type))};
  } catch (const reference::IndexError&) {
    return {};
  }
}

}  // namespace

MaskPattern MaskPatterns::of(const Graph& graph, NodeId mask, bool true_is_masked) {
  const Region cone = cone_of(graph, mask);
  MaskPattern pattern{.compares_positions = std::ranges::any_of(
                          cone.nodes, [&](NodeId node) { return orders_positions(graph, node); })};
  if (cone.leaves.empty() && !cone.nodes.empty() && graph[mask].type.shape.size() >= 2 &&
      is_cheap(graph, cone)) {
    const auto [known, is_new] =
        evaluated_.try_emplace(fmt::format("{}{}", true_is_masked, structure_of(graph, cone.nodes)));
    if (is_new) known->second = evaluated_pattern(graph, mask, true_is_masked, pattern.compares_positions);
    pattern = known->second;
  }
  pattern.nodes = cone.nodes;
  return pattern;
}

}  // namespace fusescope::step

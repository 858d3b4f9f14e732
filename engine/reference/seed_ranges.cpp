#include "engine/reference/seed_ranges.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "engine/graph/convolution_node.h"
#include "engine/reference/numbers.h"
#include "engine/reference/operations.h"
#include "engine/reference/terms.h"

namespace fusescope {
namespace {

/// What a node's readers ask of its elements.
struct Need {
  std::optional<SeedRange> index;
  bool positive = false;
  double scale = 1;
  bool are_group_ends = false;
};

/// Passes needs from the graph's last node back to its first.
class Needs {
 public:
  explicit Needs(const Graph& graph) : graph_(graph), needs_(graph.nodes.size()) {
    const std::vector<NodeId> ids = graph.nodes.ids();
    for (const NodeId id : std::views::reverse(ids)) pass_back(graph[id], needs_[id]);
  }

  const Need& operator[](NodeId id) const { return needs_[id]; }

 private:
  /// A range that contradicts an earlier one is dropped, as is the `i + size` of `where(i < 0, i + size, i)`.
  void ask(std::optional<NodeId> id, const Need& asked) {
    if (!id) return;
    Need& need = needs_[*id];
    need.positive = need.positive || asked.positive;
    need.are_group_ends = need.are_group_ends || asked.are_group_ends;
    need.scale = std::min(need.scale, asked.scale);
    if (!asked.index) return;
    const SeedRange before = need.index.value_or(*asked.index);
    const SeedRange both{std::max(before.low, asked.index->low), std::min(before.high, asked.index->high)};
    if (both.low <= both.high) need.index = both;
  }

  void pass_back(const Node& node, const Need& need) {
    const Need same_values{need.index, need.positive};
    if (reference::passes_values_on(node)) return ask(node.inputs[0], need);
    switch (node.op) {
      case Op::Pointwise:
        pass_sign(node.pointwise, reference::terms_of(node), need.positive);
        pass_mask(node.pointwise, reference::terms_of(node));
        pass_to_offsets(node);
        if (need.index) pass_index(node.pointwise, reference::terms_of(node), *need.index);
        return;
      case Op::Gather:
        ask(node.inputs[0], same_values);
        return ask(node.inputs[1], {SeedRange{0, size_along(node.inputs[0], node.axes[0]) - 1}});
      case Op::Scatter: {
        const double size = static_cast<double>(node.type.shape[node.axes[0]]);
        const Need of_values = node.replaces ? same_values : Need{.positive = need.positive};
        ask(node.inputs[0], of_values);
        ask(node.inputs[2], of_values);
        return ask(node.inputs[1], {SeedRange{0, size - 1}});
      }
      case Op::GroupedMatmul: return pass_to_groups(node);
      case Op::Matmul:
        if (node.inputs.size() > 2) return pass_to_scales(node);
        return scale_operand(node.inputs[1], node.inputs[0], graph_[node.inputs[0]].type.shape.back());
      case Op::Convolution: {
        const bool weights_lead = node.convolution.value().result == ConvolutionResult::InputGradient;
        return scale_operand(node.inputs[weights_lead ? 0 : 1], node.inputs[weights_lead ? 1 : 0],
                             convolution_depth(graph_, node));
      }
      case Op::Reduce:
      case Op::Scan:
      case Op::AllReduce:
      case Op::ReduceScatter: {
        const bool picks = node.reduction == Reduction::Max || node.reduction == Reduction::Min;
        return ask(node.inputs[0], picks ? same_values : Need{.positive = need.positive});
      }
      case Op::Update:
      case Op::Cat:
      case Op::SliceScatter:
      case Op::AllGather:
      case Op::AllToAll:
        for (const NodeId input : node.inputs) ask(input, same_values);
        return;
      default: return;
    }
  }

  void pass_sign(Pointwise op, const std::vector<reference::Term>& x, bool positive) {
    const auto make_positive = [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) ask(x[i].node, {.positive = true});
    };
    switch (op) {
      case Pointwise::Sqrt:
      case Pointwise::Rsqrt:
      case Pointwise::Reciprocal:
      case Pointwise::Log:
      case Pointwise::Log2:
      case Pointwise::Log10:
      case Pointwise::Log1p:
      case Pointwise::Lgamma:
      case Pointwise::Asin:
      case Pointwise::Atanh:
      case Pointwise::Acos: return make_positive(0, 1);
      case Pointwise::Div:
      case Pointwise::FloorDiv:
      case Pointwise::TruncDiv: return make_positive(positive ? 0 : 1, 2);
      case Pointwise::Remainder:
      case Pointwise::Fmod: return make_positive(1, 2);
      case Pointwise::Pow:
        if (positive || x[1].node || x[1].literal < 0 || x[1].literal != std::floor(x[1].literal))
          make_positive(0, 2);
        return;
      default: break;
    }
    if (!positive) return;
    switch (op) {
      case Pointwise::Mul: return make_positive(0, x[0].node == x[1].node ? 0 : 2);
      case Pointwise::Sub: return make_positive(0, x[0].node ? 1 : 2);  // positive seeds are also below 1
      case Pointwise::Where: return make_positive(1, 3);
      case Pointwise::Add:
      case Pointwise::Fma:
      case Pointwise::Cube:
      case Pointwise::Maximum:
      case Pointwise::Minimum:
      case Pointwise::Relu:
      case Pointwise::Tanh: return make_positive(0, x.size());
      default: return;
    }
  }

  /// A mask that hides scores would overflow for other values than 0 to 1.
  void pass_mask(Pointwise op, std::vector<reference::Term> x) {
    if (op != Pointwise::Mul) return;
    if (!x[0].node) std::swap(x[0], x[1]);
    if (!x[1].node && x[1].literal <= reference::kHidesAScore) ask(x[0].node, {SeedRange{0, 1}});
  }

  /// A table in which positions are searched has the ends of runs of them, as an embedding bag's offsets do.
  /// Out of order, they would put nearly everything in one run.
  void pass_to_offsets(const Node& node) {
    if (node.pointwise != Pointwise::Gt || node.inputs.size() != 2) return;
    const Node& probe = graph_[node.inputs[0]];
    const Node& sought = graph_[node.inputs[1]];
    if (probe.op != Op::Gather || sought.op != Op::Iota || sought.start != 0 || sought.step != 1) return;
    ask(probe.inputs[0], {.index = SeedRange{0, size_along(node.inputs[1], 0)}, .are_group_ends = true});
  }

  void pass_index(Pointwise op, std::vector<reference::Term> x, SeedRange range) {
    const auto keep_in = [&](const reference::Term& operand, double low, double high) {
      ask(operand.node, {SeedRange{std::ceil(low), std::floor(high)}});
    };
    if ((op == Pointwise::Add || op == Pointwise::Mul) && !x[0].node) std::swap(x[0], x[1]);
    const bool by_literal = x.size() == 2 && !x[1].node;
    const double literal = by_literal ? x[1].literal : 0;
    if (op == Pointwise::Where) {
      keep_in(x[1], range.low, range.high);
      keep_in(x[2], range.low, range.high);
    } else if (op == Pointwise::Add && by_literal) {
      keep_in(x[0], range.low - literal, range.high - literal);
    } else if (op == Pointwise::Sub && by_literal) {
      keep_in(x[0], range.low + literal, range.high + literal);
    } else if (op == Pointwise::Sub && !x[0].node) {
      keep_in(x[1], x[0].literal - range.high, x[0].literal - range.low);
    } else if (op == Pointwise::Mul && literal > 0) {
      keep_in(x[0], range.low / literal, range.high / literal);
    } else if (op == Pointwise::Add) {
      pass_index_of_sum(*x[0].node, *x[1].node, range);
    } else if (op == Pointwise::Abs || op == Pointwise::Floor || op == Pointwise::Trunc ||
               op == Pointwise::Round || op == Pointwise::Ceil || op == Pointwise::Relu ||
               op == Pointwise::Maximum || op == Pointwise::Minimum || op == Pointwise::FloorDiv ||
               op == Pointwise::TruncDiv || op == Pointwise::Fmod) {
      keep_in(x[0], range.low, range.high);
      if (op == Pointwise::Maximum || op == Pointwise::Minimum) keep_in(x[1], range.low, range.high);
    }
  }

  /// Positions plus an offset leave the offset what the positions do not take. Other terms take half each.
  void pass_index_of_sum(NodeId a, NodeId b, SeedRange range) {
    if (origin(a).op == Op::Iota) std::swap(a, b);
    if (const Node& iota = origin(b); iota.op == Op::Iota) {
      const auto first = static_cast<double>(iota.start);
      const double last =
          first + static_cast<double>(iota.step) * static_cast<double>(iota.type.shape[0] - 1);
      return ask(a, {SeedRange{range.low - std::min(first, last), range.high - std::max(first, last)}});
    }
    for (const NodeId term : {a, b})
      ask(term, {SeedRange{std::ceil(range.low / 2), std::floor(range.high / 2)}});
  }

  void pass_to_groups(const Node& product) {
    const Shape& a = graph_[product.inputs[0]].type.shape;
    const Shape& b = graph_[product.inputs[1]].type.shape;
    const std::int64_t length = b.size() == 3 ? a[0] : b[a.size() == 3 ? 1 : 0];
    ask(product.inputs[2], {.index = SeedRange{0, static_cast<double>(length)}, .are_group_ends = true});
    scale_operand(product.inputs[a.size() == 3 ? 0 : 1], product.inputs[a.size() == 3 ? 1 : 0], a.back());
  }

  /// FP8 has too few small values for its matrices to be scaled.
  void pass_to_scales(const Node& product) {
    const double depth = size_along(product.inputs[0], 1);
    ask(product.inputs[2], {.positive = true});
    ask(product.inputs[3], {.positive = true, .scale = 1 / std::sqrt(depth)});
  }

  /// Scales what are usually the weights of a product with `depth` terms, unless they are computed.
  void scale_operand(NodeId weights, NodeId other, std::int64_t depth) {
    const Op op = origin(weights).op;
    const bool seeded = op == Op::Input || op == Op::Opaque || op == Op::OpaqueItem;
    ask(seeded ? weights : other, {.scale = 1 / std::sqrt(std::max(static_cast<double>(depth), 1.0))});
  }

  /// The node under any views and conversions.
  const Node& origin(NodeId id) const {
    while (reference::passes_values_on(graph_[id])) id = graph_[id].inputs[0];
    return graph_[id];
  }

  double size_along(NodeId id, std::size_t axis) const {
    return static_cast<double>(graph_[id].type.shape[axis]);
  }

  const Graph& graph_;
  IdVector<NodeId, Need> needs_;
};

SeedRange float_range(const Need& need, DType dtype) {
  constexpr double kUnitVariance = 1.732;
  if (need.index) {  // rounding to the type must not pass the end
    const reference::FloatFormat format = reference::format_of(dtype);
    return {need.index->low,
            std::max(need.index->low, std::min(need.index->high * (1 - format.ulp), format.most))};
  }
  if (need.positive) return {0.25 * need.scale, 0.95 * need.scale};
  return {-kUnitVariance * need.scale, kUnitVariance * need.scale};
}

SeedRange integer_range(const Need& need, DType dtype) {
  const reference::IntegerRange fits = reference::range_of(dtype);
  SeedRange range = need.index.value_or(need.positive ? SeedRange{1, 9} : SeedRange{-100, 100});
  if (need.positive && range.high >= 1) range.low = std::max(range.low, 1.0);
  return {std::clamp(range.low, fits.least, fits.beyond - 1),
          std::clamp(range.high, fits.least, fits.beyond - 1), need.are_group_ends};
}

/// As much of it as the type holds.
SeedRange given_range(const InputRange& given, DType dtype) {
  if (!is_float(dtype))
    return integer_range(
        {SeedRange{std::ceil(given.low), std::max(std::ceil(given.low), std::floor(given.high))}}, dtype);
  const double most = reference::format_of(dtype).most;
  return {std::clamp(given.low, -most, most), std::clamp(given.high, -most, most)};
}

}  // namespace

IdVector<NodeId, SeedRange> seed_ranges(const Graph& graph) {
  const Needs needs(graph);
  IdVector<NodeId, SeedRange> ranges;
  for (const NodeId id : graph.nodes.ids()) {
    const DType dtype = graph[id].type.dtype;
    if (dtype == DType::Bool) {
      ranges.add({0, 1});
    } else {
      ranges.add(is_float(dtype) ? float_range(needs[id], dtype) : integer_range(needs[id], dtype));
    }
  }
  for (const InputRange& given : graph.ranges)
    ranges[given.input] = given_range(given, graph[given.input].type.dtype);
  return ranges;
}

void fill_from_range(ReferenceMachine& machine, std::byte* first, DType dtype, std::int64_t count,
                     std::uint64_t key, const SeedRange& range) {
  if (!range.are_group_ends || count == 0)
    return reference::fill_uniform(machine, first, dtype, count, key, range.low, range.high);
  const auto last = static_cast<std::int64_t>(range.high);
  reference::assign(machine, reference::borrowed(first, contiguous(dtype, {count})), Pointwise::TruncDiv,
                    DType::I64, {reference::iota(machine, DType::I64, count, last, last), Scalar{count}});
}

}  // namespace fusescope

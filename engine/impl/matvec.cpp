#include "engine/impl/matvec.h"

#include <bit>

#include "engine/codegen/matvec.h"
#include "engine/graph/matvec.h"
#include "engine/graph/sibling_matmuls.h"
#include "engine/impl/cost.h"
#include "engine/impl/epilogue_body.h"

namespace fusescope {
namespace {

/// Splits a region into its matmuls, the prologue before them and the epilogues after.
class MatvecShaper {
 public:
  MatvecShaper(const Graph& graph, const Region& region, const Target& target, ValueChoices choices = {})
      : graph_(graph), region_(region), target_(target), choices_(std::move(choices)) {}

  std::optional<MatvecKernel> shape() && {
    const std::vector<NodeId> products = barriers_in(graph_, region_);
    const auto is_sibling = [&](NodeId node) {
      return can_be_matvec(graph_, node) && share_rows(graph_, products[0], node) &&
             !contains(region_.nodes, base_of(graph_, graph_[node].inputs[1]));
    };
    if (products.empty() || !std::ranges::all_of(products, is_sibling)) return std::nullopt;
    std::vector<NodeId> before;  // what is stored, and depends on no product
    for (const NodeId product : products) stored_by_part_[{product}];
    for (const NodeId result : region_.stored) {
      if (contains(products, result)) continue;
      std::vector<NodeId> read = part_of(graph_, region_, {result}).leaves;
      std::erase_if(read, [&](NodeId leaf) { return !contains(products, leaf); });
      if (read.empty()) {
        before.push_back(result);
      } else {
        add_to_part(read, result);
      }
    }
    const bool fits =
        add_prologue(products[0], before) && std::ranges::all_of(stored_by_part_, [&](const auto& part) {
          return add_part(part.first, part.second);
        });
    return fits ? std::optional(std::move(kernel_)) : std::nullopt;
  }

 private:
  /// Products that one result reads are one part.
  void add_to_part(std::vector<NodeId> products, NodeId result) {
    std::vector<NodeId> stored{result};
    for (auto part = stored_by_part_.begin(); part != stored_by_part_.end();) {
      if (std::ranges::find_first_of(part->first, products) == part->first.end()) {
        ++part;
        continue;
      }
      for (const NodeId node : part->first) insert(products, node);
      for (const NodeId node : part->second) insert(stored, node);
      part = stored_by_part_.erase(part);
    }
    stored_by_part_[products] = stored;
  }

  bool add_part(const std::vector<NodeId>& products, const std::vector<NodeId>& stored) {
    MatvecKernel::Part& part = kernel_.parts.emplace_back(MatvecKernel::Part{products});
    if (stored.empty()) return true;
    if (products.size() > 2 || graph_[products[0]].type.shape != graph_[products.back()].type.shape)
      return false;
    part.epilogue = epilogue_body(graph_, region_, stored, choices_);
    return part.epilogue && !needs_wide_index(*part.epilogue);
  }

  bool add_prologue(NodeId product, std::vector<NodeId> stored) {
    constexpr std::int64_t kMostPointsAThread = 32;  // as every block computes them all
    const NodeId rows = base_of(graph_, graph_[product].inputs[0]);
    if (!contains(region_.nodes, rows)) return stored.empty();
    if (contains(region_.stored, rows) || is_barrier(graph_[rows].op)) return false;
    insert(stored, rows);
    const Region part = part_of(graph_, region_, stored);
    auto lowered = lower(graph_, part, choices_);
    Body* body = std::get_if<Body>(&lowered);
    if (body == nullptr || changes_parts(*body) ||
        body->rows * body->columns > kMostPointsAThread * matvec_threads(graph_, product) ||
        !std::ranges::includes(region_.leaves, part.leaves))
      return false;
    const std::optional<LaunchShape> shape = shape_in_block(*body, matvec_threads(graph_, product));
    if (!shape) return false;
    kernel_.prologue = std::move(*body);
    kernel_.prologue_shape = *shape;
    return true;
  }

  std::optional<LaunchShape> shape_in_block(const Body& body, int threads) const {
    const Family family = family_of(body);
    if (family != Family::Row && family != Family::Pointwise) return std::nullopt;
    // All of a block's threads must meet at each barrier, so the rows that it takes at once divide the rest.
    const int tile = std::min(1 << std::countr_zero(static_cast<std::uint64_t>(body.rows)), threads / 32);
    KnobValues asked{{Knob::Block, threads / tile}, {Knob::Unroll, 1}};
    if (family == Family::Row)
      asked = {{Knob::Block, threads / tile},
               {Knob::Tile, 1},
               {Knob::Split, 1},
               {Knob::Cluster, 1},
               {Knob::Persistent, 1}};
    auto chosen = choose_shape(graph_, body, asked, target_);
    LaunchShape* shape = std::get_if<LaunchShape>(&chosen);
    if (shape == nullptr || shape->family != family ||
        (family == Family::Pointwise && lanes_of(body, *shape).ragged()))
      return std::nullopt;
    shape->block = threads;
    shape->tile = tile;
    return *shape;
  }

  const Graph& graph_;
  const Region& region_;
  const Target& target_;
  const ValueChoices choices_;
  std::map<std::vector<NodeId>, std::vector<NodeId>> stored_by_part_;
  MatvecKernel kernel_;
};

class GeneratedMatvec final : public Implementation {
  bool accepts(const Dataflow& /*flow*/, const Region& /*region*/) const override { return false; }

  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Graph& graph = problem.flow.graph;
    const Region& region = problem.regions[0];
    Task task = call_task(graph, region, barriers_in(graph, region));
    const ValueChoices choices{[&](NodeId node) { return contains(problem.knobs.rounded_eagerly, node); }};
    task.details = MatvecShaper(graph, region, problem.target, choices).shape().value();
    return std::vector{std::move(task)};
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    Cost cost;
    for (const NodeId product : task.calls) {
      const TensorType& weights = graph[graph[product].inputs[1]].type;
      cost.bytes += dense_bytes(weights);
      cost.flops += 2 * static_cast<double>(element_count(weights) * graph[product].type.shape[0]);
    }
    // What else it reads may be a large table, of which it looks up a few rows.
    const std::int64_t most = dense_bytes(graph[graph[task.calls[0]].inputs[0]].type);
    for (const Slot slot : task.reads) {
      const auto has_weights = [&](NodeId product) {
        return base_of(graph, graph[product].inputs[1]) == slot.node;
      };
      if (std::ranges::none_of(task.calls, has_weights))
        cost.bytes += std::min(dense_bytes(graph[slot.node].type), most);
    }
    for (const Slot slot : task.writes) cost.bytes += dense_bytes(graph[slot.node].type);
    cost.estimate_us = kLaunchUs + static_cast<double>(cost.bytes) / target.copy_bytes_per_us;
    return cost;
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    const auto has_constant_weights = [&](NodeId product) {
      return flow.graph[base_of(flow.graph, flow.graph[product].inputs[1])].op == Op::Input;
    };
    launch.facts = {.kind = "generated", .impl = "generated", .calls = task.calls, .uses_tensor_cores = true};
    write_matvec(flow.graph, task, lifetimes, context, std::ranges::all_of(task.calls, has_constant_weights),
                 launch);
  }
};

}  // namespace

const Implementation& generated_matvec() {
  static const GeneratedMatvec instance;
  return instance;
}

bool fits_matvec(const Graph& graph, const Region& region, const Target& target) {
  return MatvecShaper(graph, region, target).shape().has_value();
}

}  // namespace fusescope

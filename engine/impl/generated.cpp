// Kernels that are generated from loop bodies: fused regions, lists of them, and copies.

#include "engine/impl/generated.h"

#include <ranges>
#include <set>
#include <utility>

#include "engine/graph/partial_write.h"
#include "engine/impl/cost.h"
#include "engine/impl/implementations.h"
#include "engine/lower/lower.h"
#include "engine/lower/tiling.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

std::vector<Slot> stores_of(const std::vector<Body>& bodies) {
  std::vector<Slot> slots;
  for (const Body& body : bodies) {
    for (const StoreOp& store : body.stores) slots.push_back(store.slot);
  }
  return slots;
}

// Fills in a task's nodes, reads and writes. It reads what the graph says, even where no element is loaded.
void list_tensors(const std::vector<Region>& regions, Task& task) {
  std::set<NodeId> nodes;
  std::set<Slot> reads;
  for (const Region& region : regions) {
    nodes.insert(region.nodes.begin(), region.nodes.end());
    for (const NodeId leaf : region.leaves) reads.insert({leaf});
  }
  task.nodes.assign(nodes.begin(), nodes.end());
  task.reads.assign(reads.begin(), reads.end());
  task.writes = stores_of(task.bodies);
}

// A statistic's fields make a last axis.
TensorType partial_type(const Value& reduction, std::int64_t rows, std::int64_t columns) {
  Shape shape{rows, columns};
  if (reduction.statistic != Statistic::None)
    shape.push_back(element_bytes(reduction) / size_of(reduction.dtype));
  return contiguous(reduction.dtype, shape);
}

/// The nodes that some bodies compute, and the slots that they load or change.
struct Footprint {
  std::set<NodeId> nodes;
  std::set<Slot> loads;

  Footprint(const Graph& graph, const std::vector<Body>& bodies) {
    for (const Body& body : bodies) {
      for (const StoreOp& store : body.stores) {
        nodes.insert(store.slot.node);
        if (store.changes_part) loads.insert({partial_write(graph, store.slot.node).base});
      }
      for (const ValueId id : live_values(body)) {
        const Value& value = body.values[id];
        if (value.kind == ValueKind::Load) {
          loads.insert(value.slot);
        } else if (value.kind != ValueKind::Literal) {
          nodes.insert(value.node);
        }
      }
    }
  }
};

std::optional<std::string> why_writes_are_slow(const Graph& graph, const Body& body, const Target& target) {
  if (reads_what_others_change(graph, body))
    return "would read a tensor that it changes, and so need a copy of it";
  int count = 0;
  std::int64_t bytes = 0;
  for (const StoreOp& store : body.stores) {
    if (!store.changes_part) continue;
    const Node& base = graph[partial_write(graph, store.slot.node).base];
    if (base.op == Op::Input || base.write_steps > 0) continue;
    ++count;
    bytes += dense_bytes(base.type);
  }
  if (count < 2 || bytes <= target.l2_bytes) return std::nullopt;
  return fmt::format("would need {} tensors to write into at once, {} in all, which L2 cannot hold", count,
                     format_bytes(bytes));
}

Refused blame(const Setting& setting, Refusal why) { return {to_string(setting.decision), std::move(why)}; }

class KernelMaker {
 public:
  KernelMaker(const Problem& problem, bool is_list)
      : graph_(problem.flow.graph),
        knobs_(problem.knobs),
        target_(problem.target),
        regions_(problem.regions),
        task_{.is_list = is_list} {}

  TasksOrRefusal run() && {
    std::optional<Refused> refused = read_memory();
    if (!refused) refused = read_shape();
    if (!refused) refused = settle_shape();
    if (refused) return *refused;
    std::vector<Task> tasks;
    list_tensors(regions_, task_);
    if (task_.shape.is_split()) {
      Task second = split_off();
      if (auto why = shape_second(second)) return blame_shape(*why);
      tasks.push_back(std::move(second));
    } else if (task_.shape.last_block_combines) {
      add_partials();
    }
    task_.name = kernel_name(graph_, task_);
    tasks.insert(tasks.begin(), std::move(task_));
    return tasks;
  }

 private:
  std::optional<Refused> settle_shape() {
    std::optional<Refusal> why;
    // What "*" asks for is given up, a node at a time, until the rest fits.
    do {
      if (auto refusal = lower_all()) return Refused("this schedule", *refusal);
      why = try_shape();
    } while (why && why->rule == Rule::SharedMemory && give_up_shared());
    if (why) return blame_shape(*why);
    for (const Knob knob : shape_knobs()) {
      const auto general = knobs_.of_every_kernel.find(knob);
      if (general == knobs_.of_every_kernel.end() ||
          !task_.asked.emplace(knob, general->second->number()).second)
        continue;
      if (try_shape()) task_.asked.erase(knob);
    }
    return std::nullopt;
  }

  std::optional<Refused> read_memory() {
    for (std::size_t region = 0, count = regions_.size(); region < count; ++region) {
      for (const NodeId node : std::vector(regions_[region].nodes)) {
        const Setting* setting = knobs_.find(node, Knob::Memory);
        if (setting == nullptr) continue;
        if (setting->is(Word::Shared)) {
          shared_[node] = setting;
        } else if (auto why = inspect(region, node); why && setting->is_named()) {
          return blame(*setting, *why);
        }
      }
    }
    return std::nullopt;
  }

  // Stores an intermediate from the kernel's own loops if they cover it, and from a side loop if not.
  std::optional<Refusal> inspect(std::size_t index, NodeId node) {
    const auto stores_it = [&](const Region& region) { return contains(region.stored, node); };
    if (std::ranges::any_of(regions_, stores_it)) return std::nullopt;
    Region wider = regions_[index];
    insert(wider.stored, node);
    const auto lowered = lower(graph_, wider);
    if (std::holds_alternative<Body>(lowered)) {
      regions_[index] = std::move(wider);
      return std::nullopt;
    }
    Region side = region_of(graph_, {node}, [&](NodeId other) { return contains(wider.leaves, other); });
    side.stored = {node};
    if (std::ranges::any_of(side.nodes, [&](NodeId other) { return is_reduction(graph_, other); }))
      return std::get<Refusal>(lowered);
    regions_.push_back(std::move(side));
    return std::nullopt;
  }

  std::optional<Refused> read_shape() {
    for (const auto& [key, setting] : knobs_.of_nodes) {
      const auto [knob, node] = key;
      if (!shapes_kernel(knob)) continue;
      const Setting& first = *named_.emplace(knob, setting).first->second;
      if (first.number() != setting->number()) {
        return blame(*setting, {Rule::Decided,
                                {node},
                                fmt::format("'{}' is in the kernel that {} shapes", graph_[node].name,
                                            to_string(first.decision))});
      }
      task_.asked[knob] = setting->number();
    }
    return std::nullopt;
  }

  std::optional<Refusal> lower_all() {
    task_.bodies.clear();
    for (const Region& region : regions_) {
      const bool is_side = !task_.is_list && !task_.bodies.empty();
      const ValueChoices choices{[&](NodeId node) { return contains(knobs_.rounded_eagerly, node); },
                                 [&](NodeId node) { return !is_side && shared_.contains(node); }};
      auto lowered = lower(graph_, region, choices);
      if (const auto* refusal = std::get_if<Refusal>(&lowered)) return *refusal;
      task_.bodies.push_back(std::get<Body>(std::move(lowered)));
    }
    Body& main = task_.bodies[0];
    if (!task_.is_list && family_of(main) == Family::Pointwise && !changes_parts(main))
      main = choose_pointwise_loops(graph_, std::move(main));
    return std::nullopt;
  }

  // Keeps the shape that it finds.
  std::optional<Refusal> try_shape() {
    auto chosen = choose_shape(graph_, shaped_body(task_), task_.asked, target_);
    if (auto* refusal = std::get_if<Refusal>(&chosen)) return *refusal;
    // The other members of a list may keep more in shared memory than the one that the shape was chosen for.
    const LaunchShape& shape = std::get<LaunchShape>(chosen);
    for (std::size_t i = 0; task_.is_list && !shared_.empty() && i < task_.bodies.size(); ++i) {
      const KnobValues same{
          {Knob::Block, shape.block}, {Knob::Vector, shape.vector}, {Knob::Unroll, shape.unroll}};
      const auto other = choose_shape(graph_, task_.bodies[i], same, target_);
      if (const auto* refusal = std::get_if<Refusal>(&other)) return *refusal;
    }
    task_.shape = shape;
    return std::nullopt;
  }

  bool give_up_shared() {
    const auto general =
        std::ranges::find_if(shared_, [](const auto& entry) { return !entry.second->is_named(); });
    if (general == shared_.end()) return false;
    shared_.erase(general);
    return true;
  }

  // Blames a decision without which the rest would be accepted.
  Refused blame_shape(Refusal why) {
    const NodeId leader = regions_[0].stored.back();
    why.why = fmt::format("the kernel of '{}' {}", graph_[leader].name, why.why);
    why.culprits.push_back(leader);
    for (const auto& [knob, setting] : std::views::reverse(named_)) {
      auto taken = task_.asked.extract(knob);
      if (!try_shape()) return blame(*setting, why);
      task_.asked.insert(std::move(taken));
    }
    if (why.rule == Rule::SharedMemory && !shared_.empty()) return blame(*shared_.begin()->second, why);
    ensure(!named_.empty(), "no launch shape: {}", why.why);
    return blame(*named_.begin()->second, why);
  }

  void add_partials() {
    const Body& body = task_.bodies[0];
    for (const ValueId id : live_values(body)) {
      const Value& value = body.values[id];
      if (value.kind != ValueKind::Reduce) continue;
      task_.writes.push_back({value.node, Part::Partial});
      task_.scratch[task_.writes.back()] = partial_type(value, task_.shape.split, body.columns);
    }
  }

  // Leaves the first half of a split reduction in the task, and returns the second.
  Task split_off() {
    auto [first_body, second_body] = split_body(task_.bodies[0], task_.shape.split);
    task_.unsplit = std::exchange(task_.bodies[0], std::move(first_body));
    task_.writes = stores_of(task_.bodies);
    Task second;
    second.bodies.push_back(std::move(second_body));
    second.writes = stores_of(second.bodies);

    const Footprint early(graph_, task_.bodies);
    const Footprint late(graph_, second.bodies);
    second.nodes.assign(late.nodes.begin(), late.nodes.end());
    second.reads.assign(late.loads.begin(), late.loads.end());
    std::erase_if(task_.nodes,
                  [&](NodeId node) { return late.nodes.contains(node) && !early.nodes.contains(node); });
    std::erase_if(task_.reads,
                  [&](Slot slot) { return late.loads.contains(slot) && !early.loads.contains(slot); });
    const Body& combining = second.bodies[0];
    for (const StoreOp& store : task_.bodies[0].stores) {
      if (store.slot.part == Part::Partial)
        task_.scratch[store.slot] =
            partial_type(combining.values[store.value], combining.rows, combining.columns);
    }
    return second;
  }

  std::optional<Refusal> shape_second(Task& second) const {
    const auto shape = choose_shape(graph_, second.bodies[0], {{Knob::Split, 1}}, target_);
    if (const auto* why = std::get_if<Refusal>(&shape)) return *why;
    second.shape = std::get<LaunchShape>(shape);
    return std::nullopt;
  }

  const Graph& graph_;
  const Knobs& knobs_;
  const Target& target_;
  std::vector<Region> regions_;
  std::map<NodeId, const Setting*> shared_;
  std::map<Knob, const Setting*> named_;
  Task task_;
};

class GeneratedKernel : public Implementation {
 public:
  explicit GeneratedKernel(bool is_list = false) : is_list_(is_list) {}

  bool accepts(const Dataflow& flow, const Region& region) const override {
    return std::ranges::none_of(region.nodes, [&](NodeId node) { return is_barrier(flow.graph[node].op); });
  }

  TasksOrRefusal make_tasks(const Problem& problem) const override {
    return KernelMaker(problem, is_list_).run();
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    return kernel_cost(graph, task, target);
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    const Body& body = shaped_body(task);
    launch.facts = {.kind = "generated",
                    .impl = "generated",
                    .family = std::string(name_of(task.shape.family)),
                    .sizes = {body.rows, body.columns}};
    for (const auto& [knob, value] : knob_values(task.shape))
      launch.facts.knob_numbers.push_back({knob, value});
    write_kernel(flow.graph, task, lifetimes, context, launch);
  }

 private:
  bool is_list_;
};

class InputCopy final : public GeneratedKernel {
  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Graph& graph = problem.flow.graph;
    const std::vector<NodeId>& updates = problem.regions[0].stored;
    Task task{.name = "copy_to_inputs", .nodes = updates, .only_copies = true, .is_list = updates.size() > 1};
    for (const NodeId update : updates) {
      task.reads.push_back({update});
      task.writes.push_back({update, Part::Landed});
      task.bodies.push_back(copy_body(graph, task.reads.back(), task.writes.back()));
    }
    task.shape = std::get<LaunchShape>(choose_shape(graph, shaped_body(task), {}, problem.target));
    return std::vector{std::move(task)};
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    launch.facts = {.kind = "copy", .impl = "generated", .only_copies = true};
    write_kernel(flow.graph, task, lifetimes, context, launch);
  }
};

class BaseCopy final : public GeneratedKernel {
  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Graph& graph = problem.flow.graph;
    const NodeId result = problem.regions[0].stored[0];
    Task task{.name = "copy_" + graph[partial_write(graph, result).base].name,
              .nodes = {result},
              .reads = {{partial_write(graph, result).base}},
              .writes = {{result, Part::Start}},
              .copies_base = true};
    task.bodies.push_back(copy_body(graph, task.reads[0], task.writes[0]));
    task.shape = std::get<LaunchShape>(choose_shape(graph, task.bodies[0], {}, problem.target));
    return std::vector{std::move(task)};
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    launch.facts = {.kind = "copy", .impl = "generated"};
    write_kernel(flow.graph, task, lifetimes, context, launch);
  }
};

}  // namespace

const Implementation& generated_kernel() {
  static const GeneratedKernel instance;
  return instance;
}

const Implementation& generated_list() {
  static const GeneratedKernel instance(true);
  return instance;
}

const Implementation& input_copy() {
  static const InputCopy instance;
  return instance;
}

const Implementation& base_copy() {
  static const BaseCopy instance;
  return instance;
}

std::variant<Outline, Refusal> outline_kernel(const Graph& graph, const Region& region,
                                              const Target& target) {
  const auto lowered = lower(graph, region);
  if (const auto* refusal = std::get_if<Refusal>(&lowered)) return *refusal;
  const Body& body = std::get<Body>(lowered);
  if (auto refusal = why_no_shape(graph, body)) return *refusal;
  return Outline{body.rows, body.columns, reduces_columns(body), why_shape_is_slow(body, target),
                 why_writes_are_slow(graph, body, target)};
}

const Body& shaped_body(const Task& task) {
  if (task.is_list) return *std::ranges::max_element(task.bodies, {}, &Body::columns);
  return task.unsplit ? *task.unsplit : task.bodies[0];
}

}  // namespace fusescope

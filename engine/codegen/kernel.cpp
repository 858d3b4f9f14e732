#include "engine/codegen/kernel.h"

#include "engine/codegen/families.h"
#include "engine/codegen/lists.h"
#include "engine/codegen/spelling.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

std::string summary_of(const Task& task) {
  const LaunchShape& shape = task.shape;
  if (task.is_list)
    return fmt::format("list kernel, {}, vectors of {}", counted(task.bodies.size(), "member"), shape.vector);
  const Body& body = task.bodies[0];
  std::vector<std::string> parts{fmt::format("{} kernel", name_of(shape.family))};
  if (shape.family == Family::Pointwise) {
    parts.push_back(counted(body.columns, "element"));
  } else {
    parts.push_back(fmt::format("{} x {}", body.rows, body.columns));
  }
  if (shape.family == Family::Row || shape.family == Family::Mixed) {
    const std::string_view s = shape.threads_per_row() == 1 ? "s" : "";
    parts.push_back(fmt::format("{} {}{} {}a row", counted(shape.threads_per_row(), "thread"),
                                shape.persistent ? "hold" : "loop", s, shape.persistent ? "" : "over "));
  }
  if (shape.family == Family::Column && pass_count(body) > 1)
    parts.push_back(fmt::format("{} passes{}", pass_count(body), shape.persistent ? " in registers" : ""));
  parts.push_back(fmt::format("vectors of {}", shape.vector));
  if (shape.cluster > 1) parts.push_back(fmt::format("clusters of {}", shape.cluster));
  if (shape.is_split() || shape.last_block_combines) parts.push_back(fmt::format("split {}", shape.split));
  if (shape.stages > 0) parts.push_back(counted(shape.stages, "stage"));
  for (const StoreOp& store : body.stores) {
    const std::string how = store.combines ? "combined atomically into a tensor" : "written into a tensor";
    if (store.changes_part && std::ranges::count(parts, how) == 0) parts.push_back(how);
  }
  return join(parts, ", ");
}

std::string signature_start(int block, int cluster) {
  return fmt::format("extern \"C\" __global__ void __launch_bounds__({}){} {}(", block,
                     cluster > 1 ? fmt::format(" __cluster_dims__({}, 1, 1)", cluster) : "",
                     Writer::kernel_name());
}

// Partial results have the type of the reduction's running result.
std::string element_type(const Task& task, Slot slot, const Buffer& buffer) {
  if (slot.part != Part::Partial) return std::string(c_type(buffer.type.dtype));
  for (const Value& value : task.bodies[0].values) {
    if (value.node == slot.node && value.statistic != Statistic::None) return c_type(value);
  }
  return std::string(c_type(buffer.type.dtype));
}

KernelCall write_plain(Writer& out, const Graph& graph, const Task& task, const Lifetimes& lifetimes,
                       const LaunchContext& context) {
  const Bindings bindings{.pointers = write_parameters(out, task, lifetimes, context,
                                                       signature_start(task.shape.block, task.shape.cluster)),
                          .wide_index = std::ranges::any_of(task.bodies, needs_wide_index)};
  const Writer::Block function(out, ")");
  if (context.starts_early) out.line("follow_earlier_launch();");
  for (std::size_t i = 1; i < task.bodies.size(); ++i) {
    out.comment("An inspected value with a shape of its own.");
    BodyWriter side(out, graph, task.bodies[i], {}, bindings);
    write_side_loop(side);
    out.blank();
  }
  LaunchShape shape = task.shape;
  shape.backwards = context.backwards;
  BodyWriter body(out, graph, task.bodies[0], shape, bindings);
  KernelCall kernel{.grid = block_count(task.bodies[0], task.shape),
                    .block = task.shape.block,
                    .cluster = task.shape.cluster,
                    .shared_bytes = lay_out_shared(task.bodies[0], task.shape).bytes,
                    .starts_early = context.starts_early};
  switch (task.shape.family) {
    case Family::Pointwise: write_pointwise(body); break;
    case Family::Tiled: write_tiles(body); break;
    case Family::Column: write_columns(body, context.syncs_before_stores); break;
    default: write_rows(body, context.syncs_before_stores);
  }
  return kernel;
}

void write_function(const Task& task, const LaunchContext& context, Launch& launch,
                    const std::function<KernelCall(Writer&)>& write) {
  Writer out;
  out.comment(fmt::format("{}: {}.", counted(task.nodes.size(), "node"), launch.facts.summary));
  KernelCall kernel = write(out);
  kernel.source = out.canonical();
  set_kernel(launch, std::move(kernel));
  launch.listing = out.listing(context.name);
}

}  // namespace

std::string kernel_name(const Graph& graph, const Task& task) {
  const auto weight = [&](NodeId id) {
    const Node& node = graph[id];
    if (node.op == Op::Pointwise) return node.pointwise == Pointwise::Cast ? 0 : info_of(node.pointwise).cost;
    return node.op == Op::Reduce || node.op == Op::Scatter || is_barrier(node.op) ? 100
           : is_view(node.op)                                                     ? -1
                                                                                  : 1;
  };
  std::vector<NodeId> nodes = task.nodes;
  std::ranges::stable_sort(nodes, std::greater<>(), weight);
  std::map<NodeId, std::string> chosen;
  std::set<std::string> seen;
  for (const NodeId node : nodes) {
    if (chosen.size() == 3 || (!chosen.empty() && weight(node) <= 0)) break;
    if (seen.insert(op_label(graph, node)).second) chosen[node] = op_label(graph, node);
  }
  std::string name = task.is_list ? "foreach" : "fused";
  for (const auto& [node, label] : chosen) name += "_" + label;
  return name;
}

std::map<Slot, std::string> write_parameters(Writer& out, const Task& task, const Lifetimes& lifetimes,
                                             const LaunchContext& context,
                                             const std::string& signature_start) {
  std::set<BufferId> aliased;
  for (const Slot slot : task.writes) {
    const BufferId id = lifetimes.ids.at(slot);
    if (slot.part == Part::Partial && task.shape.last_block_combines)
      aliased.insert(id);  // other blocks write it
    const auto overwritten = context.overwrites.find(slot);
    if (overwritten == context.overwrites.end()) continue;
    const BufferId target = lifetimes.ids.at(overwritten->second);
    aliased.insert({id, target});
    out.comment(fmt::format("{} overwrites {}.", lifetimes.buffers[id].name, lifetimes.buffers[target].name));
  }
  out.line("{}", signature_start);
  std::map<Slot, std::string> pointers;
  // A compiler may move a load through a restricted pointer to before the wait for the earlier launch.
  std::size_t left = task.reads.size() + task.writes.size();
  for (const bool writes : {false, true}) {
    for (const Slot slot : writes ? task.writes : task.reads) {
      const BufferId id = lifetimes.ids.at(slot);
      const Buffer& buffer = lifetimes.buffers[id];
      pointers[slot] = out.symbol(buffer.name + (writes ? "_out" : ""));
      out.line_for(buffer.node, "    {}{}* {}{}{}", writes ? "" : "const ", element_type(task, slot, buffer),
                   aliased.contains(id) || context.starts_early ? "" : "__restrict__ ", pointers[slot],
                   --left > 0 ? "," : "");
    }
  }
  return pointers;
}

void write_kernel(const Graph& graph, const Task& task, const Lifetimes& lifetimes,
                  const LaunchContext& context, Launch& launch) {
  launch.facts.summary = summary_of(task);
  write_function(task, context, launch, [&](Writer& out) {
    if (!task.is_list) return write_plain(out, graph, task, lifetimes, context);
    const Writer::Block function(out,
                                 signature_start(task.shape.block, 1) + "const i64* __restrict__ table)");
    return write_list(out, graph, task, lifetimes);
  });
}

void write_table_kernel(const Task& task, const LaunchContext& context, int block, Launch& launch,
                        const std::function<KernelCall(Writer&)>& write_statements) {
  write_function(task, context, launch, [&](Writer& out) {
    const Writer::Block function(out, signature_start(block, 1) + "i64* table)");
    return write_statements(out);
  });
}

}  // namespace fusescope

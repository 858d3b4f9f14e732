#include "engine/memory/overwrite.h"

#include <span>

#include "engine/lower/region.h"
#include "engine/schedule/shared_memory.h"

namespace fusescope {
namespace {

Refusal about_buffer(Rule rule, const Buffer& culprit, std::string_view fact) {
  return {rule, {culprit.node}, fmt::format("'{}' {}", culprit.name, fact)};
}

}  // namespace

NodeId OverwriteRules::reader_in(int task, BufferId buffer) const {
  const std::vector<NodeId>& nodes = tasks_[task].nodes;
  const std::vector<NodeId> readers = flow_.readers(lifetimes_.buffers[buffer].node);
  const auto reader = std::ranges::find_if(readers, [&](NodeId node) { return contains(nodes, node); });
  return reader != readers.end() ? *reader : nodes.back();
}

// The rules about what the two buffers are.
std::optional<Refusal> OverwriteRules::why_kept(BufferId result_id, BufferId target_id) const {
  const Buffer& result = lifetimes_.buffers[result_id];
  const Buffer& target = lifetimes_.buffers[target_id];
  // No launch writes such a buffer, so the rules about launches do not apply to it.
  if (result.bytes == 0) return about_buffer(Rule::NotApplicable, result, "has no elements");
  const Node& node = flow_.graph[result.node];
  if (node.op == Op::Update && lifetimes_.slots[result_id].part != Part::Copy) {
    if (target.node == flow_.last_overwriter(node.updates)) {
      if (target.role == BufferRole::Input || target.first < result.first) return std::nullopt;
      return about_buffer(Rule::NotApplicable, target,
                          fmt::format("is not written before '{}' is", result.name));
    }
    return about_buffer(
        Rule::Boundary, result,
        fmt::format("is the new value of '{}', and belongs there", flow_.graph[node.updates].name));
  }
  if (auto why = why_not_free(result_id, target_id)) return why;
  const std::optional<NodeId> write = partial_write_over(target_id);
  if (!write) return std::nullopt;
  return Refusal{Rule::Decided,
                 {*write},
                 fmt::format("'{}' already overwrites '{}'", flow_.graph[*write].name, target.name)};
}

// A partial write takes its base, or its copy of that, before any other result chooses.
std::optional<NodeId> OverwriteRules::partial_write_over(BufferId target) const {
  const Slot slot = lifetimes_.slots[target];
  if (slot.part == Part::Start) return slot.node;
  if (slot.part != Part::Value || !flow_.written_bases.contains(slot.node)) return std::nullopt;
  for (const auto& [result, write] : flow_.partial_writes) {
    if (write.base == slot.node && !lifetimes_.ids.contains({result, Part::Start})) return result;
  }
  return std::nullopt;
}

// Those that hold for any result but an input's new value in that input.
std::optional<Refusal> OverwriteRules::why_not_free(BufferId result_id, BufferId target_id) const {
  const Buffer& result = lifetimes_.buffers[result_id];
  const Buffer& target = lifetimes_.buffers[target_id];
  if (flow_.overwriter_of.contains(target.node) && lifetimes_.slots[target_id].part == Part::Value)
    return about_buffer(Rule::Barrier, target, "may be overwritten by an opaque call");
  if (result.role == BufferRole::Inspected)
    return about_buffer(Rule::Decided, result, "has memory=global, and so a buffer of its own");
  if (target.role == BufferRole::Inspected)
    return about_buffer(Rule::Decided, target, "has memory=global, so it stays intact to be inspected");
  if (target.role == BufferRole::Output ||
      (target.role == BufferRole::Input && flow_.returned[target.node])) {
    return about_buffer(Rule::Boundary, target, "is a result of the graph, so it must stay intact");
  }
  if (target.role == BufferRole::Input && !target.donated)
    return about_buffer(Rule::NotDonated, target, "is an input that is not donated");
  if (target.role != BufferRole::Input && target.first >= result.first) {
    return about_buffer(Rule::NotApplicable, target,
                        fmt::format("is not written before '{}' is", result.name));
  }
  if (result.bytes == target.bytes) return std::nullopt;
  return Refusal{
      Rule::Size,
      {result.node, target.node},
      fmt::format("'{}' has {} bytes and '{}' has {}", result.name, result.bytes, target.name, target.bytes)};
}

// The rules about who reads the target, and when.
std::optional<Refusal> OverwriteRules::why_still_read(BufferId result_id, BufferId target_id) const {
  const Graph& graph = flow_.graph;
  const Buffer& result = lifetimes_.buffers[result_id];
  const Buffer& target = lifetimes_.buffers[target_id];
  if (const int last = lifetimes_.last_reader[target_id]; last > result.first) {
    const NodeId reader = reader_in(last, target_id);
    return Refusal{Rule::LaterReader,
                   {target.node, reader},
                   fmt::format("'{}' still reads '{}' in a later launch", graph[reader].name, target.name)};
  }
  const std::optional<int> collective = lifetimes_.collective[target_id];
  if (collective && *collective < result.first && result.first < *lifetimes_.joins_before[*collective]) {
    const NodeId call = tasks_[*collective].calls[0];
    return Refusal{
        Rule::InFlight,
        {target.node, call},
        fmt::format("'{}' is in use by '{}', which has not been waited for", target.name, graph[call].name)};
  }
  if (hazard_in_launch(result_id, target_id) != Hazard::Race) return std::nullopt;
  return Refusal{
      Rule::OwnReader,
      {target.node, result.node},
      fmt::format("the launch that writes '{}' reads other elements of '{}' than the one being written",
                  result.name, target.name)};
}

std::optional<Refusal> OverwriteRules::why_not_part_of(const PartialWrite& write, BufferId target) const {
  const Graph& graph = flow_.graph;
  const auto id = [&](NodeId node) { return lifetimes_.ids.at({node}); };
  const Buffer& result = lifetimes_.buffers[id(write.result)];
  if (lifetimes_.slots[target] == Slot{write.result, Part::Start}) return std::nullopt;
  if (target != id(write.base)) {
    return about_buffer(
        Rule::NotApplicable, result,
        fmt::format("changes only a part of '{}', so it can overwrite nothing else", graph[write.base].name));
  }
  const auto update = flow_.update_of.find(first_overwritten(graph, write.base));
  if (update == flow_.update_of.end()) {
    if (auto why = why_not_free(id(write.result), target)) return why;
    return why_still_read(id(write.result), target);
  }
  // An input may hold values on the way to its new one, if each of them can overwrite the one before.
  const std::vector<PartialWrite> writes = writes_leading_to(graph, update->second);
  if (writes.empty() || writes.back().result != write.result ||
      write.base != flow_.last_overwriter(update->first)) {
    return about_buffer(
        Rule::Boundary, lifetimes_.buffers[target],
        fmt::format("is an input that has to end with the value of '{}'", graph[update->second].name));
  }
  if (result.role == BufferRole::Inspected)
    return about_buffer(Rule::Decided, result, "has memory=global, and so a buffer of its own");
  for (const PartialWrite& later : std::span(writes).first(writes.size() - 1)) {
    if (auto why = why_not_part_of(later, id(later.base))) return why;
  }
  return why_still_read(id(write.result), target);
}

std::optional<Refusal> OverwriteRules::why_not(BufferId result, BufferId target) const {
  const Slot slot = lifetimes_.slots[result];
  if (const auto write = flow_.partial_writes.find(slot.node);
      slot.part == Part::Value && write != flow_.partial_writes.end())
    return why_not_part_of(write->second, target);
  if (auto why = why_kept(result, target)) return why;
  return why_still_read(result, target);
}

bool OverwriteRules::needs_sync(BufferId result, BufferId target) const {
  return hazard_in_launch(result, target) == Hazard::NeedsSync;
}

// Direct loads come before the stores of their pass, and stores are in the last pass.
OverwriteRules::Hazard OverwriteRules::hazard_of(const Body& body, const LaunchShape& shape,
                                                 const StoreOp& store, const Value& load) {
  if (!is_direct_load(load) || store.subscript) return Hazard::Race;
  if (load.index == store.address) {
    const bool by_one_thread = shape.family == Family::Pointwise ||
                               (store.level == Level::Full && !is_invariant(load, shape.family));
    if (by_one_thread) return Hazard::None;
    const bool by_one_block = shape.split == 1 || shape.family == Family::Mixed ||
                              (shape.last_block_combines && store.level == Level::Column);
    return by_one_block ? Hazard::NeedsSync : Hazard::Race;
  }
  if (store.changes_part) return Hazard::Race;
  // A row that is held on chip may be read in any order, if it is the same row that is written.
  const Index row = store.address / body.columns;
  const bool same_row = !row.depends_on(Variable::Column) && load.index / body.columns == row;
  const bool holds_row = shape.persistent && shape.family != Family::Column;
  return holds_row && store.level == Level::Full && same_row ? Hazard::NeedsSync : Hazard::Race;
}

OverwriteRules::Hazard OverwriteRules::hazard_in_launch(BufferId result, BufferId target) const {
  const Graph& graph = flow_.graph;
  const Buffer& written = lifetimes_.buffers[result];
  const Task& task = tasks_[written.first];
  if (lifetimes_.last_reader[target] < written.first) return Hazard::None;
  const Slot slot = lifetimes_.slots[target];
  if (task.bodies.empty()) {
    // Of the library calls only an all-reduce works in place, and only on an operand that is its alone.
    const auto reads_it = [&](NodeId call) { return lifetimes_.operand_of(graph, call) == slot; };
    const bool is_own = graph[written.node].op == Op::AllReduce && reads_it(written.node) &&
                        std::ranges::count_if(task.calls, reads_it) == 1;
    return is_own ? Hazard::None : Hazard::Race;
  }
  Hazard worst = Hazard::None;
  for (const auto& [loaded, in_body, id] :
       std::ranges::equal_range(task.loads, slot, {}, &Task::Load::slot)) {
    const Body& body = task.bodies[in_body];
    const auto store = std::ranges::find(body.stores, lifetimes_.slots[result], &StoreOp::slot);
    if (store == body.stores.end() || size_of(body.values[id].dtype) != size_of(written.type.dtype))
      return Hazard::Race;
    const bool is_side_loop = in_body > 0 && !task.is_list;
    worst =
        std::max(worst, hazard_of(body, is_side_loop ? LaunchShape{} : task.shape, *store, body.values[id]));
  }
  return worst;
}

}  // namespace fusescope

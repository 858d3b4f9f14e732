#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/inductor/sources.h"
#include "engine/inductor/trim.h"
#include "engine/lower/region.h"
#include "engine/support/text.h"

namespace fusescope::inductor {
namespace {

class Matcher : MatchContext {
 public:
  Matcher(const MatchContext& context, Record& record)
      : MatchContext(context),
        record_(record),
        calls_(attribute_calls(context, record.notes)),
        holdings_(name_buffers(context, calls_)) {
    for (const auto& [op, origins] : sources.log.origins) logged_origins_[op] = lookup.computed_by(origins);
    for (const IrGroup& group : ir_.groups) {
      for (const std::string& buffer : group.reads) {
        if (!has_name(group.writes, buffer)) handed_on_.insert(buffer);
      }
    }
    for (std::size_t call = 0; call < calls_.size(); ++call) {
      if (!is_opaque(sources.wrapper.calls[call].kind)) continue;
      for (const NodeId node : calls_[call].nodes) extern_call_of_.emplace(node, call);
    }
  }

  void run() {
    for (std::size_t call = 0; call < calls_.size(); ++call) add_steps(call);
    record_.holdings = holdings_;
    add_handovers();
    add_mutations();
    std::ranges::stable_sort(record_.reuses, {}, [](const Reuse& each) {
      return std::pair(each.step, trailing_number(each.result.name));
    });
    for (const auto& [op, writes] : ir_.writes) {
      if (ops_in(op).size() == 1 && !writes.empty()) record_.ops.push_back({op, node_of_op(op, writes[0])});
    }
  }

 private:
  struct Writer {
    int step = 0;
    const IrGroup* group = nullptr;
  };

  Storage storage(const std::string& buffer) const {
    const auto held = holdings_.find(buffer);
    return {buffer, held == holdings_.end() ? std::nullopt : std::optional(held->second)};
  }

  std::vector<NodeId> origins_of(const std::string& op) const {
    const auto origins = logged_origins_.find(op);
    return origins == logged_origins_.end() ? std::vector<NodeId>() : origins->second;
  }

  std::optional<NodeId> node_of_op(const std::string& op, const std::string& buffer) const {
    const std::vector<NodeId> origins = origins_of(op);
    return holdings_.contains(buffer) || origins.empty() ? storage(buffer).node : origins.back();
  }

  Attribution from_log(const IrGroup& group) const {
    std::set<NodeId> nodes;
    for (const std::string& op : group.ops) {
      const std::vector<NodeId> origins = origins_of(op);
      if (origins.empty()) return {};
      nodes.insert(origins.begin(), origins.end());
    }
    return {Evidence::Log, {nodes.begin(), nodes.end()}};
  }

  // It is given up unless every buffer that crosses the group's edge is named, and they close the region.
  Attribution from_buffers(const WrapperCall& call, const IrGroup& group) const {
    std::vector<NodeId> written;
    for (const std::string& buffer : group.writes) {
      if (group.is_list && !has_name(call.buffers, ir_.storage_of(buffer))) continue;
      if (const std::optional<NodeId> node = storage(buffer).node) {
        insert(written, *node);
      } else if (handed_on_.contains(buffer)) {
        return {};
      }
    }
    std::vector<NodeId> read;
    for (const std::string& buffer : group.reads) {
      if (has_name(group.writes, buffer)) continue;
      const std::optional<NodeId> node =
          storage(buffer).node ? storage(buffer).node : lookup.value_of(buffer);
      if (!node) return {};
      insert(read, *node);
      if (graph[*node].op == Op::Update) insert(read, base_of(graph, graph[*node].inputs[0]));
    }
    std::erase_if(written, [&](NodeId node) { return contains(read, node) || !graph[node].call; });
    const Region region = region_of(graph, written, [&](NodeId node) {
      return contains(read, node) || graph[node].op == Op::Input || is_barrier(graph[node].op);
    });
    if (written.empty() || !std::ranges::includes(read, region.leaves)) return {};
    return {Evidence::Buffers, region.nodes};
  }

  // The other sources name a whole _foreach call, or nothing, where a kernel may have only some of its
  // tensors.
  Attribution of_group(const WrapperCall& call, const IrGroup& group, Attribution stated) const {
    if (is_opaque(call.kind)) return stated;
    if (stated.nodes.empty()) stated = from_log(group);
    const auto is_listed = [&](NodeId node) { return graph.calls[*graph[node].call].foreach; };
    if (!stated.nodes.empty() && !group.is_list && std::ranges::none_of(stated.nodes, is_listed))
      return stated;
    Attribution inferred = from_buffers(call, group);
    return inferred.nodes.empty() ? stated : inferred;
  }

  void add_steps(std::size_t index) {
    const WrapperCall& call = sources.wrapper.calls[index];
    const std::vector<const IrGroup*>& groups = alignment.groups[index];
    first_step_.push_back(static_cast<int>(record_.steps.size()));
    if (groups.size() == 1)
      return add_step(index, call.name, groups, of_group(call, *groups[0], calls_[index]));
    std::vector<Attribution> loops;
    for (const IrGroup* group : groups) loops.push_back(of_group(call, *group, {}));
    if (loops.empty() ||
        std::ranges::any_of(loops, [](const Attribution& loop) { return loop.nodes.empty(); }))
      return add_step(index, call.name, groups, calls_[index]);
    for (std::size_t i = 0; i < loops.size(); ++i)
      add_step(index, fmt::format("{} loop {}", call.name, i + 1), {groups[i]}, loops[i]);
  }

  // The division after a variance's sum is a part of the same call, and may run in a later kernel.
  void drop_reductions(std::vector<NodeId>& nodes) const {
    std::map<CallId, NodeId> last;
    for (const NodeId node : nodes) {
      if (is_reduction(graph, node) && placed_.contains(node)) last[*graph[node].call] = node;
    }
    if (last.empty()) return;
    const auto is_loaded = [&](NodeId node) {
      const auto reduction = graph[node].call ? last.find(*graph[node].call) : last.end();
      return reduction != last.end() && node <= reduction->second;
    };
    const auto is_outside = [&](NodeId node) { return !is_view(graph[node].op) && !contains(nodes, node); };
    // What only the reduction reads goes with it.
    std::vector<NodeId> loaded;
    std::ranges::copy_if(nodes, std::back_inserter(loaded), is_loaded);
    const Region upstream = region_of(graph, loaded, is_outside);
    std::vector<NodeId> rest;
    std::ranges::set_difference(nodes, upstream.nodes, std::back_inserter(rest));
    nodes = region_of(graph, rest, [&](NodeId node) { return is_loaded(node) || is_outside(node); }).nodes;
    std::erase_if(nodes, [&](NodeId node) { return is_view(graph[node].op); });
  }

  // Whether the groups write some of the call's operands, and the node of each of those is known.
  bool names_operands(const std::vector<const IrGroup*>& groups, const WrapperCall& call) const {
    Names operands = call.buffers;
    std::erase_if(operands, [&](const std::string& buffer) {
      return std::ranges::none_of(groups,
                                  [&](const IrGroup* each) { return has_name(each->writes, buffer); });
    });
    return !operands.empty() && std::ranges::all_of(operands, [&](const std::string& buffer) {
      return holdings_.contains(buffer);
    });
  }

  std::vector<NodeId> held_in(const std::vector<const IrGroup*>& groups, Names IrGroup::* buffers) const {
    std::set<NodeId> nodes;
    for (const IrGroup* group : groups) {
      for (const std::string& buffer : group->*buffers) {
        if (const std::optional<NodeId> node = storage(buffer).node) nodes.insert(*node);
      }
    }
    return {nodes.begin(), nodes.end()};
  }

  // The partial results of a split reduction are no node's value.
  bool reduces_unnamed(const IrGroup& group) const {
    return group.reduces && std::ranges::any_of(group.reads, [&](const std::string& buffer) {
             return !holdings_.contains(buffer) && !has_name(group.writes, buffer);
           });
  }

  // A kernel that adds a convolution's bias, or lays out an operand, has the call among its origins.
  std::vector<NodeId> computed_in(std::size_t index, const std::vector<const IrGroup*>& groups,
                                  const std::vector<NodeId>& origins) const {
    const std::vector<NodeId> written = held_in(groups, &IrGroup::writes);
    const std::vector<NodeId> read = held_in(groups, &IrGroup::reads);
    const auto is_loaded = [&](NodeId node) {
      const auto call = extern_call_of_.find(node);
      if (call != extern_call_of_.end()) return call->second < index;
      return contains(read, node) && !contains(written, node);
    };
    const auto is_served = [&](NodeId node) {
      const auto call = extern_call_of_.find(node);
      return call != extern_call_of_.end() && names_operands(groups, sources.wrapper.calls[call->second]);
    };
    const bool may_continue =
        std::ranges::any_of(groups, [&](const IrGroup* group) { return reduces_unnamed(*group); });
    const auto is_continued = [&](NodeId node) {
      return may_continue && is_reduction(graph, node) && placed_.contains(node);
    };
    std::vector<NodeId> nodes = trim_origins(graph, origins, {written, is_loaded, is_served, is_continued});
    std::erase_if(nodes, [&](NodeId node) { return extern_call_of_.contains(node) || !does_work(node); });
    if (!groups.empty() && std::ranges::none_of(groups, &IrGroup::reduces)) drop_reductions(nodes);
    return nodes;
  }

  bool does_work(NodeId node) const { return !is_view(graph[node].op) && graph[node].call; }

  // The last extern call among a step's origins, or else the last of them.
  std::vector<NodeId> assisted_by(std::vector<NodeId> origins) const {
    std::erase_if(origins, [&](NodeId node) { return !graph[node].call; });
    if (origins.empty()) return {};
    const auto called = std::find_if(origins.rbegin(), origins.rend(),
                                     [&](NodeId node) { return extern_call_of_.contains(node); });
    const std::optional<CallId> call = graph[called != origins.rend() ? *called : origins.back()].call;
    std::erase_if(origins, [&](NodeId node) { return graph[node].call != call; });
    return origins;
  }

  // The log's ops that are made of these nodes alone.
  Names ops_within(const std::vector<NodeId>& nodes) const {
    Names ops;
    for (const auto& [op, origins] : logged_origins_) {
      if (!origins.empty() && std::ranges::includes(nodes, origins)) ops.push_back(op);
    }
    return ops;
  }

  void add_step(std::size_t index, std::string name, const std::vector<const IrGroup*>& groups,
                const Attribution& found) {
    const WrapperCall& call = sources.wrapper.calls[index];
    Step step{.name = std::move(name), .kind = call.kind, .line = call.line, .evidence = found.evidence};
    step.nodes = is_opaque(call.kind) ? found.nodes : computed_in(index, groups, found.nodes);
    std::erase_if(step.nodes, [&](NodeId node) { return !does_work(node); });
    placed_.insert(step.nodes.begin(), step.nodes.end());
    step.assists = step.nodes.empty();
    if (step.assists) step.nodes = assisted_by(found.nodes);
    if (ir_.groups.empty() && !is_opaque(call.kind)) step.ops = ops_within(found.nodes);
    step.loops = std::max(1, static_cast<int>(groups.size()));
    for (const IrGroup* group : groups) {
      step.ops.insert(step.ops.end(), group->ops.begin(), group->ops.end());
      for (const std::string& buffer : group->writes) {
        const bool is_here = !group->is_list || has_name(call.buffers, ir_.storage_of(buffer));
        if (is_here) writers_.emplace(buffer, Writer{static_cast<int>(record_.steps.size()), group});
      }
    }
    record_.steps.push_back(std::move(step));
  }

  std::optional<Writer> writer_of(const std::string& buffer) const {
    if (const auto known = writers_.find(buffer); known != writers_.end()) return known->second;
    const auto call = alignment.first_call.find(buffer);
    if (call == alignment.first_call.end() || has_name(sources.wrapper.inputs, buffer)) return std::nullopt;
    return Writer{first_step_[call->second]};
  }

  bool is_in_place(const Handover& handover, const Writer& writer) const {
    if (writer.group != nullptr) {
      return std::ranges::any_of(writer.group->reads, [&](const std::string& read) {
        return ir_.storage_of(read) == handover.from;
      });
    }
    const WrapperCall& call = sources.wrapper.calls[alignment.first_call.at(handover.to)];
    return std::ranges::find(call.buffers, handover.to) - call.buffers.begin() < call.in_outs;
  }

  // A buffer that is overwritten by the step that fills it is no tensor of its own.
  void add_handovers() {
    std::map<std::string, std::size_t> by_result;
    for (const Handover& handover : sources.wrapper.handovers) {
      const std::optional<Writer> writer = writer_of(handover.to);
      if (!writer) continue;
      const std::optional<Writer> earlier = writer_of(handover.from);
      if (!earlier || earlier->step != writer->step) {
        by_result[handover.to] = record_.reuses.size();
        record_.reuses.push_back(
            {storage(handover.to), storage(handover.from), writer->step, is_in_place(handover, *writer)});
      } else if (const auto chained = by_result.find(handover.from); chained != by_result.end()) {
        record_.reuses[chained->second].result = storage(handover.to);
        by_result[handover.to] = chained->second;
      }
    }
  }

  void add_mutations() {
    for (const auto& [buffer, changed] : ir_.mutates) {
      const auto writer = writers_.find(buffer);
      if (writer == writers_.end() || record_.steps[writer->second.step].kind == StepKind::UsersTriton)
        continue;
      const Reuse reuse{storage(buffer), storage(changed), writer->second.step, true};
      const bool only_waits = reuse.result.node && reuse.result.node == reuse.target.node;
      if (!only_waits && !has(record_.steps[reuse.step].name, "wait_tensor")) record_.reuses.push_back(reuse);
    }
  }

  const SchedulerIr& ir_ = sources.ir;
  Record& record_;
  const std::vector<Attribution> calls_;
  const Holdings holdings_;
  std::map<std::string, std::vector<NodeId>> logged_origins_;  // by op
  std::set<std::string> handed_on_;                            // buffers that another group reads
  std::map<NodeId, std::size_t> extern_call_of_;
  std::set<NodeId> placed_;      // nodes that an earlier step has
  std::vector<int> first_step_;  // by call
  std::map<std::string, Writer> writers_;
};

}  // namespace

void match(const Graph& graph, const Sources& sources, Record& record) {
  Matcher({graph, sources, NodeLookup(graph), align(sources)}, record).run();
  if (const auto unknown = std::ranges::count(record.steps, Evidence::Unknown, &Step::evidence);
      unknown > 0) {
    record.notes.push_back(fmt::format(
        "The ops of {} of Inductor's {} are unknown. `fusescope capture` records more about them.", unknown,
        counted(record.steps.size(), "kernel")));
  }
}

}  // namespace fusescope::inductor

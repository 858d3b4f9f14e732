#include "engine/inductor/allocations.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_map>
#include <utility>

#include "engine/inductor/buffer_sizes.h"
#include "engine/support/text.h"

namespace fusescope::inductor {
namespace {

constexpr std::int64_t kMostPlannedBytes = std::int64_t{1} << 60;
constexpr int kUnused = -1;  // as a tenant's first step

bool is_buffer_name(std::string_view name) {
  return name.size() > 3 && name.starts_with("buf") && name.find_first_not_of("0123456789", 3) == name.npos;
}

// Whether what is called gives its first argument, or a view of it.
bool returns_operand(std::string_view callee) {
  const std::string_view op = op_name(callee);
  const bool is_in_place = op.ends_with('_') && !op.ends_with("__");
  return is_in_place || is_among(op,
                                 "reinterpret_tensor as_strided alloc_from_pool copy_if_misaligned "
                                 "copy_misaligned view view_as_real view_as_complex wait_tensor");
}

// A CUDA graph's few CPU buffers take none of the memory in question.
bool allocates_on_a_device(const Wrapper& wrapper) {
  return std::ranges::any_of(wrapper.statements, [](const WrapperStatement& statement) {
    return has(statement.value, "empty_strided_cuda(") || has(statement.value, "empty_strided_xpu(");
  });
}

class AllocationTracker {
 public:
  AllocationTracker(const Graph& graph, const std::vector<Symbol>& symbols, const Sources& sources,
                    const Record& record)
      : graph_(graph),
        sources_(sources),
        record_(record),
        sizer_(symbols),
        skips_cpu_(allocates_on_a_device(sources.wrapper)) {
    for (int step = 0; step < std::ssize(record.steps); ++step)
      steps_by_line_.try_emplace(record.steps[step].line, step, step).first->second.second = step;
    for (const Reuse& reuse : record.reuses) {
      if (reuse.in_place) written_in_place_.insert(reuse.result.name);
    }
  }

  MemoryPlan run(const std::vector<SavedTensor>& saved) && {
    add_inputs(saved);
    for (const WrapperStatement& statement : sources_.wrapper.statements) follow(statement);
    if (sources_.wrapper.subgraphs > 0) plan_.unsized.emplace_back("the subgraphs' buffers");
    for (Allocation& allocation : allocations_) keep(allocation);
    add_up();
    return std::move(plan_);
  }

 private:
  struct Allocation {
    Block block;
    std::optional<std::int64_t> bytes;
    int holders = 0;
    bool is_result = false;  ///< Of a call, which may as well have returned a tuple or None.
    bool is_read = false;
  };

  int last_step() const { return static_cast<int>(record_.steps.size()) - 1; }
  int previous_step() const { return std::max(next_step_ - 1, 0); }

  Storage storage(const std::string& name) const {
    const auto held = record_.holdings.find(name);
    return {name, held == record_.holdings.end() ? std::nullopt : std::optional(held->second)};
  }

  // An input that call() hands on is donated, whether or not anything else says so.
  void add_inputs(const std::vector<SavedTensor>& saved) {
    const std::set<NodeId> donated(record_.donated.begin(), record_.donated.end());
    std::set<std::string_view> reused;
    for (const Handover& handover : sources_.wrapper.handovers) reused.insert(handover.from);
    std::map<NodeId, NodeId> base_in_forward;
    for (const SavedTensor& tensor : saved) base_in_forward[tensor.in_backward] = tensor.in_forward;
    std::map<NodeId, std::int64_t> bytes_of_base;
    for (const SavedTensor& tensor : saved) bytes_of_base[tensor.in_forward] += tensor.bytes;

    std::map<NodeId, std::string> first_view;  // by base
    for (const std::string& name : sources_.wrapper.inputs) {
      held_[name];
      const std::optional<NodeId> node = storage(name).node;
      if (!node || !(donated.contains(*node) || reused.contains(name))) continue;
      const auto base = base_in_forward.find(*node);
      if (base == base_in_forward.end()) {
        add_input(name, storage_bytes(graph_[*node].type));
      } else if (const auto [first, is_new] = first_view.emplace(base->second, name); is_new) {
        add_input(name, bytes_of_base[base->second]);
      } else {
        bind(name, held_[first->second]);
      }
    }
  }

  void add_input(const std::string& name, std::int64_t bytes) {
    Block& block = allocate(name, 0, bytes).block;
    block.is_input = true;
    block.tenants[0].first = 0;
  }

  Allocation& allocate(const std::string& name, int step, std::optional<std::int64_t> bytes) {
    step = std::min(step, last_step());
    allocations_.push_back(
        {.block = {.first = step, .last = last_step(), .tenants = {{storage(name), kUnused}}},
         .bytes = bytes});
    bind(name, allocations_.size() - 1);
    return allocations_.back();
  }

  void bind(const std::string& name, std::optional<std::size_t> allocation) {
    if (allocation) ++allocations_[*allocation].holders;
    if (!held_.contains(name)) locals_.push_back(name);
    release(std::exchange(held_[name], allocation));
  }

  void release(std::optional<std::size_t> allocation) {
    if (!allocation || --allocations_[*allocation].holders > 0) return;
    Block& block = allocations_[*allocation].block;
    block.last = std::max(block.first, previous_step());
  }

  void forget(const std::string& name) {
    if (const auto held = held_.find(name); held != held_.end()) release(std::exchange(held->second, {}));
    if (const auto items = items_.extract(name)) {
      for (const std::size_t item : items.mapped()) release(item);
    }
  }

  Allocation* allocation_of(const std::string& name) {
    const auto held = held_.find(name);
    return held != held_.end() && held->second ? &allocations_[*held->second] : nullptr;
  }

  void follow(const WrapperStatement& statement) {
    const std::string_view value = statement.value;
    const auto steps = steps_by_line_.find(statement.line);
    if (steps != steps_by_line_.end()) run_call(value, steps->second.first, steps->second.second);
    if (value == "args") {
      locals_.clear();
    } else if (value.starts_with("del ")) {
      for (const std::string& name : words_in(value.substr(4))) forget(name);
    } else if (value.starts_with("return ")) {
      leave(words_in(value), statement.in_partition);
    } else if (value.starts_with("assert_size_stride(") || value.starts_with("assert_tensor_metadata(")) {
      read_assertion(after(value, "("));
    } else if (const Names targets = words_in(statement.targets); targets.size() == 1) {
      assign(targets[0], value, steps != steps_by_line_.end());
    }
  }

  void run_call(std::string_view call, int first, int last) {
    for (const std::string& name : words_in(after(call, "("))) {
      if (Allocation* allocation = allocation_of(name)) {
        use(*allocation, first, last);
        allocation->is_read = true;
      } else if (is_buffer_name(name) && held_.try_emplace(name).second) {
        plan_.unsized.push_back(name);  // nothing that is understood here made it
      }
    }
    next_step_ = last + 1;
  }

  void use(Allocation& allocation, int first, int last) const {
    std::vector<Tenant>& tenants = allocation.block.tenants;
    Tenant& tenant = tenants.back();
    tenant.last = last;
    if (tenant.first != kUnused) return;
    tenant.first = first;
    tenant.in_place = tenants.size() > 1 && written_in_place_.contains(tenant.buffer.name);
    if (tenant.in_place) tenants[tenants.size() - 2].last = first;
  }

  void assign(const std::string& name, std::string_view value, bool is_call) {
    const std::string_view callee = before(value, "(");
    const std::string head(value.substr(0, value.find_first_of("[(;. ")));
    if (has(callee, "empty_strided")) {
      if (skips_cpu_ && has(callee, "_cpu")) return bind(name, std::nullopt);
      allocate(name, next_step_, sizer_.from_arguments(after(value, "(")));
    } else if (held_.contains(head) && (!has(value, "(") || returns_operand(callee)) && !has(callee, "[")) {
      alias(name, head, value);
    } else if (const Names operands = words_in(after(value, "("));
               returns_operand(callee) && !operands.empty() && held_.contains(operands[0])) {
      alias(name, operands[0], value);
    } else if (held_.contains(head) && value.ends_with(']')) {
      pick_item(name, head);
    } else if (is_buffer_name(name) && value != "None") {
      add_result(name, previous_step()).is_result = is_call;
    }
  }

  Allocation& add_result(const std::string& name, int step) {
    const auto layout = sources_.ir.layouts.find(name);
    Allocation& result = allocate(
        name, step, layout != sources_.ir.layouts.end() ? sizer_.from_layout(layout->second) : std::nullopt);
    use(result, result.block.first, result.block.first);
    return result;
  }

  // The item was allocated by the call that made the tuple, which holds it too.
  void pick_item(const std::string& name, const std::string& tuple) {
    Allocation* whole = allocation_of(tuple);
    if (whole == nullptr || !whole->is_result) return bind(name, held_[tuple]);
    whole->bytes = 0;
    Allocation& item = add_result(name, whole->block.first);
    item.is_result = item.is_read = true;
    ++item.holders;
    items_[tuple].push_back(allocations_.size() - 1);
  }

  void alias(const std::string& name, const std::string& source, std::string_view value) {
    bind(name, held_[source]);
    if (Allocation* allocation = allocation_of(name)) {
      std::vector<Tenant>& tenants = allocation->block.tenants;
      if (has(value, "# reuse")) {
        // A kernel that both fills and overwrites a buffer gets it under its last name only.
        if (tenants.back().first == kUnused) tenants.pop_back();
        tenants.push_back({storage(name), kUnused});
      } else if (allocation->is_result && !allocation->bytes) {
        if (!tenants.back().buffer.node) tenants.back().buffer = storage(name);
        if (const auto layout = sources_.ir.layouts.find(name); layout != sources_.ir.layouts.end())
          allocation->bytes = sizer_.from_layout(layout->second);
      }
    }
    for (const std::string& dead : words_in(before(after(value, "; del "), "#"))) forget(dead);
  }

  void read_assertion(std::string_view arguments) {
    Allocation* allocation = allocation_of(std::string(before(arguments, ",")));
    if (allocation == nullptr || allocation->bytes) return;
    allocation->is_read = true;  // so it is a tensor
    const std::optional<NodeId> node = allocation->block.tenants.back().buffer.node;
    allocation->bytes = sizer_.from_arguments(after(arguments, ","),
                                              node ? std::optional(graph_[*node].type.dtype) : std::nullopt);
  }

  // Inductor leaves the last dead buffers of a function for Python to free.
  void leave(const Names& returned, bool is_partition) {
    const std::set<std::string_view> kept(returned.begin(), returned.end());
    for (const std::string& name : std::exchange(locals_, {})) {
      if (is_partition && !kept.contains(name)) forget(name);
    }
    for (const std::string& name : returned) {
      Allocation* allocation = allocation_of(name);
      if (allocation == nullptr || is_partition) continue;
      allocation->is_read = allocation->block.is_output = true;
      use(*allocation, last_step(), last_step());
    }
  }

  void keep(Allocation& allocation) {
    Block& block = allocation.block;
    const Storage made = block.tenants[0].buffer;
    if (!allocation.bytes && allocation.is_result && !allocation.is_read) return;
    if (!allocation.bytes && allocation.is_result && made.node && element_count(graph_[*made.node].type) > 0)
      allocation.bytes = dense_bytes(graph_[*made.node].type);
    if (!allocation.bytes || *allocation.bytes > kMostPlannedBytes - total_)
      return plan_.unsized.push_back(made.name);
    if (*allocation.bytes == 0) return;
    total_ += block.bytes = *allocation.bytes;
    if (Tenant& tenant = block.tenants.back(); tenant.first == kUnused)
      tenant.first = tenant.last = block.last;
    plan_.blocks.push_back(std::move(block));
  }

  void add_up() {
    std::vector<std::int64_t>& live = plan_.live_bytes;
    live.resize(record_.steps.size() + 1);
    for (const Block& block : plan_.blocks) {
      (block.is_input ? plan_.donated_bytes : live[block.first]) += block.bytes;
      live[block.last + 1] -= block.bytes;
    }
    live.pop_back();
    std::partial_sum(live.begin(), live.end(), live.begin());
    plan_.peak_step = static_cast<int>(std::ranges::max_element(live) - live.begin());
    plan_.peak_bytes = std::max<std::int64_t>(live[plan_.peak_step], 0);
  }

  const Graph& graph_;
  const Sources& sources_;
  const Record& record_;
  const BufferSizer sizer_;
  const bool skips_cpu_;
  std::map<int, std::pair<int, int>> steps_by_line_;  // a call's first and last
  std::set<std::string> written_in_place_;

  int next_step_ = 0;
  std::vector<Allocation> allocations_;
  std::unordered_map<std::string, std::optional<std::size_t>> held_;  // empty for what is not counted
  std::unordered_map<std::string, std::vector<std::size_t>> items_;   // by tuple
  Names locals_;                                                      // first assigned since a function began
  std::int64_t total_ = 0;
  MemoryPlan plan_;
};

}  // namespace

MemoryPlan plan_memory(const Graph& graph, const std::vector<Symbol>& symbols, const Sources& sources,
                       const Record& record, const std::vector<SavedTensor>& saved) {
  if (record.steps.empty()) return {};
  return AllocationTracker(graph, symbols, sources, record).run(saved);
}

}  // namespace fusescope::inductor

#include "engine/inductor/scheduler_ir.h"

#include <optional>

#include "engine/support/text.h"

namespace fusescope::inductor {
namespace {

// "MemoryDep('buf0', ...)" and "StarDep(name='buf0')". A weak dependency only orders two ops.
void add_dependencies(std::string_view line, Names& names) {
  for (; has(line, "Dep("); line = after(line, "Dep(")) {
    if (before(line, "Dep(").ends_with("Weak")) continue;
    const std::string_view name = before(after(after(line, "Dep("), "'"), "'");
    if (!name.empty() && !has_name(names, name)) names.emplace_back(name);
  }
}

std::optional<std::int64_t> elements_in(std::string_view layout) {
  std::int64_t count = 1;
  for (const std::string_view size : items_in(after(layout, "size=["))) {
    if (size.find_first_not_of("0123456789") != std::string_view::npos || trailing_number(size) < 0 ||
        __builtin_mul_overflow(count, trailing_number(size), &count))
      return std::nullopt;
  }
  return count;
}

class IrParser {
 public:
  SchedulerIr run(std::string_view text) && {
    for (const std::string_view line : lines_of(text)) read(trim(line));
    return std::move(ir_);
  }

 private:
  void read(std::string_view line) {
    const std::string_view head = before(line, " ");
    const std::string name(before(head, "."));
    if (head.ends_with(':') && (has(line, "SchedulerNode(") || has(line, ": Fused"))) {
      if (!is_member_) begin_group(before(head, ":"), line);
      is_member_ = false;
      list_ = nullptr;
    } else if (has(head, ".snodes[")) {
      is_member_ = true;
    } else if (has(line, "ops.reduction(") && !ir_.groups.empty()) {
      ir_.groups.back().reduces = true;
    } else if (has(line.substr(head.size(), 2), " =") && !ir_.groups.empty()) {
      read_field(name, after(head, "."), line);
    }
    if (list_ != nullptr) add_dependencies(line, *list_);
  }

  void begin_group(std::string_view name, std::string_view line) {
    group_ = name;
    ir_.groups.push_back({.ops = ops_in(name),
                          .is_extern = has(line, "ExternKernelSchedulerNode"),
                          .is_list = has(line, "ForeachKernel"),
                          .runs_nothing = has(line, "NopKernel") || line.ends_with("(MultiOutput)")});
  }

  void read_field(const std::string& name, std::string_view field, std::string_view line) {
    list_ = nullptr;
    if (field == "writes") {
      list_ = &ir_.writes[name];
    } else if (field.ends_with("met_dependencies") && name == group_) {
      list_ = &ir_.groups.back().reads;
    } else if (field == "mutations" && has(line, "'")) {
      ir_.mutates[name] = before(after(line, "'"), "'");
    } else if (field == "layout" && has(line, "size=[")) {
      ir_.layouts[name] = line;
      if (const auto count = elements_in(line)) ir_.elements[name] = *count;
    }
  }

  SchedulerIr ir_;
  std::string group_;
  bool is_member_ = false;  // the next node is a part of a fused one
  Names* list_ = nullptr;   // which may go on for several lines
};

}  // namespace

std::string SchedulerIr::storage_of(std::string buffer) const {
  for (std::size_t hops = 0; hops < mutates.size() && mutates.contains(buffer); ++hops)
    buffer = mutates.at(buffer);
  return buffer;
}

SchedulerIr parse_scheduler_ir(std::string_view text) {
  if (is_of_subgraph(before(trim(text), ":"))) return {};
  SchedulerIr ir = IrParser().run(text);
  for (IrGroup& group : ir.groups) {
    for (const std::string& op : group.ops) {
      const Names& writes = ir.writes.try_emplace(op, Names{op}).first->second;
      group.writes.insert(group.writes.end(), writes.begin(), writes.end());
    }
  }
  return ir;
}

Names ops_in(std::string_view name) { return split(name, '_'); }

}  // namespace fusescope::inductor

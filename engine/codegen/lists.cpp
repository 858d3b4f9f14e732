#include "engine/codegen/families.h"
#include "engine/codegen/kernel.h"
#include "engine/codegen/spelling.h"
#include "engine/graph/layout.h"
#include "engine/lower/lower.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

/// The first block of each member, then a row of words for each.
class Table {
 public:
  void add(std::int64_t blocks, std::vector<TableWord> row) {
    starts_.push_back({.value = blocks_});
    blocks_ += blocks;
    width_ = std::max(width_, row.size());
    rows_.push_back(std::move(row));
  }

  std::int64_t blocks() const { return blocks_; }

  /// Declares `member`, its row `entry`, and `block`, which counts the member's blocks.
  void write_lookup(Writer& out, std::string_view word_type, std::string_view index_type) const {
    out.line("const u32 member = member_of_block(table, {});", rows_.size());
    out.line("{}* const entry = table + {} + member * {};", word_type, rows_.size(), width_);
    out.line("const {} block = blockIdx.x - table[member];", index_type);
  }

  std::vector<TableWord> words() const {
    std::vector<TableWord> words = starts_;
    for (const std::vector<TableWord>& row : rows_) {
      words.insert(words.end(), row.begin(), row.end());
      words.resize(words.size() + width_ - row.size());
    }
    return words;
  }

 private:
  std::vector<TableWord> starts_;
  std::vector<std::vector<TableWord>> rows_;
  std::size_t width_ = 0;
  std::int64_t blocks_ = 0;
};

// The tensors that a body loads, then those that it stores.
std::vector<Slot> slots_of(const Body& body) {
  std::vector<Slot> slots;
  for (const ValueId id : live_values(body)) {
    const Value& value = body.values[id];
    if (value.kind == ValueKind::Load && std::ranges::find(slots, value.slot) == slots.end())
      slots.push_back(value.slot);
  }
  for (const StoreOp& store : body.stores) slots.push_back(store.slot);
  return slots;
}

/// A body whose loads count from where each of its pointers starts, so that members which read different
/// parts of one tensor still have one form.
struct Member {
  Body body;
  std::map<Slot, std::int64_t> starts;  // in elements
};

// A pointer that packs are loaded from moves by whole packs, which keeps them aligned.
Member rebased(const Body& body, int vector) {
  Member member{body};
  std::set<Slot> packed;
  for (const Value& value : body.values) {
    if (value.kind != ValueKind::Load) continue;
    const std::int64_t least = std::max<std::int64_t>(value.index.min(), 0);
    std::int64_t& start = member.starts.try_emplace(value.slot, least).first->second;
    start = std::min(start, least);
    if (value.index.depends_on(Variable::Column)) packed.insert(value.slot);
  }
  for (const Slot slot : packed) member.starts[slot] -= member.starts[slot] % vector;
  for (Value& value : member.body.values) {
    if (value.kind == ValueKind::Load) value.index = value.index - member.starts[value.slot];
  }
  return member;
}

// Equal for bodies that differ only in their tensors, their length and the values of their literals.
std::string form_of(const Graph& graph, const Body& body) {
  const std::vector<Slot> slots = slots_of(body);
  const auto text = [](const Index& index) {
    return index.to_string([](Variable v) { return fmt::format("v{}", static_cast<int>(v)); });
  };
  std::string form;
  for (const ValueId id : live_values(body)) {
    const Value& v = body.values[id];
    const auto slot = v.kind == ValueKind::Load ? std::ranges::find(slots, v.slot) - slots.begin() : -1;
    form += fmt::format("\n{} {} {} {} {} {} {} {} {} {}", static_cast<int>(id), static_cast<int>(v.kind),
                        name_of(v.dtype), static_cast<int>(v.op), name_of(v.operand_type), v.rounds, v.shared,
                        v.extent, slot, text(v.index));
    for (const ValueId argument : v.arguments) form += fmt::format(" {}", static_cast<int>(argument));
    for (const Condition& c : v.mask) form += fmt::format(" {}<={}<{}", c.low, text(c.index), c.high);
  }
  for (const StoreOp& store : body.stores) {
    form += fmt::format("\n{} {} {}", static_cast<int>(store.value),
                        name_of(graph[store.slot.node].type.dtype), text(store.address));
  }
  return form;
}

/// The members that share one body.
struct Kind {
  std::vector<const Member*> members;
  const Body* longest = nullptr;  // what holds for its addresses holds for the others'
  std::vector<ValueId> varying;   // literals
};

std::vector<Kind> sort_into_kinds(const Graph& graph, const std::vector<Member>& members) {
  std::vector<Kind> kinds;
  std::map<std::string, std::size_t> by_form;
  for (const Member& member : members) {
    const auto [entry, is_new] = by_form.emplace(form_of(graph, member.body), kinds.size());
    (is_new ? kinds.emplace_back() : kinds[entry->second]).members.push_back(&member);
  }
  for (Kind& kind : kinds) {
    const auto length = [](const Member* member) { return member->body.columns; };
    kind.longest = &std::ranges::max(kind.members, {}, length)->body;
    for (const ValueId id : live_values(*kind.longest)) {
      const Value& value = kind.longest->values[id];
      const auto differs = [&](const Member* other) {
        return table_word(other->body.values[id].literal, value.dtype) !=
               table_word(value.literal, value.dtype);
      };
      if (value.kind == ValueKind::Literal && std::ranges::any_of(kind.members, differs))
        kind.varying.push_back(id);
    }
  }
  return kinds;
}

// A row is the member's kind, its length, its pointers and its literals.
std::vector<TableWord> row_of(const Member& member, const Kind& kind, std::int64_t number,
                              const Lifetimes& lifetimes) {
  const Body& body = member.body;
  std::vector<TableWord> row{{.value = number}, {.value = body.columns}};
  for (const Slot slot : slots_of(body)) {
    const BufferId buffer = lifetimes.ids.at(slot);
    const auto start = member.starts.find(slot);
    const std::int64_t elements = start != member.starts.end() ? start->second : 0;
    row.push_back({buffer, elements * size_of(lifetimes.buffers[buffer].type.dtype)});
  }
  for (const ValueId id : kind.varying)
    row.push_back({.value = table_word(body.values[id].literal, body.values[id].dtype)});
  return row;
}

Bindings read_row(Writer& out, const Kind& kind, const Lifetimes& lifetimes, bool wide_index) {
  Bindings bindings{.wide_index = wide_index};
  const std::vector<Slot> slots = slots_of(*kind.longest);
  int word = 2;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Buffer& buffer = lifetimes.buffers[lifetimes.ids.at(slots[i])];
    const bool writes = i + kind.longest->stores.size() >= slots.size();
    bindings.pointers[slots[i]] = out.symbol(buffer.name + (writes ? "_out" : ""));
    out.line_for(buffer.node, "auto* const {} = global_pointer<{}{}>(entry[{}]);",
                 bindings.pointers[slots[i]], writes ? "" : "const ", c_type(buffer.type.dtype), word++);
  }
  for (const ValueId id : kind.varying) {
    const DType dtype = kind.longest->values[id].dtype;
    bindings.literals[id] = out.symbol("scalar");
    out.line("const {} {} = {};", c_type(dtype), bindings.literals[id],
             from_table_word(fmt::format("entry[{}]", word++), dtype));
  }
  return bindings;
}

using Access = std::pair<DType, int>;  // element type and pack width

void write_chunk_reduction(Writer& out, const Node& node, NodeId id, Access access) {
  const auto [dtype, width] = access;
  const std::string_view type = c_type(node.type.dtype);
  out.line("auto* const tensor = global_pointer<const {}>(entry[2]);", c_type(dtype));
  out.line("#pragma unroll 4");
  const Writer::Block loop(
      out, fmt::format("for (u32 step = 0; step < {}; ++step)", kListReduceChunk / kListReduceBlock / width));
  out.line("const u64 col = block * {} + (step * {} + threadIdx.x) * {};", kListReduceChunk, kListReduceBlock,
           width);
  out.line("const auto pack = col < length ? load<{0}>(tensor + col) : Pack<{1}, {0}>{{}};", width,
           c_type(dtype));
  out.line("#pragma unroll");
  const Writer::Block lanes(out, fmt::format("for (int lane = 0; lane < {}; ++lane)", width));
  out.line_for(id, "const {} element = pack[lane];", type);
  out.line_for(id, "if (col + lane < length) {}",
               c_accumulate(node.reduction, "result",
                            fmt::format(fmt::runtime(info_of(node.pointwise).cuda), "element")));
}

}  // namespace

Kernel write_list(Writer& out, const Graph& graph, const Task& task, const Lifetimes& lifetimes) {
  const LaunchShape& shape = task.shape;
  std::vector<Member> members;
  members.reserve(task.bodies.size());
  for (const Body& body : task.bodies) members.push_back(rebased(body, shape.vector));
  const std::vector<Kind> kinds = sort_into_kinds(graph, members);
  const bool wide_index = std::ranges::any_of(task.bodies, needs_wide_index);
  Table table;
  for (std::int64_t number = 0; number < std::ssize(kinds); ++number) {
    for (const Member* member : kinds[number].members) {
      table.add(ceil_div(member->body.columns, std::int64_t{shape.block} * shape.unroll * shape.vector),
                row_of(*member, kinds[number], number, lifetimes));
    }
  }
  Kernel kernel{.grid = table.blocks(), .block = shape.block, .table = table.words()};
  table.write_lookup(out, "const i64", wide_index ? "u64" : "u32");
  out.line("const {} length = entry[1];", wide_index ? "u64" : "u32");
  for (std::size_t number = 0; number < kinds.size(); ++number) {
    const Kind& kind = kinds[number];
    out.blank();
    out.comment(fmt::format("The body of {}, under the names of the longest.",
                            counted(kind.members.size(), "member")));
    const Writer::Block branch(out, kinds.size() > 1 ? fmt::format("if (entry[0] == {})", number) : "");
    BodyWriter body(out, graph, *kind.longest, shape, read_row(out, kind, lifetimes, wide_index));
    write_pointwise_block(body, "block", "length", false);
    kernel.shared_bytes = std::max(kernel.shared_bytes, lay_out_shared(*kind.longest, shape).bytes);
  }
  return kernel;
}

Kernel write_list_reduction(Writer& out, const Graph& graph, NodeId id, const Lifetimes& lifetimes) {
  const Node& node = graph[id];
  std::vector<Access> accesses;
  Table table;
  for (const NodeId input : node.inputs) {
    const std::int64_t count = element_count(graph[input].type);
    const DType dtype = graph[input].type.dtype;
    TableWord address;
    if (count > 0) {
      const std::optional<StridedView> view = strided_view(graph, input);
      ensure(view && is_dense(view->type), "'{}' is not dense", graph[input].name);
      address = {lifetimes.ids.at({view->base}), view->offset * size_of(dtype)};
    }
    const Access access{dtype, address.value % 16 == 0 ? 16 / size_of(dtype) : 1};
    const std::int64_t number = std::ranges::find(accesses, access) - accesses.begin();
    if (number == std::ssize(accesses)) accesses.push_back(access);
    const std::int64_t blocks = std::max<std::int64_t>(ceil_div(count, kListReduceChunk), 1);
    table.add(blocks, {{.value = number},
                       {.value = count},
                       address,
                       {.value = blocks},
                       {.value = 0},
                       {lifetimes.ids.at({id, Part::Partial})},
                       {lifetimes.ids.at({id})}});
  }

  const std::string_view type = c_type(node.type.dtype);
  const std::string identity = c_literal(identity_of(node.reduction, node.type.dtype), node.type.dtype);
  const std::string combine = fmt::format("result = block_reduce<{}, {}>(result, slots);",
                                          c_reduction(node.reduction), kListReduceBlock);
  table.write_lookup(out, "i64", "u64");
  out.line("const u64 length = entry[1];");
  out.line("{0}* const slots = reinterpret_cast<{0}*>(shared_memory());", type);
  out.line_for(id, "{} result = {};", type, identity);
  for (std::size_t number = 0; number < accesses.size(); ++number) {
    const Writer::Block branch(out, accesses.size() > 1 ? fmt::format("if (entry[0] == {})", number) : "");
    write_chunk_reduction(out, node, id, accesses[number]);
  }
  out.line_for(id, "{}", combine);
  out.blank();
  out.comment("The last of a tensor's blocks to finish combines their results, in a fixed order.");
  out.line("volatile {0}* const partial = global_pointer<{0}>(entry[5]) + table[member];", type);
  out.line("if (threadIdx.x == 0) partial[block] = result;");
  out.line("const u32 blocks = entry[3];");
  out.line("if (!last_to_arrive(reinterpret_cast<u32*>(entry + 4), blocks)) return;");
  out.line("result = {};", identity);
  out.line_for(id, "for (u32 other = threadIdx.x; other < blocks; other += {}) {}", kListReduceBlock,
               c_accumulate(node.reduction, "result", "+partial[other]"));
  out.line_for(id, "{}", combine);
  out.line_for(id, "if (threadIdx.x == 0) global_pointer<{}>(entry[6])[member] = result;", type);
  return {.grid = table.blocks(),
          .block = kListReduceBlock,
          .shared_bytes = std::int64_t{kListReduceBlock} / 32 * size_of(node.type.dtype),
          .table = table.words()};
}

}  // namespace fusescope

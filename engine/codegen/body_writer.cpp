#include "engine/codegen/body_writer.h"

#include "engine/codegen/spelling.h"
#include "engine/lower/lower.h"

namespace fusescope {
namespace {

std::string extent_of(int packs) { return packs > 1 ? fmt::format("[{}]", packs) : ""; }

}  // namespace

BodyWriter::BodyWriter(Writer& out, const Graph& graph, const Body& body, const LaunchShape& shape,
                       Bindings bindings)
    : out_(out),
      graph_(graph),
      body_(body),
      shape_(shape),
      bindings_(std::move(bindings)),
      lanes_(lanes_of(body, shape)),
      passes_(plan_passes(body, shape_, lanes_)),
      layout_(lay_out_shared(body, shape)),
      live_(live_values(body)),
      names_(body.values.size()),
      areas_(body.values.size()) {
  for (const ValueId id : live_) {
    const Value& value = body.values[id];
    if (value.kind == ValueKind::Literal || is_transparent(id)) continue;
    const std::string& name = graph[value.node].name;
    if (!value.shared) names_[id] = out.symbol(hint_for(id));
    if (layout_.areas.contains(id)) {
      areas_[id] = out.symbol(name + (value.shared                    ? "_shared"
                                      : value.kind == ValueKind::Load ? "_ring"
                                                                      : "_slots"));
    } else if (passes_.kept.contains(id)) {
      areas_[id] = out.symbol(name + "_kept");
    }
  }
}

void BodyWriter::declare_shared() {
  for (const auto& [id, area] : layout_.areas) {
    const Value& value = body_.values[id];
    const std::string_view type =
        value.kind == ValueKind::Load ? c_type(value.dtype) : c_compute_type(value.dtype);
    out_.line_for(value.node, "{0}* const {1} = reinterpret_cast<{0}*>(shared_memory() + {2});", type,
                  areas_[id], area.offset);
  }
}

void BodyWriter::declare_results(const Pass& pass, bool down_columns) {
  for (const ValueId id : pass.reductions) {
    const Value& value = body_.values[id];
    if (value.down_columns != down_columns) continue;
    const std::string identity = c_literal(identity_of(value.reduction, value.dtype), value.dtype);
    if (!down_columns) {
      out_.line_for(value.node, "{} {} = {};", c_type(value.dtype), names_[id], identity);
      continue;
    }
    const std::string packs = extent_of(shape_.family == Family::Mixed ? shape_.unroll : 1);
    out_.line_for(value.node, "{} {}{}[{}];", c_type(value.dtype), names_[id], packs, shape_.vector);
    out_.line_for(value.node, "fill({}, {});", names_[id], identity);
  }
}

void BodyWriter::write_invariants(int phase) {
  for (const ValueId id : live_) {
    const Value& value = body_.values[id];
    const bool is_computed = value.kind != ValueKind::Literal && value.kind != ValueKind::Reduce;
    if (is_computed && value.phase == phase && is_invariant(value, shape_.family)) write_value(id);
  }
}

void BodyWriter::start(const Walk& walk) {
  if (walk.packs == 1 && !walk.variable.empty())
    out_.line("const {} {} = {};", index_type(), walk.variable, walk.start);
}

void BodyWriter::for_each_pack(const Walk& walk, const std::function<void()>& statements) {
  walk_ = walk;
  const bool loops = walk.packs > 1;
  if (loops) out_.line("#pragma unroll");
  const Writer::Block loop(out_, loops ? fmt::format("for (int k = 0; k < {}; ++k)", walk.packs) : "");
  if (loops)
    out_.line("const {} {} = {};", index_type(), walk.variable, c_offset(walk.start, "k", walk.stride));
  const Writer::Block guard(out_, walk.guard.empty() ? "" : fmt::format("if ({})", walk.guard));
  statements();
}

void BodyWriter::for_each_lane(const std::function<void()>& statements) {
  const bool loops = shape_.vector > 1;
  if (loops) out_.line("#pragma unroll");
  const Writer::Block loop(out_,
                           loops ? fmt::format("for (int lane = 0; lane < {}; ++lane)", shape_.vector) : "");
  if (loops && !walk_.length.empty()) out_.line("if (col + lane >= {}) continue;", walk_.length);
  statements();
}

void BodyWriter::write_prefetch(const Walk& walk) {
  for_each_pack(walk, [&] {
    for (const ValueId id : ring_loads(body_, shape_)) {
      const Value& value = body_.values[id];
      out_.line_for(value.node, "async_load<{}>({}, {});", shape_.vector, ring_slot(id),
                    address(value.slot, value.index));
    }
  });
}

void BodyWriter::write_load(ValueId id, const std::string& target) {
  const Value& value = body_.values[id];
  if (layout_.areas.contains(id)) {
    out_.line_for(value.node, "{} = load<{}>({});", target, shape_.vector, ring_slot(id));
    return;
  }
  const Stride stride = stride_of(value);
  const bool by_lane = stride == Stride::Scattered;
  const std::string test = value.mask.empty() ? "" : fmt::format("if ({}) ", condition(value.mask, by_lane));
  if (by_lane) {
    for_each_lane([&] {
      out_.line_for(value.node, "{}{}.set({}, {}[{}]);", test, target, lane(), pointer(value.slot),
                    offset(value.index, true));
    });
  } else if (stride == Stride::Uniform) {
    out_.line_for(value.node, "{}{} = load<1>({});", test, target, address(value.slot, value.index));
  } else {
    out_.line_for(value.node, "{}{} = load<{}>({}{});", test, target, shape_.vector,
                  address(value.slot, value.index), bounds());
  }
}

void BodyWriter::write_loads(const Pass& pass, const Walk& walk) {
  if (pass.loads.empty()) return;
  for (const ValueId id : pass.loads) {
    const Value& value = body_.values[id];
    out_.line_for(value.node, "Pack<{}, {}> {}{};", c_type(value.dtype),
                  lanes_.is_per_lane(id) ? shape_.vector : 1, names_[id], extent_of(walk.packs));
  }
  std::vector<ValueId> straight;
  for (const ValueId id : pass.loads) {
    if (!is_turned_load(id)) {
      straight.push_back(id);
      continue;
    }
    const Value& value = body_.values[id];
    for_each_lane([&] {
      out_.line("const {} row = {};", index_type(), walk.start);
      out_.line_for(value.node, "{}[lane] = load<{}>({} + ({}));", names_[id], shape_.vector,
                    pointer(value.slot), offset(value.index, true));
    });
  }
  if (straight.empty()) return;
  for_each_pack(walk, [&] {
    for (const ValueId id : straight) write_load(id, names_[id] + pack());
  });
}

void BodyWriter::write_value(ValueId id) {
  const Value& value = body_.values[id];
  if (is_transparent(id)) return;
  if (is_vector_load(id)) {
    out_.line_for(value.node, "Pack<{}, {}> {};", c_type(value.dtype), shape_.vector, names_[id]);
    write_load(id, names_[id]);
  } else if (value.shared) {
    out_.line_for(value.node, "{} = {};", shared_slot(id), expression(id));
  } else {
    const std::string_view type =
        value.kind == ValueKind::Subscript ? index_type() : c_compute_type(value.dtype);
    out_.line_for(value.node, "const {} {} = {};", type, names_[id], expression(id));
    if (passes_.kept.contains(id))
      out_.line_for(value.node, "{}{}[{}] = {};", areas_[id], pack(), lane(), names_[id]);
  }
}

void BodyWriter::write_lanes(const Pass& pass, const std::map<Slot, std::string>& packed) {
  for (const ValueId id : pass.values) {
    if (lanes_.is_per_lane(id) && !is_vector_load(id)) write_value(id);
  }
  for (const ValueId id : pass.reductions) {
    const Value& value = body_.values[id];
    out_.line_for(value.node, "{}", c_accumulate(value.reduction, use(id), use(value.arguments[0])));
  }
  for (const StoreOp& store : pass.stores) {
    const auto lanes = packed.find(store.slot);
    const std::string target = lanes != packed.end()
                                   ? lanes->second + "[lane]"
                                   : fmt::format("{}[{}]", pointer(store.slot), offset(store.address, true));
    out_.line_for(store.slot.node, "{} = {};", target, use(store.value));
  }
}

void BodyWriter::write_pass(const Pass& pass, const Walk& walk) {
  if (pass.reductions.empty() && pass.stores.empty()) return;
  in_scope_ = {pass.values.begin(), pass.values.end()};
  for (const ValueId id : pass.values) {
    if (!passes_.kept.contains(id)) continue;
    const Value& value = body_.values[id];
    out_.line_for(value.node, "{} {}{}[{}];", c_compute_type(value.dtype), areas_[id], extent_of(walk.packs),
                  shape_.vector);
  }
  // Passes declare the same names, so each needs a scope even when it has no loop.
  const bool has_scope = walk.packs > 1 || !walk.guard.empty() || passes_.passes.size() == 1;
  const Writer::Block scope(out_, has_scope ? "" : "/* this thread's pack */");
  for_each_pack(walk, [&] {
    for (const ValueId id : pass.values) {
      if (!lanes_.is_per_lane(id) || is_vector_load(id)) write_value(id);
    }
    std::map<Slot, std::string> packed;
    for (const StoreOp& store : pass.stores) {
      if (shape_.vector == 1 || lanes_.stride_of(store.address) != Stride::Contiguous) continue;
      const Node& node = graph_[store.slot.node];
      packed[store.slot] = out_.symbol(node.name + "_lanes");
      out_.line_for(store.slot.node, "{} {}[{}];", c_compute_type(node.type.dtype), packed[store.slot],
                    shape_.vector);
    }
    for_each_lane([&] { write_lanes(pass, packed); });
    for (const StoreOp& store : pass.stores) {
      if (!packed.contains(store.slot)) continue;
      out_.line_for(store.slot.node, "store({}, {}{});", address(store.slot, store.address),
                    packed[store.slot], bounds());
    }
  });
}

void BodyWriter::write_row_stores(const std::string& partial_address) {
  for (const StoreOp& store : body_.stores) {
    if (store.level != Level::Row) continue;
    const std::string at = store.slot.part == Part::Partial ? partial_address : offset(store.address);
    out_.line_for(store.slot.node, "{}[{}] = {};", pointer(store.slot), at, use(store.value));
  }
}

}  // namespace fusescope

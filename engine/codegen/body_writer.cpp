#include "engine/codegen/body_writer.h"

#include <algorithm>

#include "engine/codegen/spelling.h"

namespace fusescope {
namespace {

std::string store_function(const StoreOp& store) {
  return store.combines ? fmt::format("atomic_combine<{}>", c_reduction(*store.combines)) : "store";
}

}  // namespace

BodyWriter::BodyWriter(Writer& out, const Graph& graph, const Body& body, const LaunchShape& shape,
                       Bindings bindings)
    : out_(out),
      graph_(graph),
      body_(body),
      shape_(shape),
      bindings_(std::move(bindings)),
      demands_(
          discardable_loads(body, [&](const Value& value) { return is_invariant(value, shape.family); })),
      names_(body.values.size()),
      areas_(body.values.size()) {
  for (const ValueId id : live_) {
    const Value& value = body.values[id];
    if (value.kind == ValueKind::Literal || is_noop_cast(id)) continue;
    const std::string& name = graph[value.node].name;
    if (!value.shared) names_[id] = out.symbol(hint_for(id));
    if (layout_.areas.contains(id)) {
      const char* role = value.kind == ValueKind::Load ? "_ring" : "_slots";
      areas_[id] = out.symbol(name + (value.shared ? "_shared" : role));
    } else if (passes_.kept.contains(id)) {
      areas_[id] = out.symbol(name + "_kept");
    }
  }
}

std::string BodyWriter::before_store(const StoreOp& store) const {
  const auto condition = bindings_.store_conditions.find(store.slot);
  return condition != bindings_.store_conditions.end() ? fmt::format("if ({}) ", condition->second) : "";
}

void BodyWriter::declare(std::string_view name, const std::string& value) {
  out_.line("const {} {} = {};", index_type(), name, value);
}

void BodyWriter::declare_shared() {
  for (const auto& [id, area] : layout_.areas) {
    const Value& value = body_.values[id];
    const std::string type = value.shared ? std::string(c_compute_type(value.dtype)) : c_type(value);
    out_.line_for(value.node, "{0}* const {1} = reinterpret_cast<{0}*>(shared_memory() + {2});", type,
                  areas_[id], area.offset);
  }
}

void BodyWriter::declare_results(const Pass& pass, bool down_columns) {
  for (const ValueId id : pass.reductions) {
    const Value& value = body_.values[id];
    if (value.down_columns != down_columns) continue;
    const std::string identity = c_identity(value);
    if (!down_columns) {
      out_.line_for(value.node, "{} {} = {};", c_type(value), names_[id], identity);
      continue;
    }
    const std::string vectors = extent_of(shape_.family == Family::Mixed ? shape_.unroll : 1);
    out_.line_for(value.node, "{} {}{}[{}];", c_type(value), names_[id], vectors, shape_.vector);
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

void BodyWriter::start(const ThreadMap& map) {
  if (map.vectors == 1 && !map.variable.empty()) declare(map.variable, map.start);
}

void BodyWriter::for_each_vector(const ThreadMap& map, const std::function<void()>& statements) {
  map_ = map;
  const bool loops = map.vectors > 1;
  const auto loop = loops ? out_.unrolled("k", map.vectors) : out_.when("");
  if (loops) declare(map.variable, c_offset(map.start, "k", map.stride));
  const auto guard = out_.when(map.guard);
  statements();
}

void BodyWriter::for_each_lane(bool only_inside, const std::function<void()>& statements) {
  if (shape_.vector == 1) return statements();
  const auto loop = out_.unrolled("lane", shape_.vector);
  if (only_inside && !map_.length.empty()) out_.line("if (col + lane >= {}) continue;", map_.length);
  statements();
}

void BodyWriter::write_value(ValueId id) {
  const Value& value = body_.values[id];
  if (is_noop_cast(id)) return;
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
      out_.line_for(value.node, "{}{}[{}] = {};", areas_[id], vector_subscript(), lane(), names_[id]);
  }
}

// Whether all lanes of an f32 division have one divisor, and dividends that are available before the loop
// over them.
bool BodyWriter::divides_whole_vector(ValueId id) const {
  const Value& value = body_.values[id];
  if (value.kind != ValueKind::Apply || value.op != Pointwise::Div || value.dtype != DType::F32 ||
      shape_.vector < 4 || !lanes_.is_per_lane(id))
    return false;
  const ValueId dividend = value.arguments[0];
  const ValueId divisor = value.arguments[1];
  const auto is_f32 = [&](ValueId each) { return body_.values[each].dtype == DType::F32; };
  const bool is_available =
      is_vector_load(dividend) || (passes_.kept.contains(dividend) && !in_scope_.contains(dividend));
  return is_available && is_f32(dividend) && is_f32(divisor) && !lanes_.is_per_lane(divisor) &&
         body_.values[divisor].kind != ValueKind::Literal;
}

void BodyWriter::write_vector_division(ValueId id) {
  const Value& value = body_.values[id];
  const std::string name = out_.symbol(graph_[value.node].name + "_vec");
  out_.line_for(value.node, "float {}[{}];", name, shape_.vector);
  for_each_lane(false, [&] { out_.line_for(value.node, "{}[lane] = {};", name, use(value.arguments[0])); });
  out_.line_for(value.node, "divide_each({}, {});", name, use(value.arguments[1]));
  quotients_[id] = name;
}

BodyWriter::LaneArrays BodyWriter::declare_lane_arrays(const Pass& pass) {
  LaneArrays arrays;
  if (shape_.vector == 1) return arrays;
  const auto array = [&](NodeId node, DType dtype, std::string_view role) {
    std::string name = out_.symbol(fmt::format("{}_{}", graph_[node].name, role));
    out_.line_for(node, "{} {}[{}];", c_compute_type(dtype), name, shape_.vector);
    return name;
  };
  for (const StoreOp& store : pass.stores) {
    if (lanes_.stride_of(store.address) == Stride::Contiguous)
      arrays.stores[store.slot] = array(store.slot.node, stored_dtype(store), "lanes");
  }
  for (const ValueId id : pass.reductions) {
    const Value& value = body_.values[id];
    if (value.statistic != body_.values[value.arguments[0]].statistic && !value.down_columns)
      arrays.terms[id] = array(value.node, value.dtype, "terms");
  }
  return arrays;
}

// Without such accesses, lanes outside the row can be computed like the rest, which needs no branch.
bool BodyWriter::has_lane_accesses(const Pass& pass, const LaneArrays& arrays) const {
  const auto accesses = [&](ValueId id) {
    const ValueKind kind = body_.values[id].kind;
    return lanes_.is_per_lane(id) && (kind == ValueKind::Subscript || kind == ValueKind::Load);
  };
  return arrays.stores.size() < pass.stores.size() || std::ranges::any_of(pass.values, accesses);
}

void BodyWriter::write_term(ValueId reduction, const LaneArrays& arrays) {
  const Value& value = body_.values[reduction];
  const std::string result = running_result(reduction);
  std::string term = use(value.arguments[0]);
  if (const auto terms = arrays.terms.find(reduction); terms != arrays.terms.end()) {
    out_.line_for(value.node, "{}[lane] = {};", terms->second, term);
    return;
  }
  if (!map_.length.empty() && shape_.vector > 1)
    term = fmt::format("inside >> lane & 1 ? {} : {}", term, c_identity(value));
  if (value.statistic == Statistic::None) {
    out_.line_for(value.node, "{}", c_accumulate(value.reduction, result, term));
  } else {
    out_.line_for(value.node, "{}.add({});", result, term);
  }
}

void BodyWriter::write_lanes(const Pass& pass, const LaneArrays& arrays) {
  for (const ValueId id : pass.values) {
    if (lanes_.is_per_lane(id) && !is_vector_load(id)) write_value(id);
  }
  for (const ValueId id : pass.reductions) write_term(id, arrays);
  for (const StoreOp& store : pass.stores) {
    if (is_transposed_store(store)) {
      out_.line_for(store.slot.node, "{}[lane][k] = {};", squares_.at(store.slot), use(store.value));
      continue;
    }
    const auto lanes = arrays.stores.find(store.slot);
    if (store.combines && lanes == arrays.stores.end()) {
      out_.line_for(store.slot.node, "{}(&{}[{}], {});", store_function(store), pointer_for(store),
                    offset(store.address, true), use(store.value));
      continue;
    }
    const std::string target =
        lanes != arrays.stores.end()
            ? lanes->second + "[lane]"
            : fmt::format("{}{}[{}]", before_store(store), pointer_for(store), offset(store.address, true));
    out_.line_for(store.slot.node, "{} = {};", target, use(store.value));
  }
}

void BodyWriter::write_vector(const Pass& pass) {
  for (const ValueId id : pass.values) {
    if (!lanes_.is_per_lane(id) || is_vector_load(id)) write_value(id);
  }
  for (const ValueId id : pass.values) {
    if (divides_whole_vector(id)) write_vector_division(id);
  }
  const bool masks = !map_.length.empty() && shape_.vector > 1 && !pass.reductions.empty();
  if (masks) out_.line("const u32 inside = lanes_inside<{}>(col, {});", shape_.vector, map_.length);
  const LaneArrays arrays = declare_lane_arrays(pass);
  for_each_lane(has_lane_accesses(pass, arrays), [&] { write_lanes(pass, arrays); });
  quotients_.clear();
  for (const auto& [id, terms] : arrays.terms)
    out_.line_for(body_.values[id].node, "{}.add({}{});", names_[id], terms, masks ? ", inside" : "");
  for (const StoreOp& store : pass.stores) {
    if (!arrays.stores.contains(store.slot)) continue;
    out_.line_for(store.slot.node, "{}{}({}, {}{});", before_store(store), store_function(store),
                  address(pointer_for(store), store.address), arrays.stores.at(store.slot),
                  map_.length.empty() ? "" : ", col, " + map_.length);
  }
}

void BodyWriter::write_pass(const Pass& pass, const ThreadMap& map) {
  if (pass.reductions.empty() && pass.stores.empty()) return;
  in_scope_ = {pass.values.begin(), pass.values.end()};
  for (const ValueId id : pass.values) {
    if (!passes_.kept.contains(id)) continue;
    const Value& value = body_.values[id];
    out_.line_for(value.node, "{} {}{}[{}];", c_compute_type(value.dtype), areas_[id], extent_of(map.vectors),
                  shape_.vector);
  }
  for (const StoreOp& store : pass.stores) {
    if (!is_transposed_store(store)) continue;
    const Node& node = graph_[store.slot.node];
    squares_[store.slot] = out_.symbol(node.name + "_square");
    out_.line_for(store.slot.node, "{0} {1}[{2}][{2}];", c_compute_type(stored_dtype(store)),
                  squares_[store.slot], shape_.vector);
  }
  // Passes declare the same names, so each needs a scope even when it has no loop.
  const bool has_scope = map.vectors > 1 || !map.guard.empty() || passes_.passes.size() == 1;
  const Writer::Block scope(out_, has_scope ? "" : "/* this thread's vector */");
  for_each_vector(map, [&] { write_vector(pass); });
  write_transposed_stores(pass, map);
}

void BodyWriter::write_loads_and_pass(const Pass& pass, const ThreadMap& map) {
  write_loads(pass, map);
  write_pass(pass, map);
}

void BodyWriter::write_transposed_stores(const Pass& pass, const ThreadMap& map) {
  for (const StoreOp& store : pass.stores) {
    if (!is_transposed_store(store)) continue;
    for_each_lane(false, [&] {
      declare("row", map.start);
      out_.line_for(store.slot.node, "store({} + ({}), {}[lane]);", pointer_for(store),
                    offset(store.address, true), squares_.at(store.slot));
    });
  }
}

void BodyWriter::write_row_stores() {
  for (const StoreOp& store : body_.stores) {
    if (store.level != Level::Row) continue;
    const bool is_partial = store.slot.part == Part::Partial;
    out_.line_for(store.slot.node, "{}{}[{}] = {};", before_store(store), pointer_for(store),
                  is_partial ? "blockIdx.x" : offset(store.address),
                  is_partial ? running_result(store.value) : use(store.value));
  }
}

}  // namespace fusescope

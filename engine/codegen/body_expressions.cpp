// The part of BodyWriter that spells expressions. It writes no lines.

#include <array>

#include "engine/codegen/body_writer.h"
#include "engine/codegen/spelling.h"
#include "engine/lower/tiling.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope {

std::string BodyWriter::hint_for(ValueId id) const {
  const Value& value = body_.values[id];
  const Node& node = graph_[value.node];
  switch (value.kind) {
    case ValueKind::Load: return node.name + (is_vector_load(id) ? "_vec" : "_value");
    case ValueKind::Subscript: return node.name + "_index";
    case ValueKind::Reduce:
      if (value.statistic != Statistic::None) return node.name + "_statistic";
      return node.name + (node.reduction == Reduction::Mean ? "_sum" : "");
    default: return node.name + (node.op == Op::Reduce && value.op == Pointwise::Cast ? "_term" : "");
  }
}

// A reduction's conversion of its operand, when that changes nothing.
bool BodyWriter::is_noop_cast(ValueId id) const {
  const Value& value = body_.values[id];
  return value.kind == ValueKind::Apply && value.op == Pointwise::Cast &&
         graph_[value.node].op == Op::Reduce && compute_type(value.operand_type) == value.dtype;
}

// Whether the load fills a Pack.
bool BodyWriter::is_vector_load(ValueId id) const {
  const Value& value = body_.values[id];
  if (value.kind != ValueKind::Load || is_invariant(value, shape_.family)) return false;
  return is_direct_load(value) || (shape_.vector > 1 && stride_of(value) == Stride::Contiguous);
}

// Whether the load's vectors run down the rows of a tiled kernel's square, one for each lane.
bool BodyWriter::is_transposed_load(ValueId id) const {
  const Value& value = body_.values[id];
  return shape_.transposes && is_direct_load(value) && value.mask.empty() && lanes_.is_per_lane(id) &&
         runs_down_rows(body_, value.index, shape_.vector);
}

bool BodyWriter::is_transposed_store(const StoreOp& store) const {
  return shape_.transposes && runs_down_rows(body_, store.address, shape_.vector);
}

DType BodyWriter::stored_dtype(const StoreOp& store) const {
  return store.as_bits ? body_.values[store.value].dtype : graph_[store.slot.node].type.dtype;
}

std::string BodyWriter::slots(ValueId reduction) const {
  if (!areas_[reduction].empty()) return areas_[reduction];
  return fmt::format("static_cast<{}*>(nullptr)", c_type(body_.values[reduction]));
}

std::string BodyWriter::index(const Index& index, bool per_lane) const {
  const bool by_lane = per_lane && shape_.vector > 1;
  const Index split = by_lane ? lanes_.with_lane_apart(index) : index;
  const std::string text = split.to_string([&](Variable variable) -> std::string {
    if (variable == Variable::Vector) return fmt::format("(col / {})", shape_.vector);
    if (variable == Variable::Lane) return "lane";
    if (variable == Variable::Row) return "row";
    if (variable == Variable::Column) return by_lane ? "(col + lane)" : "col";
    return use(subscript_of(variable));
  });
  return text == "(col + lane)" ? "col + lane" : text;
}

// NVRTC 13.0 can move a constant out of an unsigned sum before it widens the rest to 64 bits, which is wrong
// when that rest has wrapped below zero. Widening with the sign is right in any order.
std::string BodyWriter::offset(const Index& at, bool per_lane) const {
  const bool may_wrap = at.has_negative_term() ||
                        (per_lane && lanes_.with_lane_apart(at).has_negative_term()) ||
                        (lanes_.row_start() && at.depends_on(Variable::Column));
  const std::string text = index(at, per_lane);
  return may_wrap && !bindings_.wide_index ? fmt::format("i32({})", text) : text;
}

std::string BodyWriter::address(const std::string& base, const Index& at) const {
  const std::string text = offset(at);
  const bool is_one_term = text.starts_with("i32(") || text.find(' ') == std::string::npos;
  return fmt::format("{} + {}", base, is_one_term ? text : "(" + text + ")");
}

std::string BodyWriter::vector_number(const std::string& step) const {
  return c_offset(map_.vectors > 1 ? "k" : "", step, map_.vectors);
}

std::string BodyWriter::condition(const Mask& mask, bool per_lane) const {
  std::vector<std::string> tests;
  for (const Condition& condition : mask) {
    const std::string text = index(condition.index, per_lane);
    if (condition.high == condition.low + 1) {
      tests.push_back(fmt::format("{} == {}", text, condition.low));
      continue;
    }
    if (condition.low > std::max<std::int64_t>(condition.index.min(), 0))
      tests.push_back(fmt::format("{} >= {}", text, condition.low));
    if (condition.high <= condition.index.max())
      tests.push_back(fmt::format("{} < {}", text, condition.high));
  }
  return tests.empty() ? "true" : join(tests, " && ");
}

// Each thread has slots of its own, so the ring needs no barrier.
std::string BodyWriter::ring_slot(ValueId id) const {
  const std::string stage = shape_.stages > 1 ? fmt::format("step % {}", shape_.stages) : "";
  return c_offset(areas_[id], c_offset("threadIdx.x", vector_number(stage), shape_.block), shape_.vector);
}

// Neighbouring threads take neighbouring slots, which avoids bank conflicts.
std::string BodyWriter::shared_slot(ValueId id) const {
  std::string element;
  if (!is_invariant(body_.values[id], shape_.family))
    element = c_offset(lanes_.is_per_lane(id) ? lane() : "", vector_number(map_.step), shape_.vector);
  return fmt::format("{}[{}]", areas_[id], c_offset("threadIdx.x", element, shape_.block));
}

std::string BodyWriter::running_result(ValueId reduction) const {
  if (!body_.values[reduction].down_columns) return names_[reduction];
  return fmt::format("{}{}[{}]", names_[reduction], shape_.family == Family::Mixed ? vector_subscript() : "",
                     lane());
}

std::string BodyWriter::use(ValueId id) const {
  const Value& value = body_.values[id];
  if (value.kind == ValueKind::Literal) {
    const auto bound = bindings_.literals.find(id);
    return bound != bindings_.literals.end() ? bound->second : c_literal(value.literal, value.dtype);
  }
  if (is_noop_cast(id)) return use(value.arguments[0]);
  if (value.shared) return shared_slot(id);
  if (is_transposed_load(id)) return names_[id] + "[lane][k]";
  if (is_vector_load(id)) {
    return fmt::format("{}{}[{}]", names_[id], is_direct_load(value) ? vector_subscript() : "",
                       lanes_.is_per_lane(id) ? lane() : "0");
  }
  if (value.kind == ValueKind::Reduce) {
    if (value.statistic == Statistic::None) return running_result(id);
    return running_result(id) + (value.statistic == Statistic::ExpSum ? ".top" : ".total");
  }
  if (passes_.kept.contains(id) && !in_scope_.contains(id))
    return fmt::format("{}{}[{}]", areas_[id], vector_subscript(), lane());
  return names_[id];
}

// Of an f32 <, <=, > or >= between a constant and a value whose range ptxas may know.
std::optional<ValueId> BodyWriter::computed_side_of_comparison(const Value& value) const {
  if (value.op < Pointwise::Lt || value.op > Pointwise::Ge || compute_type(value.operand_type) != DType::F32)
    return std::nullopt;
  const auto origin = [this](ValueId id) {
    const Value* found = &body_.values[id];
    while (found->kind == ValueKind::Apply && (found->op == Pointwise::Copy || found->op == Pointwise::Cast))
      found = &body_.values[found->arguments[0]];
    return found;
  };
  for (const int side : {0, 1}) {
    const Value* own = origin(value.arguments[side]);
    if (own->kind != ValueKind::Literal && own->kind != ValueKind::Load && is_float(own->dtype) &&
        origin(value.arguments[1 - side])->kind == ValueKind::Literal)
      return value.arguments[side];
  }
  return std::nullopt;
}

std::string BodyWriter::applied(const Value& value) const {
  if (value.op == Pointwise::BitCast) {
    return fmt::format("bit_cast<{}>({}({}))", c_type(value.dtype), c_type(value.operand_type),
                       use(value.arguments[0]));
  }
  std::array<std::string, 3> operands;
  for (std::size_t i = 0; i < value.arguments.size(); ++i) {
    const ValueId argument = value.arguments[i];
    DType wanted = compute_type(value.op == Pointwise::Cast ? value.dtype : value.operand_type);
    if (value.op == Pointwise::Where && i == 0) wanted = DType::Bool;
    operands[i] = c_convert(use(argument), compute_type(body_.values[argument].dtype), wanted);
    if (value.op == Pointwise::Neg && operands[i].starts_with('-')) operands[i] = "(" + operands[i] + ")";
  }
  const std::string text =
      fmt::format(fmt::runtime(info_of(value.op).cuda), operands[0], operands[1], operands[2]);
  if (const std::optional<ValueId> side = computed_side_of_comparison(value))
    return fmt::format("is_number({}) && {}", use(*side), text);
  return value.rounds ? fmt::format("{}({})", c_type(value.dtype), text) : text;
}

std::string BodyWriter::expression(ValueId id) const {
  const Value& value = body_.values[id];
  const bool per_lane = lanes_.is_per_lane(id);
  const auto masked = [&](const std::string& text, const std::string& otherwise) {
    return value.mask.empty() ? text
                              : fmt::format("{} ? {} : {}", condition(value.mask, per_lane), text, otherwise);
  };
  switch (value.kind) {
    case ValueKind::Position: return index(value.index, per_lane);
    case ValueKind::Apply: return quotients_.contains(id) ? quotients_.at(id) + "[lane]" : applied(value);
    case ValueKind::SecondResult:
      return running_result(value.arguments[0]) +
             (body_.values[value.arguments[0]].statistic == Statistic::ExpSum ? ".exponentials" : ".squares");
    case ValueKind::Select: return masked(use(value.arguments[0]), use(value.arguments[1]));
    case ValueKind::Subscript:
      return masked(fmt::format("checked_index({}, {})", use(value.arguments[0]), value.extent), "0");
    case ValueKind::Load: {
      const std::string element = fmt::format("{}[{}]", pointer_for(value), offset(value.index, per_lane));
      return masked(c_convert(element, value.dtype, compute_type(value.dtype)),
                    c_literal(std::int64_t{0}, value.dtype));
    }
    default: throw InternalError("a literal or a reduction has no expression");
  }
}

}  // namespace fusescope

#pragma once

#include "engine/graph/graph.h"
#include "engine/lower/index.h"

namespace fusescope {

/// Which of a node's buffers.
enum class Part : std::uint8_t {
  Value,
  Partial,  ///< Scratch, such as a split reduction's partial results.
  Copy,     ///< A collective's own copy of its operand.
  Landed,   ///< An update's value in its input, after passing through a temporary.
  Start,    ///< A partial write's own copy of its base, which its value is written over.
};

/// A buffer, before buffers are numbered.
struct Slot {
  NodeId node{};
  Part part = Part::Value;

  auto operator<=>(const Slot&) const = default;
};

enum class ValueId : std::uint32_t {};

Variable variable_of(ValueId subscript);
ValueId subscript_of(Variable variable);

/// `low <= index < high`.
struct Condition {
  Index index;
  std::int64_t low = 0;
  std::int64_t high = 0;

  auto operator<=>(const Condition&) const = default;
};

/// Holds when all of its conditions do.
using Mask = std::vector<Condition>;

enum class ValueKind : std::uint8_t {
  Literal,
  Position,      ///< `index` as a number.
  Load,          ///< Element `index` of `slot` where `mask` holds, and 0 elsewhere.
  Apply,         ///< `op` of the arguments.
  Select,        ///< The first argument where `mask` holds, and the second elsewhere.
  Subscript,     ///< The argument as a Variable, checked against `extent` where `mask` holds.
  Reduce,        ///< `reduction` of the argument, along each row or down each column.
  SecondResult,  ///< The second result of the argument's `statistic`.
};

/// A reduction that finds a second result in the same pass. Each is a struct of the device prelude.
enum class Statistic : std::uint8_t {
  None,
  ExpSum,   ///< Beside the maximum, the sum of exp(rate * (x - maximum)).
  Moments,  ///< Beside the sum, the sum of squared distances from the mean.
};

/// One scalar of a loop body. It is held in compute_type(dtype).
struct Value {
  ValueKind kind = ValueKind::Literal;
  NodeId node{};
  DType dtype = DType::F32;
  std::vector<ValueId> arguments;
  Scalar literal;
  Index index;
  Mask mask;
  Slot slot;
  Pointwise op = Pointwise::Copy;
  DType operand_type = DType::F32;
  bool rounds = false;   ///< To its 16-bit dtype.
  bool shared = false;   ///< Lives in shared memory.
  bool as_bits = false;  ///< A Load of a narrow float as the unsigned integer `dtype`.
  std::int64_t extent = 0;
  Reduction reduction = Reduction::Sum;  ///< Never Mean.
  bool down_columns = false;
  Statistic statistic = Statistic::None;  ///< Of a Reduce, or of a Load of its partial results.
  double rate = 1;                        ///< An ExpSum's, which is positive.

  // Set by add_value.
  std::vector<ValueId> subscripts;  ///< Those in `index` and `mask`.
  bool by_row = false;
  bool by_column = false;
  int phase = 0;               ///< How many passes it waits for.
  bool after_columns = false;  ///< It waits for a column reduction, and so for every row.
};

/// The bytes of one element as it is loaded, or of a reduction's running result.
int element_bytes(const Value& value);

/// Whether a tensor has one element for each point of the loops, for each row, or for each column.
enum class Level : std::uint8_t { Full, Row, Column };

struct StoreOp {
  Slot slot;
  ValueId value{};
  Index address;  ///< Unused for partial results, whose place depends on the block.
  Level level = Level::Full;
  bool as_bits = false;  ///< The value is an unsigned integer, which a narrow float is stored as.
  /// It is a PartialWrite's, and reaches only some elements of a buffer that holds the others already.
  bool changes_part = false;
  std::optional<ValueId> subscript;   ///< A scatter's, in the address.
  std::optional<Reduction> combines;  ///< With what is there, atomically.
};

/// The values that a store takes.
std::vector<ValueId> operands_of(const StoreOp& store);

/// What a kernel computes, with nothing about threads. With no reduction it has one row, until lower/tiling
/// gives it more.
struct Body {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  IdVector<ValueId, Value> values;  ///< Each after those it needs.
  std::vector<StoreOp> stores;
  /// No row is reduced, so the columns can be gone down again with a reduction's result.
  bool column_passes = false;
  /// It has no reduction, but is best gone through a row at a time.
  bool by_rows = false;
};

ValueId add_value(Body& body, Value value);

/// Marks `roots` and all that they need, without looking past values for which `known` holds.
IdVector<ValueId, bool> needed_for(const Body& body, const std::vector<ValueId>& roots,
                                   const std::function<bool(ValueId)>& known = {});

/// The values that some store needs, in order.
std::vector<ValueId> live_values(const Body& body);

/// Whether some store is a PartialWrite's.
bool changes_parts(const Body& body);
bool reduces_rows(const Body& body);
bool reduces_columns(const Body& body);

/// A load whose address and mask need no other value, so it can be issued before anything is computed.
inline bool is_direct_load(const Value& value) {
  return value.kind == ValueKind::Load && value.subscripts.empty();
}

/// How many times the points are gone through. Stores, and a mixed kernel's column reductions, are in the
/// last pass.
int pass_count(const Body& body);

/// Whether blocks can each reduce a share, and leave the rest to a second kernel.
bool can_split(const Body& body);

struct SplitBody {
  Body first;   ///< Leaves `split` partial results for each result.
  Body second;  ///< Combines them in a fixed order, and computes what follows.
};

SplitBody split_body(const Body& body, std::int64_t split);

/// Whether some address or loop needs more than 32 bits.
bool needs_wide_index(const Body& body);

}  // namespace fusescope

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/import/aten/arguments.h"

namespace fusescope::aten {

/// A call's results. An item of a tuple is empty when the program does not use it.
using Tuple = std::vector<std::optional<NodeId>>;
/// A new value for each tensor of a call's first arguments, each of which is a tensor or a list of them. An
/// in-place op writes them there. Its functional form returns them, nested as those arguments are.
using Updates = std::vector<std::vector<NodeId>>;
using Results = std::variant<NodeId, Tuple, Updates>;

enum class OpKind : std::uint8_t {
  Plain,
  Elementwise,  ///< It also serves the _foreach op of the same name.
  View,         ///< Results that are views of the first argument share its storage.
  MayView,      ///< Like View, but its in-place form writes values, where a View's changes the view.
};

/// How one op is made of primitives. The in-place form, whose name ends in '_', needs no row of its own.
struct OpRow {
  /// With spaces between them. "add" is every overload of aten.add, "max.dim" is one, which takes precedence,
  /// and "prims::iota" is in another namespace.
  std::string_view names;
  std::string_view parameters;  ///< As Arguments takes them.
  Results (*build)(GraphBuilder&, const Arguments&);
  OpKind kind = OpKind::Plain;
};

/// A call's target, such as "aten._foreach_add_.List", taken apart.
struct OpName {
  std::string space;
  std::string op;  ///< Without the underscore of an in-place op.
  std::string overload;
  bool in_place = false;
};
OpName parse_target(std::string_view target);

/// Null for an op that has no row.
const OpRow* find_op(const OpName& name);

using OpRows = std::initializer_list<OpRow>;

struct OpFamily {
  std::string_view title;
  OpRows rows;
};
std::vector<OpFamily> op_families();

// The table, one family a file. GCC 12 fills these in at start-up, so no static initializer may read them.
extern const OpRows kPointwiseRows;
extern const OpRows kFloatFunctionRows;
extern const OpRows kActivationRows;
extern const OpRows kViewRows;
extern const OpRows kCreationRows;
extern const OpRows kIndexingRows;
extern const OpRows kWindowRows;
extern const OpRows kPaddingRows;
extern const OpRows kArrangementRows;
extern const OpRows kSearchRows;
extern const OpRows kResamplingRows;
extern const OpRows kGridRows;
extern const OpRows kScatterRows;
extern const OpRows kRandomRows;
extern const OpRows kReductionRows;
extern const OpRows kExtremeRows;
extern const OpRows kChannelNormRows;
extern const OpRows kDistanceRows;
extern const OpRows kLossRows;
extern const OpRows kOptimizerRows;
extern const OpRows kNormalizationRows;
extern const OpRows kMatmulRows;
extern const OpRows kConvolutionRows;
extern const OpRows kPoolingRows;
extern const OpRows kSortingRows;
extern const OpRows kBagRows;
extern const OpRows kScaledMatmulRows;
extern const OpRows kRecurrentRows;
extern const OpRows kAttentionRows;
extern const OpRows kCollectiveRows;
extern const OpRows kListReductionRows;

/// Applies an elementwise row to each member of the lists among `given`. Other arguments go to every member.
Tuple build_foreach(GraphBuilder& builder, Tensors& tensors, const OpRow& row, const Value::List& given);

}  // namespace fusescope::aten

#pragma once

#include <string>
#include <vector>

#include "engine/import/aten/op_table.h"

namespace fusescope::aten {

/// What a file says of a tensor's type.
struct StatedType {
  TensorType type;
  bool has_strides = false;  ///< Without them, `type` is row-major.
};

/// One call of an ATen op, in whatever format it was written.
struct OpCall {
  Call call;  ///< Its target reads "namespace.op.overload".
  Value::List arguments;
  std::optional<StatedType> stated;  ///< Absent for a tuple, and in a file without types.
  UsedItems used_items;
};

/// Builds a Graph from a sequence of ATen calls. In-place ops become pure, and a call that the op table
/// cannot express becomes opaque. Every method throws UserError with the cause alone; the caller adds the
/// place.
class Importer {
 public:
  Importer() = default;
  Importer(const Importer&) = delete;  // tensors_ refers to builder_
  Importer& operator=(const Importer&) = delete;

  Value input(const std::string& name, const TensorType& type);
  /// A tensor, whose node has the call's name, or a tuple for `item`.
  Value call(const OpCall& call);
  /// An item of what `call` returned. Its node gets the name `name`.
  Value item(const std::string& name, const Value& tuple, std::int64_t index,
             const std::optional<StatedType>& stated);
  /// Tuples among the returned values are flattened, and a value that is not a tensor counts as None.
  [[nodiscard]] Graph finish(const Value& returned) &&;

 private:
  Value build(const OpCall& call);
  Value build_opaque(const OpCall& call);
  Result keep(NodeId node, const Value* viewed);
  Result keep_in_place(NodeId node, const Value& target);
  Value name_result(const Result& result, const std::string& name, const std::optional<StatedType>& stated);
  void collect_nodes(const Value& value, std::vector<NodeId>& nodes);
  void collect_outputs(const Value& value, std::vector<std::optional<NodeId>>& outputs);

  GraphBuilder builder_;
  Tensors tensors_{builder_};
};

}  // namespace fusescope::aten

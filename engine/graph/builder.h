#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/graph/inference.h"

namespace fusescope {

/// Makes a valid Graph out of primitives, inferring each result's type as PyTorch does. It knows no file
/// format. Operands that do not fit throw UserError with the cause alone; the importer adds the place.
///
/// Axes count from 0 (see normalized_axis), and are checked too. A new node belongs to the current call and
/// is named "CALL#op" until it is renamed. Methods documented as "or x" return their operand when they have
/// nothing to do.
class GraphBuilder {
 public:
  const Graph& graph() const { return graph_; }
  TensorType type(NodeId node) const { return graph_[node].type; }
  Shape shape(NodeId node) const { return graph_[node].type.shape; }
  DType dtype(NodeId node) const { return graph_[node].type.dtype; }
  std::size_t rank(NodeId node) const { return graph_[node].type.shape.size(); }

  // Calls and names.

  NodeId input(std::string name, TensorType type);
  /// A Python number that the caller passes: i64, f64 or b8.
  NodeId number_input(std::string name, DType dtype);
  CallId begin_call(Call call);
  /// Makes an earlier call the current one again.
  void resume_call(CallId call) { call_ = call; }
  std::optional<CallId> current_call() const { return call_; }
  /// The current call, to record its typed arguments.
  Call& call() { return graph_.calls[call_.value()]; }
  /// Notes that the current call applies one op to each tensor of a list.
  void mark_foreach();
  /// A node of the current call with this value, free to be renamed: `node` itself if the call made it and
  /// has not claimed it yet, else a Reshape that changes nothing.
  NodeId claim(NodeId node);
  /// The caller keeps names unique, and free of '#'.
  void rename(NodeId node, std::string name);
  /// Names a node of the current call "CALL#role", and returns it. Other nodes keep their names.
  NodeId with_role(NodeId node, std::string_view role);
  /// Chooses the layout of a node that nothing reads yet. Library calls and scans keep theirs.
  void prefer_strides(NodeId node, const Shape& strides);
  /// Adds a sentence to the graph's notes, unless it is there.
  void note(std::string sentence);

  // Elementwise.

  /// `number` may be a node with one element. The result is a tensor in any case.
  NodeId full(DType dtype, const Shape& shape, const Operand& number);
  NodeId iota(DType dtype, std::int64_t count, std::int64_t start = 0, std::int64_t step = 1);
  /// The one element of x as a Python number: i64, f64 or b8.
  NodeId number(NodeId x);
  /// Among numbers alone it gives a number, as wide as Python's. Not for Cast or BitCast. With a dtype, it
  /// works in that whatever the operands' types are, and rounds only its result.
  NodeId pointwise(Pointwise op, const std::vector<Operand>& operands, std::optional<DType> dtype = {});
  /// Or x.
  NodeId cast(NodeId x, DType dtype) { return convert(Pointwise::Cast, x, dtype); }
  /// x's bits as another type of the same size, or x. Not to or from b8.
  NodeId bit_cast(NodeId x, DType dtype);
  /// x's bytes as any other type, or x. Where the sizes differ, the last axis grows or shrinks.
  NodeId reinterpret(NodeId x, DType dtype);
  /// x in its compute type, or x.
  NodeId widen(NodeId x) { return cast(x, compute_type(dtype(x))); }
  NodeId copy(NodeId x) { return pointwise(Pointwise::Copy, {x}); }

  // Views.

  /// Or x.
  NodeId reshape(NodeId x, const Shape& shape);
  NodeId unsqueeze(NodeId x, int axis);
  NodeId permute(NodeId x, const std::vector<int>& axes);
  NodeId transpose(NodeId x, int first, int second);
  /// Or x.
  NodeId expand(NodeId x, const Shape& shape);
  NodeId slice(NodeId x, int axis, std::int64_t start, std::int64_t count, std::int64_t step = 1);
  /// One position of an axis, without that axis.
  NodeId select(NodeId x, int axis, std::int64_t index);
  NodeId flip(NodeId x, std::vector<int> axes);
  NodeId wait(NodeId x);
  /// What the view `view` does to its operand, done to `x`, which has that operand's shape.
  NodeId repeat_view(NodeId view, NodeId x);

  // Data movement.

  /// Parts are promoted to one type. Neighbouring slices of one vector are joined first, so a list of
  /// results that were cut from a vector becomes a view of it again.
  NodeId cat(const std::vector<NodeId>& parts, int axis);
  NodeId slice_scatter(NodeId base, NodeId part, int axis, std::int64_t start, std::int64_t step = 1);
  /// Throws UserError unless `index` could gather from x, or scatter into it.
  void check_index(NodeId x, int axis, NodeId index) const;
  NodeId gather(NodeId x, int axis, NodeId index);
  /// Combines each of `values`, which broadcast to index's shape, into the element of base that the index
  /// names. Not for Mean.
  NodeId scatter(Reduction reduction, NodeId base, int axis, NodeId index, NodeId values);

  // Reductions.

  /// With no axes, a copy or a cast.
  NodeId reduce(Reduction reduction, NodeId x, std::vector<int> axes, bool keep_axes, DType result);
  NodeId list_reduce(Reduction reduction, Pointwise each, const std::vector<NodeId>& tensors);
  /// The running reduction along an axis. Not for Mean.
  NodeId scan(Reduction reduction, NodeId x, int axis, DType result);

  // Library calls. An operand whose layout the library cannot take is copied first.

  /// The result has the operands' type, or if asked their compute type.
  NodeId matmul(NodeId a, NodeId b, std::optional<DType> result = {});
  NodeId all_reduce(NodeId x, Reduction reduction, const ProcessGroup& group = {});
  /// These two need the group's size.
  NodeId all_gather(NodeId x, const ProcessGroup& group);
  NodeId reduce_scatter(NodeId x, Reduction reduction, const ProcessGroup& group);
  /// Sends `sent[i]` rows to rank i, and receives `received[i]` from it. Empty lists mean equal shares.
  NodeId all_to_all(NodeId x, Shape sent, Shape received, ProcessGroup group);
  /// Without a type, the call has a tuple of results or none.
  NodeId opaque(std::vector<NodeId> operands, const std::optional<TensorType>& type);
  NodeId opaque_item(NodeId tuple, const TensorType& type);
  /// What the opaque call leaves in `operand`, which is no view. It lies in the operand's memory, unless
  /// something reads that after the call.
  NodeId opaque_write(NodeId call, NodeId operand);

  // For the makers of other barrier ops.

  /// Adds a node whose operands the caller has checked.
  NodeId add(Node node);
  /// Each is x, or a copy of it if it does not lie as the name says.
  NodeId matmul_operand(NodeId x, std::string_view role);
  NodeId row_major(NodeId x);
  NodeId dense_operand(NodeId x);
  NodeId strided_operand(NodeId x);

  struct FinalValue {
    NodeId input{};
    NodeId value{};  ///< It has the input's shape and dtype.
  };

  /// Adds an Update for each changed input, and a copy for each output that cannot stay a view.
  [[nodiscard]] Graph finish(std::vector<std::optional<NodeId>> outputs,
                             const std::vector<FinalValue>& changed) &&;

 private:
  NodeId add_view(Node view);
  NodeId convert(Pointwise op, NodeId x, DType dtype);
  std::string helper_name(std::string_view owner, std::string_view role);
  NodeId add_collective(Node node, const ProcessGroup& group);
  std::vector<NodeId> join_slices(const std::vector<NodeId>& parts, int axis);
  /// Returns those of `changed` that still need an Update.
  std::vector<FinalValue> resolve_overwrites(const std::vector<std::optional<NodeId>>& outputs,
                                             std::vector<FinalValue> changed);
  void add_update(const FinalValue& change, bool value_is_read);
  NodeId stored_output(NodeId output);

  Graph graph_;
  std::optional<CallId> call_;
  IdVector<NodeId, bool> claimed_;
  std::unordered_map<std::string, int> helpers_;  ///< How often each "CALL#role" has been given out.
};

}  // namespace fusescope

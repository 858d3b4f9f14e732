#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph/composite.h"
#include "engine/graph/convolution.h"
#include "engine/graph/ops.h"
#include "engine/graph/tensor_type.h"
#include "engine/support/ids.h"

namespace fusescope {

/// A literal. Bools are 0 and 1.
using Scalar = std::variant<std::int64_t, double>;

/// The line of the user's model that a dump's comment quotes. Empty when there is no such comment.
struct SourceLine {
  std::string file;
  int line = 0;
  std::string function;
  std::string code;
};

/// One op call in the user's file, before decomposition.
struct Call {
  std::string name;    ///< "var_mean".
  std::string target;  ///< "aten.var_mean.correction".
  int line = 0;        ///< In the graph file.
  SourceLine source;
  bool foreach = false;  ///< It applies one op to each tensor of a list.
  /// It is opaque and its result's type is not known, so its node has no elements.
  bool shape_unknown = false;
  std::optional<Composite> composite;
  std::optional<ConvolutionArguments> convolution;  ///< Of one that is not transposed, or of its backward.
  std::string module;  ///< "layers.0.mlp": the nn.Module that made the call. Empty when it is not known.
};

/// One primitive with one result.
///
/// | op            | inputs     | result                                                                   |
/// |---------------|------------|--------------------------------------------------------------------------|
/// | Full          |            | `literals[0]` everywhere, rounded to the result's type                   |
/// | Iota          |            | `start + i * step`: one axis, an integer type                            |
/// | Pointwise     | broadcast  | `pointwise` of the operands, converted to compute_type(`operand_type`)   |
/// | Update        | value      | the value, which is also left in the input `updates`; same shape, dtype  |
/// | Reshape       | x          | x's elements in row-major order                                          |
/// | Permute       | x          | axis i is x's `axes[i]`                                                  |
/// | Expand        | x          | x broadcast                                                              |
/// | Slice         | x          | `start + i * step` along `axes[0]`; step > 0                             |
/// | Flip          | x          | x reversed along `axes`                                                  |
/// | Wait          | x          | x, once its collective has finished                                      |
/// | Cat           | parts      | the parts along `axes[0]`; all have the result's rank and dtype          |
/// | SliceScatter  | base, part | base, with part at `start + i * step` along `axes[0]`; one dtype         |
/// | Gather        | x, index   | x with index's values as the coordinate on `axes[0]`; index's shape      |
/// | Scatter       | base,      | base, with each value combined by `reduction` into the element that has  |
/// |               | index,     | its index as the coordinate on `axes[0]`, and rounded each time. Index   |
/// |               | values     | and values have one shape; base and values have one dtype                |
/// | Reduce        | x          | `reduction` over the sorted `axes`, which the shape drops or keeps as 1; |
/// |               |            | x is converted to the compute type of the result first                   |
/// | ListReduce    | any shapes | element i is `reduction` (Sum, Max) of `pointwise` (Copy, Abs, Square)   |
/// |               |            | of input i; the result is f32 or f64, and so is the arithmetic           |
/// | Scan          | x          | the running `reduction` along `axes[0]`, converted as for Reduce. x is   |
/// |               |            | dense, and the result has its axis order                                 |
/// | Sort          | x          | the i64 positions that sort x along `axes[0]`, stably, with NaN largest. |
/// |               |            | Where the result is shorter than x, the first of them                    |
/// | Matmul        | a, b       | [m, k] x [k, n], or both with a leading batch axis; one float dtype.     |
/// |               |            | The result has that, or its compute type                                 |
/// |               | a, b and   | or FP8 matrices, a row-major and b column-major, times f32 scales: both  |
/// |               | two scales | 0-d, or [m, 1] and [1, n]. The result has 16 or 32 bits. Runs of `step`  |
/// |               |            | products may be added in the tensor cores' own, lower precision          |
/// | GroupedMatmul | a, b, ends | a product for each group. The i32 `ends` cut the rows of a 2-d a, the    |
/// |               |            | columns of a 2-d b, or the inner axis when both are 2-d                  |
/// | Convolution   | two of     | the third of them, as `convolution` says; one float dtype                |
/// |               | x, w, y    |                                                                          |
/// | AllReduce     | x          | `reduction` over the ranks of `group`                                    |
/// | AllGather     | x          | every rank's x along axis 0. A lone rank repeats its own                 |
/// | ReduceScatter | x          | this rank's share of axis 0 of AllReduce. A lone rank takes the first    |
/// | AllToAll      | x          | the rows that the ranks send to this one, as `splits` says (groups.h)    |
/// | Opaque        | any        | unknown. With tuple results it has no elements, and OpaqueItems follow   |
/// | OpaqueItem    | an Opaque  | one of its results, or what it leaves in the operand `overwrites`        |
///
/// Gather and Scatter convert no negative index: one outside its axis is an error.
struct Node {
  /// The file's name for this value, or "NODE#role" for one made by decomposition. Unique in the graph.
  std::string name;
  Op op = Op::Input;
  std::vector<NodeId> inputs;
  /// An input's strides are its real layout. For the rest, they give the axis order of the dense buffer
  /// that the node has if it is stored. Matmul, AllGather and ReduceScatter results are row-major.
  TensorType type;
  std::optional<CallId> call;  ///< Absent for inputs.

  Pointwise pointwise = Pointwise::Copy;
  DType operand_type = DType::F32;
  /// One entry for each operand of a Pointwise node; an empty entry stands for the next of `inputs`.
  std::vector<std::optional<Scalar>> literals;
  Reduction reduction = Reduction::Sum;
  std::vector<int> axes;
  std::int64_t start = 0;
  std::int64_t step = 1;
  bool descending = false;
  std::optional<Convolution> convolution;
  NodeId updates{};  ///< An Input whose elements do not overlap. No input has two Updates.
  int group = 0;     ///< Of a collective: its position in the graph's `groups`.
  /// Of an AllToAll: the rows that it sends to each rank, then those that it receives from each. Empty when
  /// all are equal.
  Shape splits;
  /// It has no axes, and stands for a Python number that is known only at run time. It is promoted as a
  /// number is, and a caller passes a number for such an input.
  bool is_number = false;
  /// Of an OpaqueItem: the node, not a view, whose memory the call may write this value over. It has the same
  /// type, and nothing that reads it depends on the call.
  std::optional<NodeId> overwrites;
  /// Of a Scatter: the values take the place of what is there. Of several for one element, any may stay.
  bool replaces = false;
  /// Not 0 if it is stored by changing a part of another tensor: its PartialWrite's number of steps.
  int write_steps = 0;
};

/// Ranks that take part in a collective together.
struct ProcessGroup {
  std::string name;
  std::int64_t size = 0;            ///< 0 when the file does not say.
  std::int64_t traced_rank = 0;     ///< The rank in the group that the graph was traced on.
  std::vector<std::int64_t> ranks;  ///< Its members among all the ranks, if the file lists them.
};

/// A size that PyTorch reads from a tensor at run time. The graph is right only while that has this value.
struct DataSize {
  std::string symbol;  ///< "u0".
  NodeId read_from{};  ///< It has one element.
  std::int64_t value = 0;
};

/// What an input holds, as its storage (in its own strides, little-endian): the bytes themselves, or where
/// those of a large one lie.
struct InputData {
  NodeId input{};
  std::string bytes;
  std::string file;    ///< An absolute path. Empty when `bytes` has the data.
  std::string member;  ///< Of a zip archive, or empty.
  std::int64_t offset = 0;
  std::int64_t modified = 0;  ///< The file's time when the graph was read, in nanoseconds.
};

/// The values that an input is seeded with, both ends included.
struct InputRange {
  NodeId input{};
  double low = 0;
  double high = 0;
};

/// A tensor or a number that the graph's caller passes.
struct PassedInput {
  std::string name;
  NodeId node{};            ///< The Input that holds its elements.
  std::int64_t offset = 0;  ///< Of its first element in that node's memory, in bytes.
  TensorType type;
  /// The node is a vector of all of a storage, and this is a window on it, perhaps of another dtype.
  bool is_window = false;
  /// The node that has the last value of all of `node`, if the graph writes to that: an Update, or an
  /// OpaqueItem.
  std::optional<NodeId> final_value;
};

/// A passed tensor that is not an Input itself, because the graph needs its whole storage: it writes what
/// another input reads, or reaches beyond the tensor's own elements.
struct InputWindow {
  std::string name;
  std::size_t position = 0;  ///< Among passed_inputs.
  NodeId storage{};
  std::int64_t offset = 0;  ///< In bytes.
  TensorType type;
};

/// A pure dataflow graph: a node that reads an input sees its value from before any Update.
struct Graph {
  std::string file;  ///< As the user named it.
  IdVector<CallId, Call> calls;
  IdVector<NodeId, Node> nodes;                ///< Each after its inputs.
  std::vector<NodeId> inputs;                  ///< In the signature's order.
  std::vector<std::optional<NodeId>> outputs;  ///< In the return's order; empty for None.
  /// The inputs on the file's "# donated:" line; absent when it has none.
  std::optional<std::vector<NodeId>> donated;
  /// Inputs that share their storage with another input.
  std::vector<NodeId> aliased;
  std::vector<InputWindow> windows;   ///< By position.
  std::vector<InputData> input_data;  ///< Weights and constants that the file gives.
  std::vector<InputRange> ranges;
  std::vector<ProcessGroup> groups;
  std::vector<DataSize> data_sizes;
  /// Sentences for the user on what the import assumed, or on how the graph differs from what PyTorch runs.
  std::vector<std::string> notes;

  const Node& operator[](NodeId id) const { return nodes[id]; }
};

/// What the caller passes, in the signature's order.
std::vector<PassedInput> passed_inputs(const Graph& graph);

/// The node in whose memory `node` lies because opaque calls write in place: itself, for most nodes.
NodeId first_overwritten(const Graph& graph, NodeId node);

/// The nodes that read each node, in order, without repeats.
IdVector<NodeId, std::vector<NodeId>> users_of(const Graph& graph);

/// The node under any views.
NodeId base_of(const Graph& graph, NodeId node);

/// The node called `name`; for a call with tuple results, the nodes that it made. Empty for an unknown name.
std::vector<NodeId> nodes_named(const Graph& graph, std::string_view name);

/// What the node does, in a word: "add", "sum", "permute", or an opaque call's target.
std::string op_label(const Graph& graph, NodeId node);

/// The names of the opaque calls' ops, such as "convolution", without repeats.
std::vector<std::string> opaque_ops(const Graph& graph);

}  // namespace fusescope

#pragma once

#include <exception>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/import/aten/op_table.h"
#include "engine/import/aten/opaque_types.h"

namespace fusescope::aten {

/// What a file says of a tensor's type.
struct StatedType {
  TensorType type;
  bool has_strides = false;  ///< Without them, `type` is row-major.
  /// Its dtype, such as c64, has no DType, so `type` only has the right size. Calls on it, but for
  /// views, are opaque.
  bool stands_in = false;
  std::string foreign_dtype;  ///< The one that it stands in for, as FX text spells it: "c64", "f8e8m0fnu".
};

/// Where a file says that an input lies.
struct InputPlace {
  std::string storage;      ///< The same for inputs that share one. Empty when the file does not say.
  std::int64_t bytes = 0;   ///< Of all of the storage, or 0 when the file does not say.
  std::int64_t offset = 0;  ///< In the input's elements.
  bool has_offset = false;  ///< The file says so, even if it names no storage and the offset is 0.
};

/// What a first reading found that a graph needs of an input's storage.
struct StorageNeed {
  std::optional<TensorType> vector;  ///< The storage is an input as a whole (see InputWindow), of this type.
  bool lacks_offset = false;  ///< A view counts from its start, and the file does not say where that is.
};
using WholeStorages = std::map<std::string, StorageNeed>;

/// Thrown by Importer::finish for a graph that has to be read again, by an importer that is given these.
struct NeedsWholeStorages : std::exception {
  explicit NeedsWholeStorages(WholeStorages needed) : storages(std::move(needed)) {}
  WholeStorages storages;
};

/// Calls `read(const WholeStorages&)`, which makes an Importer with them and finishes it, once or twice.
template <typename Read>
auto with_whole_storages(const Read& read) {
  try {
    return read(WholeStorages{});
  } catch (const NeedsWholeStorages& needed) {
    return read(needed.storages);
  }
}

/// An op that one argument goes through before a call, as x[1:] does in "x[1:] = y".
struct Preparation {
  std::size_t argument = 0;
  std::string target;
  Value::List others;  ///< The op's arguments after that one.
};

/// One call of an ATen op, in whatever format it was written.
struct OpCall {
  Call call;  ///< Its target reads "namespace.op.overload".
  Value::List arguments;
  std::optional<StatedType> stated;  ///< Absent for a tuple, and in a file without types.
  UsedItems used_items;
  std::vector<Preparation> preparations;
  /// Whether a call that does not give the stated type is opaque, rather than an error. That suits one
  /// translated from Python, which has more rules than the op table.
  bool trusts_stated = false;
  /// It is aten.index with 0-d indices, and stands for Python's x[i], which is a view of x.
  bool picks_a_view = false;
  /// It is Python's arithmetic on numbers, whose result is a number too. An ATen op makes a tensor of it.
  bool among_numbers = false;
  /// The positions of the arguments that it writes to, if the file says. An op outside ATen may otherwise
  /// write to all of them.
  std::optional<std::vector<std::size_t>> written;
};

/// A call of `target` with the name and the place of `call`.
OpCall op_call(Call call, std::string target, Value::List arguments);

/// What an opaque call may do to its arguments' storages.
struct Effects {
  /// Nothing says what the op does, so it may write to any tensor that it is given, and return a view of any.
  bool is_unknown = false;
  /// Its written_argument is among `written`. Otherwise only those elements change, to the call's result.
  bool writes_result = false;
  std::vector<TensorId> written;
  std::vector<TensorId> viewed;  ///< Its results may be views of these.
};

Effects effects_of(const OpCall& call, bool is_graph_functional);

/// The tensor, or the list of tensors, that a view op's results are views of. Null if the call lacks it.
const Value* viewed_argument(const OpCall& call);

/// Where a call's result goes: the first argument of an in-place op, or the argument `out`. Else null.
const Value* written_argument(const OpCall& call);

/// Builds a Graph from a sequence of ATen calls. In-place ops become pure, and a call that the op table
/// cannot express becomes opaque. Every method throws UserError with the cause alone; the caller adds the
/// place.
class Importer {
 public:
  Importer() = default;
  explicit Importer(WholeStorages whole) : whole_(std::move(whole)) {}
  Importer(const Importer&) = delete;  // tensors_ refers to builder_
  Importer& operator=(const Importer&) = delete;

  Value input(const std::string& name, const TensorType& type) { return input(name, StatedType{type}, {}); }
  Value input(const std::string& name, const StatedType& stated, const InputPlace& place);
  /// A Python number that the caller passes, of the kind of `dtype`. Its value holds a TensorId, as that of
  /// any number does that is known only at run time, such as the result of a call of aten.item.
  Value number_input(const std::string& name, DType dtype);
  /// Says that the graph has been functionalized, so that ops outside ATen write to no argument and return
  /// no view.
  void assume_functional() { is_functional_ = true; }
  /// A tensor, whose node has the call's name, or a tuple for `item`.
  Value call(const OpCall& call);
  /// An item of what `call` returned. Its node gets the name `name`.
  Value item(const std::string& name, const Value& tuple, std::int64_t index,
             const std::optional<StatedType>& stated);
  /// Adds a sentence to the graph's notes, unless it is there.
  void note(std::string sentence) { builder_.note(std::move(sentence)); }
  /// Has the tensor seeded from `low` to `high`, if it is an input or a view of one.
  void seed_between(TensorId tensor, std::int64_t low, std::int64_t high);
  const Graph& graph() const { return builder_.graph(); }
  NodeId node_of(TensorId tensor) { return tensors_.read(tensor); }
  /// Empty for what is not a tensor of a known type.
  std::optional<TensorType> type_of(const Value& value);
  /// Where a tensor lies in its storage. Empty for what is no tensor, or has no strides.
  std::optional<Layout> layout_of(const Value& value) const;
  /// Whether it is a tensor whose dtype has no DType (see StatedType).
  bool stands_in(const Value& value) const;
  /// Tuples among the returned values are flattened, and a value that is not a tensor counts as None.
  [[nodiscard]] Graph finish(const Value& returned) &&;

 private:
  /// The inputs that lie in one storage.
  struct InputStorage {
    std::int64_t bytes = 0;
    std::vector<NodeId> nodes;    ///< One for each input, or the storage's own.
    std::vector<Layout> layouts;  ///< Of those that are no windows.
    std::optional<TensorId> whole;
    Tensors::Offset offset = Tensors::Offset::Stated;
    bool has_strides = false;
  };

  /// The operands that an opaque call's results may be views of.
  struct PossibleViews {
    std::vector<TensorId> operands;
    bool keeps_dtype = false;
  };

  /// A view at a position that is known only at run time. Its tensor holds a copy of the elements.
  struct PickedView {
    TensorId source{};
    Value::List indices;
  };

  // importer.cpp
  void add_picked_view(TensorId view, const OpCall& call);
  void write(TensorId tensor, NodeId value);
  Value build_or_opaque(const OpCall& call);
  Value prepared(const Preparation& step, const Value& argument);
  OpCall as_view(const OpCall& call) const;
  Value change_view(const OpCall& call);
  Value build(const OpCall& call);
  NodeId as_returned(NodeId node, const OpCall& call, const OpName& target);
  void lay_out_result(const Value& result, const OpCall& call, const OpName& target);
  Value keep_results(const Results& results, const OpCall& call, const OpName& target, bool are_views);
  Value keep_updates(const Updates& updates, const OpCall& call, bool in_place);
  Result keep(NodeId node, const Value* viewed);
  Result keep_in_place(NodeId node, const Value& target);
  Value name_result(const Result& result, const std::string& name, const std::optional<StatedType>& stated);
  void collect_outputs(const Value& value, std::vector<std::optional<NodeId>>& outputs);

  // importer_inputs.cpp
  TensorId add_window(const std::string& name, const Layout& layout, InputStorage& storage,
                      const TensorType& vector);
  void require_whole_storages(const std::vector<GraphBuilder::FinalValue>& changed) const;
  void describe_inputs(Graph& graph) const;

  // importer_opaque.cpp
  void collect_operands(const Value& value, std::vector<NodeId>& nodes);
  NodeId add_opaque(const OpCall& call, const Effects& effects, const std::optional<TensorType>& type);
  Result keep_opaque(NodeId node, NodeId call);
  Value build_opaque_in_place(const OpCall& call, const Effects& effects, const Value& written);
  Value build_opaque(const OpCall& call);
  Value opaque_item(const std::string& name, NodeId call, std::int64_t index,
                    const std::optional<StatedType>& stated);
  void describe_unknowns(Graph& graph) const;

  // importer_stand_ins.cpp
  bool is_known(const Value& value) const;
  bool involves_stand_in(const OpCall& call) const;
  Value as_stand_in(Value result, std::string_view dtype);
  Value build_with_stand_in(const OpCall& call);

  WholeStorages whole_;
  bool is_functional_ = false;
  std::vector<InputRange> ranges_;
  GraphBuilder builder_;
  Tensors tensors_{builder_};
  std::map<std::string, InputStorage> input_storages_;
  std::vector<InputWindow> windows_;
  std::size_t passed_count_ = 0;
  std::map<TensorId, std::string> stand_ins_;  ///< With their foreign dtypes.
  std::map<TensorId, PickedView> picked_views_;
  std::map<NodeId, PossibleViews> possible_views_;
  std::map<NodeId, ItemTypes> item_types_;       ///< Of the opaque calls with tuple results that have a rule.
  std::map<NodeId, std::string> untyped_items_;  ///< The name of an item that has no type, by its call.
  std::set<NodeId> unknown_;                     ///< The opaque calls whose untyped results are used.
};

}  // namespace fusescope::aten

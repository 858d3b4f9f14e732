#pragma once

#include "engine/codegen/passes.h"
#include "engine/codegen/writer.h"
#include "engine/lower/demand.h"
#include "engine/schedule/shared_memory.h"

namespace fusescope {

/// Which vectors a thread handles. This is all that a kernel family tells the BodyWriter about threads.
struct ThreadMap {
  int vectors = 1;
  std::string
      variable;       ///< "row" or "col": the one that differs from vector to vector. Empty if neither does.
  std::string start;  ///< Its value for the first vector.
  std::int64_t stride = 0;
  std::string guard;   ///< Whether a vector exists; empty if all do.
  std::string length;  ///< Of a row, when vectors may hang over its ends.
  std::string step;    ///< The iteration, in a loop over a row that is kept in shared memory.
  std::string staged;  ///< Whether this iteration's vectors are in the ring, when only some iterations' are.
};

/// What a body refers to outside itself.
struct Bindings {
  std::map<Slot, std::string> pointers;
  std::map<ValueId, std::string> literals;       ///< Those that come from a table or a variable.
  std::map<Slot, std::string> store_conditions;  ///< For stores that not every block does.
  bool wide_index = false;
};

/// Writes a body's statements, for every kernel family. The code expects the family to declare `row` and
/// `col`, other than the ThreadMap's variable.
class BodyWriter {
 public:
  BodyWriter(Writer& out, const Graph& graph, const Body& body, const LaunchShape& shape, Bindings bindings);

  Writer& out() const { return out_; }
  const Body& body() const { return body_; }
  const LaunchShape& shape() const { return shape_; }
  const Lanes& lanes() const { return lanes_; }
  const Passes& passes() const { return passes_; }
  /// "u32" or "u64".
  std::string_view index_type() const { return bindings_.wide_index ? "u64" : "u32"; }
  /// blockIdx.x, in the index type.
  std::string block_index() const { return bindings_.wide_index ? "u64(blockIdx.x)" : "blockIdx.x"; }
  const std::string& pointer(Slot slot) const { return bindings_.pointers.at(slot); }
  /// A reduction's running result, and its slots in shared memory.
  const std::string& result(ValueId reduction) const { return names_[reduction]; }
  std::string slots(ValueId reduction) const;
  std::string index(const Index& index, bool per_lane = false) const;

  /// Declares a constant of the index type.
  void declare(std::string_view name, const std::string& value);
  void declare_shared();
  /// Starts the running results of a pass's row reductions, or of its column reductions.
  void declare_results(const Pass& pass, bool down_columns);
  /// The values that a thread computes once, when `phase` row reductions are done.
  void write_invariants(int phase);
  /// Declares the map's variable, if it has one vector. Call it before the functions below.
  void start(const ThreadMap& map);
  /// Starts the copies into the ring's slots for iteration `step`.
  void write_prefetch(const ThreadMap& map);
  void write_loads(const Pass& pass, const ThreadMap& map);
  void write_pass(const Pass& pass, const ThreadMap& map);
  void write_loads_and_pass(const Pass& pass, const ThreadMap& map);
  /// The stores of one value a row, which one thread does.
  void write_row_stores();
  /// Writes `statements` once for each vector that exists; `k` counts the vectors when there are several.
  void for_each_vector(const ThreadMap& map, const std::function<void()>& statements);

 private:
  std::string hint_for(ValueId id) const;
  bool is_noop_cast(ValueId id) const;
  /// Of a Load or a StoreOp.
  std::string pointer_for(const auto& access) const {
    return access.as_bits ? "as_bits(" + pointer(access.slot) + ")" : pointer(access.slot);
  }
  /// "if (...) ", or nothing.
  std::string before_store(const StoreOp& store) const;
  DType stored_dtype(const StoreOp& store) const;
  Stride stride_of(const Value& load) const { return lanes_.stride_of(load.index, load.mask); }
  bool is_vector_load(ValueId id) const;
  bool is_transposed_load(ValueId id) const;
  bool is_transposed_store(const StoreOp& store) const;
  std::string lane() const { return shape_.vector > 1 ? "lane" : "0"; }
  static std::string extent_of(int vectors) { return vectors > 1 ? fmt::format("[{}]", vectors) : ""; }
  std::string vector_subscript() const { return map_.vectors > 1 ? "[k]" : ""; }
  /// The number of this vector among the thread's, in the given iteration.
  std::string vector_number(const std::string& step) const;
  std::string offset(const Index& at, bool per_lane = false) const;
  std::string address(const std::string& base, const Index& at) const;

  std::string condition(const Mask& mask, bool per_lane) const;
  std::string ring_slot(ValueId id) const;
  std::string shared_slot(ValueId id) const;
  std::string running_result(ValueId reduction) const;
  std::string use(ValueId id) const;
  std::string expression(ValueId id) const;
  std::string applied(const Value& value) const;
  std::optional<ValueId> computed_side_of_comparison(const Value& value) const;

  /// Arrays that a pass fills lane by lane, and then uses whole.
  struct LaneArrays {
    std::map<Slot, std::string> stores;
    std::map<ValueId, std::string> terms;  ///< Of statistics.
  };

  /// With `only_inside`, it skips the lanes that hang over an end of their row.
  void for_each_lane(bool only_inside, const std::function<void()>& statements);
  std::string write_demand(ValueId load);
  void write_load(ValueId id, const std::string& target, bool from_ring = false);
  void write_transposed_load(ValueId id, const ThreadMap& map);
  void write_value(ValueId id);
  bool divides_whole_vector(ValueId id) const;
  void write_vector_division(ValueId id);
  LaneArrays declare_lane_arrays(const Pass& pass);
  bool has_lane_accesses(const Pass& pass, const LaneArrays& arrays) const;
  void write_term(ValueId reduction, const LaneArrays& arrays);
  void write_lanes(const Pass& pass, const LaneArrays& arrays);
  void write_vector(const Pass& pass);
  void write_transposed_stores(const Pass& pass, const ThreadMap& map);

  Writer& out_;
  const Graph& graph_;
  const Body& body_;
  LaunchShape shape_;
  Bindings bindings_;
  Lanes lanes_ = lanes_of(body_, shape_);
  Passes passes_ = plan_passes(body_, shape_, lanes_);
  SharedLayout layout_ = lay_out_shared(body_, shape_);
  std::vector<ValueId> live_ = live_values(body_);
  std::map<ValueId, Demand> demands_;
  IdVector<ValueId, std::string> names_;
  IdVector<ValueId, std::string> areas_;  // in shared memory, or the registers of a kept value
  ThreadMap map_;
  std::map<Slot, std::string> squares_;       // of the transposed stores
  std::map<ValueId, std::string> quotients_;  // of the divisions that the pass does a vector at a time
  std::set<ValueId> in_scope_;                // computed by the pass being written
};

}  // namespace fusescope

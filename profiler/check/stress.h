#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/reference/ranges.h"
#include "engine/reference/stress_sets.h"
#include "profiler/check/comparator.h"
#include "profiler/check/poison.h"

namespace fusescope::checking {

/// Runs a group again on other values, which it writes straight into the operands. So it reaches a kernel
/// deep in a model as well as the first. It then puts back what the buffers held.
class StressTester {
 public:
  /// The group has just run, and collectives in flight use the buffers `busy`.
  StressTester(LoadedProgram& loaded, const Inputs& inputs, const Comparator& comparator,
               const Poisoner& poisoner, const CheckedGroup& group, const std::vector<BufferId>& busy,
               const reference::StressBudget& budget);

  /// Equal for groups that run the same code for the same ops on the same sets, as those of equal layers do.
  std::string key() const;

  /// Whether the device has the memory to try any set.
  bool has_room() const { return has_room_; }

  /// `coverage` is that of the graph's own inputs, for each buffer that the group writes. It stops at the
  /// first set that fails.
  StressResult run(std::vector<reference::Coverage> coverage);

 private:
  struct Operand {
    BufferId buffer{};
    NodeId node{};
    std::vector<NodeId> nodes;  ///< All that the buffer stands for: two, for an update's.
    reference::Use use;
    bool is_fixed = false;  ///< It must keep its values.
  };
  /// What the operands that an index depends on are given. Each is tried if the one before goes out of range.
  enum class Indices : std::uint8_t { Drawn, OnlyBoundaries, Kept };

  void find_operands(const std::vector<BufferId>& busy);
  std::int64_t unjudged() const;
  void try_all_sets();
  void cover_the_rest();
  void try_set(const reference::StressSet& set, bool adds_coverage);
  reference::Value original_of(const Operand& operand) const;
  NodeValues write_operands(const reference::StressSet& set, Indices indices);
  void draw(const Operand& operand, const reference::StressSet& set, Indices indices);
  void place_spike(const Operand& operand, const reference::StressSet& set, const std::string& element);
  std::vector<reference::Value> run_launches(const reference::StressSet& set);
  std::vector<reference::Difference> compare(const std::vector<reference::Value>& actual,
                                             const reference::Expectation& expected,
                                             const reference::StressSet& set) const;
  void report(const Written& written, const reference::Difference& difference,
              const reference::StressSet& set, const NodeValues& given);

  LoadedProgram& loaded_;
  Device& device_ = loaded_.device();
  const Graph& graph_ = loaded_.graph();
  const Program& program_ = loaded_.program();
  const Inputs& inputs_;
  const Comparator& comparator_;
  const Poisoner& poisoner_;
  const CheckedGroup& group_;
  std::span<const Launch> launches_ = std::span(program_.launches).first(group_.end).subspan(group_.first);
  reference::Uses uses_;
  std::vector<Operand> operands_;
  std::vector<reference::StressSet> sets_;
  bool is_own_ = false;
  bool has_room_ = true;
  std::map<BufferId, reference::Value> held_;  ///< What the buffers held before any set.
  std::vector<reference::Coverage> coverage_;
  StressResult result_;
};

}  // namespace fusescope::checking

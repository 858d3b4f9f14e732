#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/reference/slabs.h"
#include "profiler/check/buffer_history.h"
#include "profiler/check/check_cache.h"

namespace fusescope::checking {

/// Compares what a program wrote with the reference, and adds each comparison to a report.
class Comparator {
 public:
  Comparator(const LoadedProgram& loaded, const Inputs& inputs, const BufferHistory& history,
             double slab_bytes, CheckReport& report)
      : loaded_(loaded), inputs_(inputs), history_(history), slab_bytes_(slab_bytes), report_(report) {}

  bool has_failures() const;

  /// The reference's value of each buffer that the group writes. Throws reference::IndexError.
  reference::Expectation expected_of(const CheckedGroup& group, const NodeValues& operands,
                                     const std::optional<reference::Ranks>& ranks = {}) const;
  std::vector<reference::Difference> compare(const CheckedGroup& group,
                                             const reference::Expectation& expected);
  /// Reports what `compare` gave for an equal group.
  void report(const CheckedGroup& group, const std::vector<reference::Difference>& differences);

  /// Reports each operand of which there is no copy, and which no longer holds what was written to it, as the
  /// fault of what came `when`. Returns whether there is none.
  bool check_operands_intact(const CheckedGroup& group, std::string_view when);

  /// Each result must be the graph's node, and still be as it was written.
  void check_results(const std::vector<Result>& results, CheckCache& cache);
  void check_inputs_untouched();

 private:
  reference::Expectation evaluate(const std::vector<NodeId>& nodes, const NodeValues& given,
                                  const std::optional<reference::Ranks>& ranks) const;
  void report(const std::string& name, std::optional<int> launch, const reference::Difference& difference);
  void report_lost(std::string name, std::optional<int> launch, BufferId id, std::string detail);

  const LoadedProgram& loaded_;
  Device& device_ = loaded_.device();
  const Graph& graph_ = loaded_.graph();
  const Program& program_ = loaded_.program();
  const Inputs& inputs_;
  const BufferHistory& history_;
  double slab_bytes_;
  CheckReport& report_;
};

}  // namespace fusescope::checking

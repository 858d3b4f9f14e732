#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <variant>

namespace fusescope {

namespace reference {

// Defined in step_*.h.
struct MapStep;
struct GatherStep;
struct FoldStep;
struct FinishStep;
struct ScanStep;
struct LinkStep;
struct ScatterStep;
struct MatmulStep;
struct GroupedStep;
struct MergeStep;
struct SeedStep;
struct CompareStep;

using Step = std::variant<const MapStep*, const GatherStep*, const FoldStep*, const FinishStep*,
                          const ScanStep*, const LinkStep*, const ScatterStep*, const MatmulStep*,
                          const GroupedStep*, const MergeStep*, const SeedStep*, const CompareStep*>;

}  // namespace reference

/// Where the reference keeps its tensors and runs its steps: the host, or a GPU. Work is done in order.
class ReferenceMachine {
 public:
  virtual ~ReferenceMachine() = default;

  /// The memory may be released while steps that use it are still queued.
  virtual std::shared_ptr<std::byte> allocate(std::int64_t bytes) = 0;
  /// Waits for the steps before it.
  virtual void download(std::span<std::byte> to, const std::byte* from) = 0;
  /// Calls `run_item(step, i)` for each i below the step's `items`, in any order.
  virtual void run(reference::Step step) = 0;
};

/// A machine for tensors in host memory. It calls `poll` during each step, which may throw to abandon
/// it.
std::unique_ptr<ReferenceMachine> make_host_machine(std::function<void()> poll = {});

}  // namespace fusescope

#pragma once

#include "engine/memory/lifetimes.h"

namespace fusescope {

/// The rules for one buffer overwriting another. Its arguments must outlive it.
class OverwriteRules {
 public:
  OverwriteRules(const Dataflow& flow, const Tasks& tasks, const Lifetimes& lifetimes)
      : flow_(flow), tasks_(tasks), lifetimes_(lifetimes) {}

  /// Why the launch that writes `result` may not put it where `target` is.
  std::optional<Refusal> why_not(BufferId result, BufferId target) const;

  /// For a pair that is allowed: whether the kernel's threads must wait for each other before they store.
  bool needs_sync(BufferId result, BufferId target) const;

 private:
  enum class Hazard : std::uint8_t { None, NeedsSync, Race };

  std::optional<Refusal> why_not_part_of(const PartialWrite& write, BufferId target) const;
  std::optional<Refusal> why_kept(BufferId result, BufferId target) const;
  std::optional<Refusal> why_not_free(BufferId result, BufferId target) const;
  std::optional<NodeId> partial_write_over(BufferId target) const;
  std::optional<Refusal> why_still_read(BufferId result, BufferId target) const;
  Hazard hazard_in_launch(BufferId result, BufferId target) const;
  static Hazard hazard_of(const Body& body, const LaunchShape& shape, const StoreOp& store,
                          const Value& load);
  NodeId reader_in(int task, BufferId buffer) const;

  const Dataflow& flow_;
  const Tasks& tasks_;
  const Lifetimes& lifetimes_;
};

}  // namespace fusescope

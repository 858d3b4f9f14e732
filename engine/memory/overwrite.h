#pragma once

#include "engine/memory/lifetimes.h"

namespace fusescope {

/// The rules for one buffer overwriting another. It looks at its arguments as they are at each call.
class OverwriteRules {
 public:
  OverwriteRules(const Dataflow& flow, const std::vector<Task>& tasks, const Lifetimes& lifetimes);

  /// Why the launch that writes `result` may not put it where `target` is.
  std::optional<Refusal> why_not(BufferId result, BufferId target) const;

  /// For a pair that is allowed: whether the kernel's threads must wait for each other before they store.
  bool needs_sync(BufferId result, BufferId target) const;

 private:
  enum class Hazard : std::uint8_t { None, NeedsSync, Race };

  std::optional<Refusal> why_kept(BufferId result, BufferId target) const;
  std::optional<Refusal> why_still_read(BufferId result, BufferId target) const;
  Hazard hazard_in_launch(BufferId result, BufferId target) const;
  static Hazard hazard_of(const Body& body, const LaunchShape& shape, const StoreOp& store,
                          const Value& load);
  NodeId reader_in(int task, BufferId buffer) const;

  const Dataflow& flow_;
  const std::vector<Task>& tasks_;
  const Lifetimes& lifetimes_;
  /// Every load of each buffer, as its task, body and value.
  IdVector<BufferId, std::vector<std::tuple<int, int, ValueId>>> loads_;
};

}  // namespace fusescope

#pragma once

#include <algorithm>
#include <any>
#include <memory>

#include "engine/schedule/launch_shape.h"

namespace fusescope {

class Implementation;

/// A launch before its buffers have addresses and its kernel has source. It says nothing of its place in a
/// plan, so plans share it.
struct Task {
  /// A load that some store needs.
  struct Load {
    Slot slot;
    std::size_t body = 0;
    ValueId value{};

    auto operator<=>(const Load&) const = default;
  };

  const Implementation* implementation = nullptr;
  std::string name;  ///< Not yet unique. Empty for the second launch of a split reduction.
  std::vector<NodeId> nodes;
  std::vector<NodeId> calls;  ///< The barrier ops that it runs.
  std::vector<Slot> reads;
  std::vector<Slot> writes;
  std::map<Slot, TensorType> scratch;  ///< The type of each Partial slot that it writes.
  KnobValues asked;                    ///< The launch knobs that decisions set.

  bool communicates = false;  ///< With other ranks.
  bool overlaps = false;      ///< It runs on a stream of its own.
  bool only_copies = false;   ///< It moves updates into their inputs.
  bool copies_base = false;   ///< It copies the base of a partial write, which the rest of its group does.

  bool stages = false;  ///< It only fills a scratch buffer for the call after it.

  /// None for a call. A list has a body for each member. In any other kernel, those after the first are side
  /// loops, which store an inspected value that the kernel's own loops do not cover.
  std::vector<Body> bodies;
  std::optional<Body> unsplit;  ///< Of the first launch of a split reduction: what both compute.
  std::vector<Load> loads;      ///< Sorted.
  bool is_list = false;
  LaunchShape shape;
  std::any details;  ///< What its implementation worked out, which nothing else reads.
};

/// Tasks in the order that they run. A split reduction's two have the same group, as have a
/// partial write and the copy of its base.
class Tasks {
 public:
  void add(int group, std::shared_ptr<const Task> task) {
    groups_.push_back(group);
    tasks_.push_back(std::move(task));
  }
  void replace(std::size_t index, Task task) {
    tasks_[index] = std::make_shared<const Task>(std::move(task));
  }

  std::size_t size() const { return tasks_.size(); }
  const Task& operator[](std::size_t index) const { return *tasks_[index]; }
  const std::shared_ptr<const Task>& shared(std::size_t index) const { return tasks_[index]; }
  int group(std::size_t index) const { return groups_[index]; }
  /// The task that has the group's knobs: its first, copies aside.
  std::size_t leader_of(int group) const {
    std::size_t index = std::ranges::lower_bound(groups_, group) - groups_.begin();
    while (tasks_.at(index)->copies_base || tasks_[index]->stages) ++index;
    return index;
  }
  const Task& first_of(int group) const { return *tasks_[leader_of(group)]; }

 private:
  std::vector<int> groups_;
  std::vector<std::shared_ptr<const Task>> tasks_;
};

/// The elements that one block of a list reduction takes.
inline constexpr std::int64_t kListReduceChunk = 16384;

}  // namespace fusescope

#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "profiler/check/results.h"
#include "profiler/results/capacity.h"

namespace fusescope::checking {

using NodeValues = std::map<NodeId, reference::Value>;

/// A buffer that a launch writes, on its way to being compared.
struct Written {
  BufferId buffer{};
  int launch = 0;
  reference::Value snapshot;
};

/// The launches of one group, which are checked as one: only together do they compute whole nodes.
struct CheckedGroup {
  int first = 0;
  int end = 0;
  std::vector<BufferId> reads;
  NodeValues operands;  ///< What it reads, as it was when written.
  std::vector<Written> written;
  std::vector<BufferId> uncopied;  ///< The reads whose operands are the program's own memory.
};

/// What each buffer of a running program held when it was written: a digest, and its value until its last
/// reader. That is a copy, if the CheckMemory keeps copies. Otherwise it is the buffer itself, which the
/// digest vouches for, until a launch is about to overwrite it.
class BufferHistory {
 public:
  BufferHistory(const LoadedProgram& loaded, const std::vector<Result>& results, const CheckMemory& memory);

  /// The group that starts at launch `first`. It takes over the values that no later launch reads.
  CheckedGroup next_group(int first);
  /// Of what `launch` has just written for `group`.
  void take(CheckedGroup& group, int launch);
  /// Of the inputs, which have just been written.
  void take_inputs();

  /// The nodes that `buffers` held. An update's buffer also stands for the value that it was set to, unless
  /// that is among those `computed` by the reader.
  NodeValues values_in(const std::vector<BufferId>& buffers, const std::set<NodeId>& computed) const;
  /// Those that no longer hold what they were given. Scratch does not count.
  std::set<BufferId> changed_among(std::vector<BufferId> buffers) const;
  /// Whether the buffer's value is the buffer itself.
  bool is_uncopied(BufferId id) const;
  bool has_content(BufferId id) const { return digests_[id].has_value(); }
  /// Which node the buffer was given, with what layout and bits.
  std::string content_of(BufferId id) const;

 private:
  bool is_overwritten(BufferId id, int first, int end) const;
  void copy_what_is_overwritten(const CheckedGroup& group);
  reference::Value value_now(BufferId id, bool needs_copy) const;
  void take_digests(const std::vector<BufferId>& buffers);
  std::vector<Digest> digests_now(const std::vector<BufferId>& buffers) const;

  const LoadedProgram& loaded_;
  const Graph& graph_ = loaded_.graph();
  const Program& program_ = loaded_.program();
  CheckMemory memory_;
  IdVector<BufferId, int> last_reader_;  ///< The launch count for a result's buffer.
  IdVector<BufferId, std::optional<Digest>> digests_;
  std::map<BufferId, reference::Value> values_;
};

/// What a buffer holds now, in its layout.
reference::Value copy_of(const LoadedProgram& loaded, BufferId id, bool on_host = false);
void put_back(const LoadedProgram& loaded, BufferId id, const reference::Value& copy);

std::vector<BufferId> input_buffers(const Program& program);

}  // namespace fusescope::checking

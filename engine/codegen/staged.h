#pragma once

#include "engine/codegen/writer.h"
#include "engine/memory/lifetimes.h"

namespace fusescope {

/// The threads in each block of a scan.
inline constexpr int kStagedBlock = 256;

/// Writes the frame of a scan: pointers from a table, and two stages in one launch. Blocks number
/// themselves in the order that they start, so one of the second stage waits only for blocks that are
/// running.
class StagedKernel {
 public:
  StagedKernel(Writer& out, const Graph& graph, const Lifetimes& lifetimes)
      : out_(out), graph_(graph), lifetimes_(lifetimes) {}

  /// Each declares a pointer to a tensor's first element, and returns its name.
  std::string operand(NodeId node);
  std::string result(Slot slot);

  /// Declares `block`, which counts the blocks of its stage, and with two stages `is_first`.
  void write_block_number(std::int64_t first_blocks, std::int64_t second_blocks);
  /// All threads of a block must reach one of these.
  void write_end_of_first() const;
  void write_wait_for_first() const;

  KernelCall kernel() const;

 private:
  Writer& out_;
  const Graph& graph_;
  const Lifetimes& lifetimes_;
  std::vector<TableWord> table_{1};  // the first word holds two counters: blocks started, and blocks ended
  std::int64_t first_blocks_ = 0;
  std::int64_t blocks_ = 0;
};

/// Writes its statements and returns the Kernel without its source.
KernelCall write_scan(Writer& out, const Graph& graph, NodeId scan, const Lifetimes& lifetimes);

std::string scan_summary(const Graph& graph, NodeId scan);

}  // namespace fusescope

#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "engine/support/error.h"

// How much a file may hold. Each limit is far above what real models need, and keeps a damaged or mistaken
// file from filling the memory or the stack. docs/limits.md lists them.
namespace fusescope {

/// No other reading of the input would do better, so a reader need not try one.
class OverLimit : public UserError {
 public:
  using UserError::UserError;
};

struct Limit {
  std::int64_t most = 0;
  std::string_view excess;  ///< What is wrong past it.
  bool is_bytes = false;

  /// "the graph has too many nodes: 400001, and the limit is 400000".
  std::string refusal(std::int64_t figure) const;

  /// Throws OverLimit with the cause alone.
  void check(std::integral auto figure) const {
    if (std::cmp_greater(figure, most)) throw OverLimit(refusal(static_cast<std::int64_t>(figure)));
  }
  /// Throws OverLimit with the place too. A binary file has line 0.
  void check(std::integral auto figure, const std::string& file, int line = 0) const {
    if (std::cmp_greater(figure, most)) refuse(static_cast<std::int64_t>(figure), file, line);
  }
  [[noreturn]] void refuse(std::int64_t figure, const std::string& file, int line) const;
};

namespace limits {

// Files. A .pt2 archive and an ONNX model's external data may have any size, as they are read in place.
inline constexpr Limit kTextBytes{256L << 20, "the file is too large", true};
inline constexpr Limit kOnnxBytes{(2L << 30) - 1, "the model is too large without external data", true};
inline constexpr Limit kDataBytes{16L << 30, "the data file is too large", true};
inline constexpr Limit kPipeBytes{256L << 20, "too much comes through the pipe", true};
inline constexpr Limit kLines{8'000'000, "the file has too many lines"};
inline constexpr Limit kGraphs{100'000, "the file has too many graphs"};
inline constexpr Limit kFolderEntries{50'000, "the folder has too many files to search"};

// Traces, which are read as a stream.
inline constexpr Limit kTraceBytes{8L << 30, "the trace is too large", true};
inline constexpr Limit kTraceEvents{20'000'000, "the trace has too many events"};
inline constexpr Limit kTraceValueBytes{16L << 20, "a value in the trace is too large", true};
inline constexpr Limit kTraceTextBytes{512L << 20, "the trace has too many different names", true};
inline constexpr Limit kRanks{4096, "the capture has too many traces"};

// Archives.
inline constexpr Limit kProgramBytes{256L << 20, "the archive's JSON is too large", true};
inline constexpr Limit kExpandedBytes{512L << 20, "the archive expands too far", true};
/// A member of over `kAlwaysExpanded` bytes may be `kMaxExpansion` times its stored size. Indented JSON
/// shrinks about 50 times, and a small member may shrink more, as one of zeros does.
inline constexpr std::uint64_t kMaxExpansion = 200;
inline constexpr std::uint64_t kAlwaysExpanded = 64L << 20;

// Graphs.
inline constexpr Limit kCalls{200'000, "the graph has too many calls"};
inline constexpr Limit kNodes{400'000, "the graph decomposes into too many nodes"};
inline constexpr Limit kValues{8'000'000, "the file lists too many values"};
inline constexpr Limit kListItems{4'000'000, "the graph's lists expand to too many items"};
inline constexpr Limit kPieces{100'000, "the tensor is split into too many pieces"};
inline constexpr Limit kSymbols{10'000, "the graph has too many symbolic sizes"};
inline constexpr Limit kGroups{256, "the graph has too many process groups"};
inline constexpr Limit kArithmeticSteps{20'000'000, "the arithmetic on symbols takes too many steps"};
inline constexpr Limit kReadings{200, "the graph is read too often for its symbols to suit its assertions"};
inline constexpr Limit kNameLength{4096, "a name has too many characters"};
/// The rest of a line that quotes the model's source is dropped.
inline constexpr std::size_t kLongestQuote = 1000;

// Sizes. Within these, no product or sum of sizes, strides or bytes overflows 64 bits.
inline constexpr Limit kRank{64, "a tensor has too many axes"};
inline constexpr std::int64_t kMaxElements = 1L << 44;
inline constexpr Limit kGraphBytes{1L << 60, "the graph's tensors together are too large", true};

// Nesting, which bounds every reader's recursion.
inline constexpr Limit kBracketDepth{64, "brackets are nested too deeply"};
inline constexpr Limit kExpressionDepth{400, "the expression is nested too deeply"};
inline constexpr Limit kJsonDepth{512, "the JSON nests too deeply"};
inline constexpr Limit kSubgraphDepth{30, "subgraphs are nested too deeply"};
inline constexpr Limit kFunctionDepth{64, "functions and branches are nested too deeply"};

}  // namespace limits
}  // namespace fusescope

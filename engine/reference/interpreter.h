#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/reference/machine.h"
#include "engine/reference/value.h"
#include "engine/support/error.h"

namespace fusescope::reference {

/// The data makes a gather or a scatter go outside its axis.
class IndexError : public UserError {
 public:
  using UserError::UserError;
};

/// The processes that take part in collectives.
struct Ranks {
  int rank = 0;
  int count = 1;
  /// Puts every rank's `bytes` at `from` one after another at `to`. A lone rank needs none.
  std::function<void(std::byte* to, const std::byte* from, std::int64_t bytes)> gather;
};

/// A node's value, if it is given rather than computed. Every input must be.
using KnownValues = std::function<std::optional<Value>(NodeId)>;

/// Computes `targets` from the nearest known values, one node at a time in fp64, and frees each value after
/// its last use. It shares no code with the compiler. An opaque result that is not known may be anything, and
/// so may a collective's when there are no `ranks`. Throws IndexError.
[[nodiscard]] std::vector<Value> interpret(ReferenceMachine& machine, const Graph& graph,
                                           const std::vector<NodeId>& targets, const KnownValues& known,
                                           const std::optional<Ranks>& ranks = Ranks{});

}  // namespace fusescope::reference

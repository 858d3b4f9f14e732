#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/graph.h"

// The graph as a sequence of tokens, one for each call, in which repeats are searched for.
namespace fusescope::layers {

/// Equal for the same op on the same types. Names, lines and literals do not count.
using Token = std::uint64_t;

Token token_of(const Node& node);

/// The calls that have nodes, in the file's order. The vectors are parallel.
struct CallSequence {
  explicit CallSequence(const Graph& graph);

  std::vector<CallId> calls;
  std::vector<std::vector<NodeId>> nodes;
  std::vector<Token> tokens;
  std::vector<int> live_before;  ///< How many earlier calls this one or a later one reads.
};

struct FoundCall {
  int position = 0;          ///< In the sequence.
  std::optional<int> place;  ///< In the layer. Absent for a call that the layer's typical repeat lacks.
};

struct FoundRepeat {
  int number = 0;
  std::vector<FoundCall> calls;  ///< In order, and never none.
};

struct FoundLayer {
  std::string path;  ///< The module that holds the repeats, with a dot after it: "layers.".
  std::vector<FoundRepeat> repeats;
};

/// The numbered children of a module that make nearly the same calls.
std::vector<FoundLayer> layers_by_module(const Graph& graph, const CallSequence& sequence);

/// The stretches of calls that follow each other nearly unchanged. Their paths are empty.
std::vector<FoundLayer> layers_by_structure(const CallSequence& sequence);

}  // namespace fusescope::layers

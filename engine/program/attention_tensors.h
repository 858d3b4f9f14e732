#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/graph/graph.h"
#include "engine/program/attention_call.h"

namespace fusescope {

/// Why no AttentionCall can stand for the attention call, if none can: "its scale is known only at run time".
std::optional<std::string> why_no_attention_call(const Graph& graph, const Composite& call);

/// The buffer of a node that is no view. Empty for a result that is not stored.
using BufferOf = std::function<std::optional<BufferId>(NodeId)>;

/// For a call that can have one. A forward's output must be stored.
AttentionCall attention_call(const Graph& graph, const Composite& call, const BufferOf& buffer_of);

}  // namespace fusescope

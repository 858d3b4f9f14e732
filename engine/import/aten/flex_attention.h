#pragma once

#include <functional>
#include <optional>
#include <string>

#include "engine/import/aten/score_mod.h"

namespace fusescope::aten {

/// Reads the subgraph that `graph` stands for, with `prefix` before its names, and hands each of its calls to
/// `mod`. Throws Unsupported if there is no such subgraph, or it takes other arguments.
using ReadSubgraph = std::function<Value(const Value& graph, const std::string& prefix,
                                         const Value::List& arguments, ScoreMod& mod)>;

/// Decomposes flex_attention or its backward as eager PyTorch does, into calls that are named "CALL.step".
/// Returns the tuple. Empty for any other call, and for one whose subgraphs do more than arithmetic on
/// scalars and look-ups.
std::optional<Value> flex_attention(Importer& importer, const OpCall& op, const ScoreMod::Make& make,
                                    const ReadSubgraph& read);

}  // namespace fusescope::aten

#pragma once

#include <map>
#include <string>

#include "engine/import/pt2/schema.h"

namespace fusescope::pt2 {

/// What a program's inputs and outputs are for.
struct Signature {
  /// For each input that is a parameter, a buffer or a constant, its name in the module.
  std::map<std::string, std::string> weights;
  /// For each position among the outputs that is not returned, the input that it is written to; empty for a
  /// token.
  std::map<std::size_t, std::string> not_returned;
};

Signature read_signature(const Json& graph_module);

}  // namespace fusescope::pt2

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/import/fx/graph_finder.h"
#include "engine/import/fx/sizes.h"

namespace fusescope::fx {

/// How a runnable file makes one input. With neither a dtype nor a scalar, it is some other object.
struct ReproInput {
  Annotation type;
  std::string_view storage;            ///< Inputs with one storage alias each other.
  std::optional<std::int64_t> sample;  ///< The value that a symbolic scalar had.
};

/// A tensor of the module.
struct ReproConstant {
  Annotation type;
  std::optional<double> value;  ///< Of one with a single element, to about four digits.
};

/// What fx_graph_runnable.py or a repro.py says besides the graph. The views point into the snippets.
struct Repro {
  std::vector<ReproInput> inputs;  ///< One for each parameter, or none.
  std::map<std::string_view, ReproConstant> constants;
  SymbolValues symbols;
  bool matched_by_order = false;  ///< Whether only their order told which symbol a value belongs to.
};

/// Reads the statements in `setup`. `parameters` are the graph's, whose annotations, if it has any, tell
/// which symbol each scalar input stands for. Throws LocatedError.
Repro parse_repro(const std::vector<Snippet>& setup, const std::vector<Statement>& parameters,
                  const std::string& file);

}  // namespace fusescope::fx

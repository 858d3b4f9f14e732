#pragma once

#include <optional>
#include <set>
#include <string>

#include "app/export/export.h"
#include "app/export/torch_tensors.h"
#include "engine/program/program.h"

namespace fusescope::exporting {

/// All that the launches add to a module.
struct TorchLaunches {
  std::string code;  ///< What runs inside the op: _PRELUDE, _KERNELS, _GROUPS and _queue_plan().
  std::set<std::string_view> templates;  ///< They follow the runtime.
  std::set<std::string> remarks;         ///< Paragraphs of the docstring.
};

TorchLaunches torch_launches(const ExportSource& source, const ModuleTensors& tensors,
                             const std::string& module_name);

/// Where the plan keeps the element that a size is read from. Empty if it never stores that.
std::optional<TensorRef> place_of(const DataSize& size, const Graph& graph, const Program& program);

}  // namespace fusescope::exporting

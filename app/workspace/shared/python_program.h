#pragma once

#include <string>

#include "engine/support/error.h"

namespace fusescope {

/// Whether it is Python that someone wrote, such as a model, and not a graph that PyTorch printed.
bool is_python_program(const std::string& path);

/// The user opened such a program.
struct NeedsCapture : UserError {
  explicit NeedsCapture(const std::string& path);

  std::string command;  ///< It records the program's graphs.
};

}  // namespace fusescope

#pragma once

#include <string>

namespace fusescope {

/// The bytes of a graph's file. Throws UserError.
std::string read_content(const std::string& path);

}  // namespace fusescope

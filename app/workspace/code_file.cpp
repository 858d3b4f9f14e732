#include "app/workspace/code_file.h"

#include <fmt/core.h>

#include "engine/compile.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope {

std::string launch_code(int index, const Launch& launch) {
  if (launch.listing.source.empty()) {
    return line_comment(fmt::format("Launch {}: {} ({}, no generated code). {}", index, launch.name,
                                    name_of(launch.kind), launch.summary));
  }
  const Kernel& kernel = launch.kernel;
  return fmt::format("// Launch {}: {}<<<{}, {}, {}>>>\n{}", index, launch.name, kernel.grid, kernel.block,
                     kernel.shared_bytes, trim(launch.listing.source));
}

std::string program_code(const Program& program) {
  std::string code(device_prelude());
  for (int index = 0; const Launch& launch : program.launches)
    code += fmt::format("\n{}\n", launch_code(index++, launch));
  return code;
}

}  // namespace fusescope

// `fusescope apply` as a child process, for the window: a capture changes its process's environment.
#pragma once

#include <functional>
#include <stop_token>
#include <string>

#include "app/core/apply/backend_options.h"

namespace fusescope {

struct ApplyRun {
  std::string capture;
  std::string line;    ///< The user's command, for /bin/sh.
  std::string run_in;  ///< An absolute path, as `output` and the schedules are.
  std::string output;  ///< A folder that was made for this run, and holds only its schedules.
  BackendOptions options;
};

/// Blocks, and returns its exit status. `show` gets the last lines of what it has written so far. After
/// `stop` it ends all that the command started, and throws Cancelled. The output is removed then, and if
/// nothing was recorded in it. Throws UserError.
int run_apply_process(const ApplyRun& run, const std::function<void(const std::string&)>& show,
                      const std::stop_token& stop);

}  // namespace fusescope

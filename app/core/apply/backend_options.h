// What `apply` gives to torch.compile's "fusescope" back end.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

namespace fusescope {

inline constexpr std::array kKernelChoices{"auto", "fusescope", "inductor"};

/// What is empty is left to the script, or to the back end's default.
struct BackendOptions {
  std::vector<std::string> schedules;  ///< Files.
  std::vector<std::string> decisions;
  std::string kernels;
};

/// As JSON, for the recorder. The paths are absolute, as the script may change its folder.
std::string encode_for_recorder(const BackendOptions& options);

/// The call that does the same in a script that runs in `folder`. `scripts_own` are the options that the
/// script already has, with their values in Python.
std::string python_line(const BackendOptions& options, const std::string& folder,
                        const std::map<std::string, std::string>& scripts_own);

/// The folder of the Python package that came with this program. Throws UserError if it is missing.
std::string python_package();

/// A name in `folder` that nothing has yet: "step-applied", or else "step-applied-2" and so on.
std::string applied_folder_for(const std::string& capture, const std::string& folder);

}  // namespace fusescope

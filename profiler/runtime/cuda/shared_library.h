#pragma once

#include <string>
#include <string_view>

namespace fusescope {

/// One of NVIDIA's libraries. The worker links none of them, so that it starts, and emulates, where they are
/// not installed. Keep one in a function's static: it is never unloaded.
class SharedLibrary {
 public:
  /// Looks for `soname` in the process, among PyTorch's packages, in $LD_LIBRARY_PATH, in the toolkit of this
  /// build, where the system's loader looks, and under $CUDA_HOME, $CUDA_PATH and /usr/local/cuda. `title`
  /// names it in errors. Does not throw.
  SharedLibrary(std::string_view title, const std::string& soname);

  /// Why it cannot be used and what would help, or nothing when it can.
  const std::string& why_missing() const { return why_missing_; }
  /// Throws DeviceError when the library or the function is missing.
  void* find(const char* function) const;

 private:
  std::string title_;
  void* handle_ = nullptr;
  std::string why_missing_;
};

}  // namespace fusescope

// A header may define a function's name as that of its newest version, which this step expands.
#define FUSESCOPE_NAME_OF(function) #function

/// `function` of `library`, with the type that its header declares, looked up once for each place of use:
/// `FUSESCOPE_FUNCTION(nvrtc(), nvrtcVersion)(&major, &minor)`. Throws as `find` does.
#define FUSESCOPE_FUNCTION(library, function)                               \
  [] {                                                                      \
    static void* const found = (library).find(FUSESCOPE_NAME_OF(function)); \
    return reinterpret_cast<decltype(&(function))>(found);                  \
  }()

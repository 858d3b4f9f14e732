#include "profiler/runtime/cuda/shared_library.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "engine/support/text.h"
#include "profiler/results/device_error.h"
#include "profiler/support/process.h"

namespace fusescope {
namespace {

/// The empty path stands for the loader's own search. The toolkit of the build comes before it, because
/// another minor version of a library may differ from the headers.
std::vector<std::filesystem::path> library_folders() {
  std::vector<std::filesystem::path> folders;
  for (const std::string& folder :
       split(environment("LD_LIBRARY_PATH") + ":" + FUSESCOPE_CUDA_LIBRARY_PATH, ':')) {
    if (!folder.empty()) folders.emplace_back(folder);
  }
  folders.emplace_back();
  for (const std::filesystem::path toolkit :
       {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    if (toolkit.empty()) continue;
    for (const char* folder : {"lib64", "lib", "extras/CUPTI/lib64"}) folders.push_back(toolkit / folder);
  }
  return folders;
}

}  // namespace

SharedLibrary::SharedLibrary(std::string_view title, const std::string& soname) : title_(title) {
  // A host such as PyTorch may have loaded its own, and the parts of two copies do not mix.
  handle_ = dlopen(soname.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (handle_ != nullptr) return;
  std::string cause;
  for (const std::filesystem::path& folder : library_folders()) {
    const std::filesystem::path path = folder / soname;
    std::error_code unreadable;
    if (!folder.empty() && !std::filesystem::exists(path, unreadable)) continue;
    handle_ = dlopen(path.c_str(), RTLD_LAZY);
    if (handle_ != nullptr) return;
    // What is wrong with a file that is there says more than that the loader found none.
    if (cause.empty() || !folder.empty()) cause = dlerror();
  }
  why_missing_ = fmt::format("{} cannot be loaded ({}); install it, or name its folder in LD_LIBRARY_PATH",
                             title_, cause);
}

void* SharedLibrary::find(const char* function) const {
  if (handle_ == nullptr) throw DeviceError(why_missing_);
  void* found = dlsym(handle_, function);
  if (found == nullptr) throw DeviceError(fmt::format("this {} is too old: it has no {}", title_, function));
  return found;
}

}  // namespace fusescope

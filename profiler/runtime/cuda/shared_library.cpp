#include "profiler/runtime/cuda/shared_library.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "engine/support/text.h"
#include "profiler/results/device_error.h"
#include "profiler/support/process.h"

namespace fusescope {
namespace embedded {
extern const char* const cuda_library_path;
}  // namespace embedded

namespace {

/// In the `nvidia` folders that app/python/fusescope/cuda_libraries.py names. Some libraries have no version
/// in their name, so the packages of another CUDA are left out.
std::vector<std::filesystem::path> pytorchs_library_folders() {
  const std::string packages = CUDART_VERSION < 13000 ? "cuda_nvrtc cuda_cupti cublas cudnn nccl"
                                                      : fmt::format("cu{} cudnn nccl", CUDART_VERSION / 1000);
  std::vector<std::filesystem::path> folders;
  for (const std::filesystem::path nvidia : split(environment("FUSESCOPE_NVIDIA_PACKAGES"), ':')) {
    if (nvidia.empty()) continue;
    for (const std::string& package : split(packages, ' ')) folders.push_back(nvidia / package / "lib");
  }
  return folders;
}

/// The empty path stands for the loader's own search. The toolkit of the build comes before it, because
/// another minor version of a library may differ from the headers.
std::vector<std::filesystem::path> library_folders() {
  std::vector<std::filesystem::path> folders = pytorchs_library_folders();
  for (const std::string& folder :
       split(environment("LD_LIBRARY_PATH") + ":" + embedded::cuda_library_path, ':')) {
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

bool is_in_library_path(const std::filesystem::path& name) {
  return std::ranges::any_of(split(environment("LD_LIBRARY_PATH"), ':'), [&](const std::string& folder) {
    std::error_code unreadable;
    return std::filesystem::exists(folder / name, unreadable);
  });
}

/// cuDNN 9.19 takes its parts from $LD_LIBRARY_PATH before its own folder, unless they are loaded already.
/// Each comes after those that it links.
void keep_cudnn_whole(const std::filesystem::path& cudnn) {
  for (const char* part :
       {"graph", "ops", "cnn", "adv", "heuristic", "engines_precompiled", "engines_runtime_compiled"}) {
    const std::string name = fmt::format("libcudnn_{}.so{}", part, cudnn.extension().string());
    if (is_in_library_path(name)) dlopen((cudnn.parent_path() / name).c_str(), RTLD_LAZY);
  }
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
    if (handle_ != nullptr) {
      if (path.stem() == "libcudnn.so") keep_cudnn_whole(path);
      return;
    }
    // What is wrong with a file that is there says more than that the loader found none.
    if (cause.empty() || !folder.empty()) cause = dlerror();
  }
  why_missing_ = fmt::format(
      "{} cannot be loaded ({}); install it or PyTorch for CUDA {}, or name its folder in LD_LIBRARY_PATH",
      title_, cause, CUDART_VERSION / 1000);
}

void* SharedLibrary::find(const char* function) const {
  if (handle_ == nullptr) throw DeviceError(why_missing_);
  void* found = dlsym(handle_, function);
  if (found == nullptr) throw DeviceError(fmt::format("this {} is too old: it has no {}", title_, function));
  return found;
}

}  // namespace fusescope

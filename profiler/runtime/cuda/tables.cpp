// Tables reach the GPU as a kernel's parameters. A copy would not do: a CUDA graph keeps only its source's
// address.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "profiler/runtime/cuda/runtime.h"

namespace fusescope {
namespace {

constexpr std::size_t kWordsPerLaunch = 480;  // parameters of over 4 KiB are slower to launch

constexpr const char* kWriteWords = R"(struct Words {{ long long at[{}]; }};
extern "C" __global__ void write_table(long long* to, const __grid_constant__ Words words) {{
  to[threadIdx.x] = words.at[threadIdx.x];
}}
)";

}  // namespace

TableWriter table_writer(CudaRuntime& runtime) {
  const std::string source = fmt::format(fmt::runtime(kWriteWords), kWordsPerLaunch);
  std::shared_ptr<const Module> module = runtime.modules.loaded.get(source).value_or(nullptr);
  if (!module) {
    module = std::make_shared<const Module>(compile_source(source, runtime.target.architecture));
    runtime.modules.loaded.insert(source, module);
  }
  return [module, kernel = module->function("write_table")](
             std::byte* to, std::span<const std::int64_t> words, cudaStream_t stream) {
    for (std::size_t done = 0; done < words.size(); done += kWordsPerLaunch) {
      const auto part = words.subspan(done, std::min(kWordsPerLaunch, words.size() - done));
      std::array<std::int64_t, kWordsPerLaunch> parameter{};
      std::ranges::copy(part, parameter.begin());
      std::byte* place = to + done * sizeof(std::int64_t);
      std::array<void*, 2> parameters{static_cast<void*>(&place), parameter.data()};
      check(cudaLaunchKernel(kernel, dim3(1), dim3(part.size()), parameters.data(), 0, stream),
            "writing a table");
    }
  };
}

}  // namespace fusescope

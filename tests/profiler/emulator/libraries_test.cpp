#include <gmock/gmock.h>

#include "profiler/support/process.h"
#include "tests/support/paths.h"

#ifdef FUSESCOPE_HAS_CUDA
#include <dlfcn.h>

#include <cmath>
#include <cstdlib>
#include <fstream>

#include "profiler/runtime/cuda/nvrtc.h"
#include "profiler/runtime/cuda/shared_library.h"
#endif

namespace fusescope {
namespace {

TEST(CudaLibraries, TheWorkerNeedsNoneToStart) {
  const CommandResult needed = run_command({"ldd", testing::program_path("fusescope-worker")});
  ASSERT_THAT(needed.output, ::testing::HasSubstr("libc.so"));
  EXPECT_THAT(needed.output,
              ::testing::Not(::testing::ContainsRegex("lib(cuda|nvrtc|cupti|cublas|nccl|nvperf)")));
}

#ifdef FUSESCOPE_HAS_CUDA

TEST(CudaLibraries, AMissingLibraryOrFunctionIsNamed) {
  using ::testing::HasSubstr;
  const SharedLibrary absent("cuNONE", "libcunone.so.1");
  EXPECT_THAT(absent.why_missing(), HasSubstr("cuNONE cannot be loaded (libcunone.so.1"));
  EXPECT_THROW(absent.find("cos"), DeviceError);

  static const SharedLibrary maths("libm", "libm.so.6");
  EXPECT_EQ(FUSESCOPE_FUNCTION(maths, fabsf)(-2), 2);
  EXPECT_THAT([] { maths.find("fastest_cos"); },
              ::testing::ThrowsMessage<DeviceError>(HasSubstr("no fastest_cos")));
}

TEST(CudaLibraries, ALibraryIsLookedForUnderCudaHome) {
  const testing::TempDir toolkit;
  std::filesystem::create_directories(toolkit.path() / "extras/CUPTI/lib64");
  const std::string damaged = toolkit.write("extras/CUPTI/lib64/libcunone.so.1", "not a library");
  setenv("CUDA_HOME", toolkit.path().c_str(), 1);
  EXPECT_THAT(SharedLibrary("cuNONE", "libcunone.so.1").why_missing(), ::testing::HasSubstr(damaged));
}

/// Builds a library with this soname in `folder`, whose `origin` is the folder's name.
void make_library(const std::filesystem::path& folder, const std::string& soname) {
  std::filesystem::create_directories(folder);
  std::ofstream(folder / "origin.c") << "const char origin[] = " << folder << ";";
  const CommandResult built =
      run_command({"cc", "-shared", "-Wl,-soname," + soname, folder / "origin.c", "-o", folder / soname});
  ASSERT_EQ(built.exit_status, 0) << built.output;
}

TEST(CudaLibraries, PyTorchsCudnnAndItsPartsComeBeforeThoseOfTheLibraryPath) {
  const testing::TempDir place;
  const std::filesystem::path pytorchs = place.path() / "nvidia/cudnn/lib";
  const std::filesystem::path toolkits = place.path() / "toolkit";
  for (const std::filesystem::path& folder : {pytorchs, toolkits}) {
    make_library(folder, "libcudnn.so.1");
    make_library(folder, "libcudnn_graph.so.1");
  }
  setenv("FUSESCOPE_NVIDIA_PACKAGES", ("/absent/nvidia:" + place.path().string() + "/nvidia").c_str(), 1);
  setenv("LD_LIBRARY_PATH", toolkits.c_str(), 1);

  EXPECT_EQ(static_cast<const char*>(SharedLibrary("cuDNN", "libcudnn.so.1").find("origin")), pytorchs);
  void* part = dlopen("libcudnn_graph.so.1", RTLD_LAZY | RTLD_NOLOAD);
  ASSERT_NE(part, nullptr);
  EXPECT_EQ(static_cast<const char*>(dlsym(part, "origin")), pytorchs);
}

TEST(Nvrtc, TakesANewerGpuOfAKnownFamilyAndNamesAnyOther) {
  const Cubin cubin = compile_kernel(R"(extern "C" __global__ void fused_kernel(float* y) {
    int unused;  // a warning quotes these 999 registers
    *y = 1;
  })",
                                     91);
  EXPECT_THAT(cubin.facts.registers, ::testing::Optional(::testing::Lt(32)));
  EXPECT_THAT(why_nvrtc_cannot_compile(990), ::testing::HasSubstr("does not know sm_990"));
}

#endif

}  // namespace
}  // namespace fusescope

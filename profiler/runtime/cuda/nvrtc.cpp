#include "profiler/runtime/cuda/nvrtc.h"

#include <fmt/core.h>
#include <nvrtc.h>

#include <cstdlib>

#include "engine/codegen/architecture.h"
#include "engine/compile.h"
#include "engine/support/text.h"
#include "profiler/runtime/cuda/shared_library.h"
#include "profiler/runtime/cuda/status.h"
#include "profiler/support/disk_cache.h"
#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope {
namespace {

constexpr const char* kDialect = "--std=c++17";

const SharedLibrary& nvrtc_library() {
  static const SharedLibrary library("NVRTC", fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000));
  return library;
}

#define NVRTC(function) FUSESCOPE_FUNCTION(nvrtc_library(), function)

void check_nvrtc(nvrtcResult status, std::string_view call) {
  if (status != NVRTC_SUCCESS)
    throw DeviceError(fmt::format("{}: {}", call, NVRTC(nvrtcGetErrorString)(status)));
}

/// Major and minor. It may be another release than the headers'.
std::pair<int, int> loaded_release() {
  std::pair<int, int> release;
  check_nvrtc(NVRTC(nvrtcVersion)(&release.first, &release.second), "nvrtcVersion");
  return release;
}

/// NVRTC asks the system's loader for this, which may not know its folder but takes what is already loaded.
void load_builtins() {
  const auto [major, minor] = loaded_release();
  static const SharedLibrary builtins("NVRTC's builtins",
                                      fmt::format("libnvrtc-builtins.so.{}.{}", major, minor));
}

/// A GPU also runs machine code for an earlier minor version of its architecture, so it may be newer than
/// NVRTC.
std::optional<int> nearest_known(int architecture) {
  int count = 0;
  check_nvrtc(NVRTC(nvrtcGetNumSupportedArchs)(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> ascending(count);
  check_nvrtc(NVRTC(nvrtcGetSupportedArchs)(ascending.data()), "nvrtcGetSupportedArchs");
  std::optional<int> nearest;
  for (const int known : ascending) {
    if (known / 10 == architecture / 10 && known <= architecture) nearest = known;
  }
  return nearest;
}

std::string architecture_option(int architecture, std::string_view source) {
  if (const std::optional<int> known = nearest_known(architecture)) return architecture_for(source, *known);
  throw DeviceError(why_nvrtc_cannot_compile(architecture));
}

void destroy_program(nvrtcProgram program) { NVRTC(nvrtcDestroyProgram)(&program); }

/// The number before `unit` in ptxas's report on the kernel. Warnings, which quote the source, come before
/// it.
std::optional<int> figure_before(const std::string& log, std::string_view unit) {
  const std::size_t end = log.find(unit, log.find(fmt::format("entry function '{}'", kKernelEntry)));
  if (end == std::string::npos || end == 0) return std::nullopt;
  const std::size_t start = log.find_last_not_of("0123456789", end - 1) + 1;
  return static_cast<int>(std::strtol(&log[start], nullptr, 10));
}

/// A part of the program's output, by the two functions that give its size and its bytes.
std::string output_of(nvrtcProgram program, decltype(&nvrtcGetPTXSize) get_size, decltype(&nvrtcGetPTX) get) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size), "sizing NVRTC's output");
  std::string bytes(size, '\0');
  check_nvrtc(get(program, bytes.data()), "reading NVRTC's output");
  return bytes;
}

struct Compiled {
  Owned<nvrtcProgram, destroy_program> program;
  std::string log;
};

Compiled run_nvrtc(const std::string& source, const std::vector<std::string>& options) {
  load_builtins();
  nvrtcProgram raw = nullptr;
  check_nvrtc(NVRTC(nvrtcCreateProgram)(&raw, source.c_str(), "kernel.cu", 0, nullptr, nullptr),
              "nvrtcCreateProgram");
  Owned<nvrtcProgram, destroy_program> program(raw);
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  const nvrtcResult status = NVRTC(nvrtcCompileProgram)(raw, static_cast<int>(words.size()), words.data());
  std::string log = output_of(raw, NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog));
  if (status != NVRTC_SUCCESS) {
    throw DeviceError(fmt::format("{}:\n{:.3000}", NVRTC(nvrtcGetErrorString)(status), log.c_str()));
  }
  return {std::move(program), std::move(log)};
}

}  // namespace

Cubin compile_source(const std::string& source, int architecture) {
  std::vector<std::string> options{
      kDialect, "--minimal", "--ptxas-options=-v",
      fmt::format("--gpu-architecture=sm_{}", architecture_option(architecture, source))};
  // Since 12.9 NVRTC has a cache of its own, which would answer without ptxas's report.
  if (loaded_release() >= std::pair(12, 9)) options.emplace_back("--no-cache");

  const DiskCache cache("cuda");
  const std::string key = hash_of({source, join(options, " "), nvrtc_version(), wire::schema<Cubin>()});
  if (const std::optional<std::string> entry = cache.get(key)) {
    auto cubin = wire::decode<Cubin>(*entry);
    cubin.facts.cached = true;
    return cubin;
  }
  const auto [program, log] = run_nvrtc(source, options);
  Cubin cubin{.image = output_of(program.get(), NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN)),
              .facts = {.registers = figure_before(log, " registers"),
                        .spill_bytes = figure_before(log, " bytes spill stores").value_or(0)}};
  cache.put(key, wire::encode(cubin));
  return cubin;
}

Cubin compile_kernel(std::string_view source, int architecture) {
  return compile_source(fmt::format("{}#line 1\n{}", device_prelude(), source), architecture);
}

std::string compile_to_ptx(std::string_view source, int architecture) {
  const Compiled compiled =
      run_nvrtc(fmt::format("{}{}", device_prelude(), source),
                {kDialect, "--generate-line-info",
                 fmt::format("--gpu-architecture=compute_{}", architecture_option(architecture, source))});
  std::string text = output_of(compiled.program.get(), NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX));
  text.pop_back();  // the size counts a null
  return text;
}

std::string nvrtc_version() {
  const auto [major, minor] = loaded_release();
  return fmt::format("NVRTC {}.{}", major, minor);
}

std::string why_nvrtc_cannot_compile(int architecture) {
  if (!nvrtc_library().why_missing().empty()) return nvrtc_library().why_missing();
  if (nearest_known(architecture)) return {};
  return fmt::format("{} does not know sm_{}; that takes another CUDA toolkit", nvrtc_version(),
                     architecture);
}

}  // namespace fusescope

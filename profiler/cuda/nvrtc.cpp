#include "profiler/cuda/nvrtc.h"

#include <fmt/core.h>
#include <nvrtc.h>

#include <cstdlib>

#include "engine/compile.h"
#include "engine/support/text.h"
#include "profiler/cuda/status.h"
#include "profiler/support/disk_cache.h"
#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope {
namespace {

constexpr const char* kDialect = "--std=c++17";
constexpr const char* kQuickDivision = "--prec-div=false";

void check_nvrtc(nvrtcResult status, std::string_view call) {
  if (status != NVRTC_SUCCESS) throw DeviceError(fmt::format("{}: {}", call, nvrtcGetErrorString(status)));
}

void destroy_program(nvrtcProgram program) { nvrtcDestroyProgram(&program); }

/// The number before the first `unit` in ptxas's report, which is on the kernel and not on what it calls.
std::optional<int> figure_before(const std::string& log, std::string_view unit) {
  const std::size_t end = log.find(unit);
  if (end == std::string::npos || end == 0) return std::nullopt;
  const std::size_t start = log.find_last_not_of("0123456789", end - 1) + 1;
  return static_cast<int>(std::strtol(&log[start], nullptr, 10));
}

struct Compiled {
  Owned<nvrtcProgram, destroy_program> program;
  std::string log;
};

Compiled run_nvrtc(const std::string& source, const std::vector<std::string>& options) {
  nvrtcProgram raw = nullptr;
  check_nvrtc(nvrtcCreateProgram(&raw, source.c_str(), "kernel.cu", 0, nullptr, nullptr),
              "nvrtcCreateProgram");
  Owned<nvrtcProgram, destroy_program> program(raw);
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  const nvrtcResult status = nvrtcCompileProgram(raw, static_cast<int>(words.size()), words.data());

  std::size_t size = 0;
  check_nvrtc(nvrtcGetProgramLogSize(raw, &size), "nvrtcGetProgramLogSize");
  std::string log(size, '\0');
  check_nvrtc(nvrtcGetProgramLog(raw, log.data()), "nvrtcGetProgramLog");
  if (status != NVRTC_SUCCESS) {
    throw DeviceError(fmt::format("{}:\n{:.3000}", nvrtcGetErrorString(status), log.c_str()));
  }
  return {std::move(program), std::move(log)};
}

Cubin cubin_of(const Compiled& compiled) {
  const auto& [program, log] = compiled;
  std::size_t size = 0;
  check_nvrtc(nvrtcGetCUBINSize(program.get(), &size), "nvrtcGetCUBINSize");
  Cubin cubin{.image = std::string(size, '\0'),
              .facts = {.registers = figure_before(log, " registers"),
                        .spill_bytes = figure_before(log, " bytes spill stores").value_or(0)}};
  check_nvrtc(nvrtcGetCUBIN(program.get(), cubin.image.data()), "nvrtcGetCUBIN");
  return cubin;
}

Cubin compile_cached(const std::string& source, int architecture, std::vector<std::string> options) {
  options.insert(options.end(), {kDialect, "--minimal", "--ptxas-options=-v",
                                 fmt::format("--gpu-architecture=sm_{}", architecture)});
  // Since 12.9 NVRTC has a cache of its own, which would answer without ptxas's report.
  if (CUDART_VERSION >= 12090) options.emplace_back("--no-cache");

  const DiskCache cache("cuda");
  const std::string key = hash_of({source, join(options, " "), nvrtc_version(), wire::schema<Cubin>()});
  if (const std::optional<std::string> entry = cache.get(key)) {
    auto cubin = wire::decode<Cubin>(*entry);
    cubin.facts.cached = true;
    return cubin;
  }
  Cubin cubin = cubin_of(run_nvrtc(source, options));
  cache.put(key, wire::encode(cubin));
  return cubin;
}

}  // namespace

Cubin compile_kernel(std::string_view source, int architecture) {
  return compile_cached(fmt::format("{}#line 1\n{}", device_prelude(), source), architecture,
                        {kQuickDivision});
}

Cubin compile_source(const std::string& source, int architecture) {
  return compile_cached(source, architecture, {});
}

std::string compile_to_ptx(std::string_view source, int architecture) {
  const Compiled compiled = run_nvrtc(fmt::format("{}{}", device_prelude(), source),
                                      {kDialect, kQuickDivision, "--generate-line-info",
                                       fmt::format("--gpu-architecture=compute_{}", architecture)});
  std::size_t size = 0;
  check_nvrtc(nvrtcGetPTXSize(compiled.program.get(), &size), "nvrtcGetPTXSize");
  std::string text(size, '\0');
  check_nvrtc(nvrtcGetPTX(compiled.program.get(), text.data()), "nvrtcGetPTX");
  text.pop_back();  // the size counts a null
  return text;
}

std::string nvrtc_version() {
  int major = 0;
  int minor = 0;
  check_nvrtc(nvrtcVersion(&major, &minor), "nvrtcVersion");
  return fmt::format("NVRTC {}.{}", major, minor);
}

}  // namespace fusescope

#include "profiler/runtime/emulator/host_compiler.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <system_error>

#include "engine/compile.h"
#include "engine/support/parallel.h"
#include "engine/support/text.h"
#include "profiler/results/device_error.h"
#include "profiler/support/hash.h"
#include "profiler/support/process.h"

namespace fusescope::embedded {
extern const char* const emulator_kernel_runtime;
extern const char* const emulator_half_floats;
extern const char* const emulator_shim;
}  // namespace fusescope::embedded

namespace fusescope::emulator {
namespace {

constexpr std::string_view kFlags =
    "-std=c++17 -w -pipe -shared -fPIC -fvisibility=hidden -nostdlib -s -fwrapv -fno-strict-aliasing "
    "-fno-math-errno -fno-exceptions -fno-asynchronous-unwind-tables -fno-stack-protector "
    "-fsanitize=alignment -fsanitize-undefined-trap-on-error";

/// Below these, optimising a kernel takes longer than running it unoptimised.
constexpr std::int64_t kBytesWorthOptimising = 1 << 20;
constexpr double kFlopsWorthOptimising = 1e7;
/// Starting the compiler costs about as much as building one small kernel.
constexpr std::size_t kFewestKernelsPerUnit = 4;

bool worth_optimising(const KernelLaunch& kernel) {
  const LaunchFacts& facts = kernel.launch.facts;
  return facts.bytes > kBytesWorthOptimising || facts.flops > kFlopsWorthOptimising;
}

/// The kernel in a namespace of its own, and an entry point named after its key.
std::string wrapped(const KernelLaunch& kernel, const std::string& key) {
  std::vector<std::string> parameters;
  parameters.reserve(kernel.parameter_count());
  for (std::size_t i = 0; i < kernel.parameter_count(); ++i)
    parameters.push_back(fmt::format("KernelParameter{{p[{}]}}", i));
  return fmt::format(R"(
#define {0} kernel_{1}
namespace scope_{1} {{
#line 1 "{2}"
{3}
}}
extern "C" __attribute__((visibility("default")))
void enter_{1}(fusescope::emulator::KernelRuntime* runtime, void* const* p) {{
  emulated = runtime;
  scope_{1}::{0}({4});
}}
#undef {0}
)",
                     kKernelEntry, key, kernel.launch.name, kernel.call.source, join(parameters, ", "));
}

/// A file in memory, which nothing that ends this process can leave behind. Other processes can open its
/// path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content = {}) : file_(memfd_create("fusescope-kernel", MFD_CLOEXEC)) {
    if (file_.get() < 0 || write(file_.get(), content.data(), content.size()) != std::ssize(content)) {
      const std::error_code error(errno, std::generic_category());
      throw DeviceError(fmt::format("the emulator cannot make a file in memory: {}", error.message()));
    }
  }

  std::string path() const {
    return std::filesystem::canonical("/proc/self/fd") / std::to_string(file_.get());
  }

 private:
  Descriptor file_;
};

std::shared_ptr<void> open_library(std::string_view image) {
  auto file = std::make_shared<MemoryFile>(image);
  void* handle = dlopen(file->path().c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw DeviceError(fmt::format("the emulator cannot load a kernel: {}", dlerror()));
  // The loader knows a library by its path, so no other file may get that path while this one is loaded.
  return {handle, [file = std::move(file)](void* library) { dlclose(library); }};
}

HostKernel kernel_in(std::shared_ptr<void> library, const std::string& key, bool cached) {
  const auto entry = reinterpret_cast<KernelEntry>(dlsym(library.get(), ("enter_" + key).c_str()));
  return {entry, std::move(library), cached};
}

/// A home folder, and so a cache, may be shared by machines of different kinds.
std::string machine_name() {
  utsname names{};
  uname(&names);
  return names.machine;
}

std::string version_of(const std::string& command) {
  try {
    const CommandResult result = run_command({command, "--version"});
    return result.exit_status == 0 ? result.output.substr(0, result.output.find('\n')) : "";
  } catch (const std::system_error&) {
    return "";
  }
}

}  // namespace

/// Kernels that are built into one library.
struct HostCompiler::TranslationUnit {
  bool optimise = false;
  std::map<std::string, const KernelLaunch*> kernels;  ///< By key.
  std::string image;

  static std::vector<TranslationUnit> partition(const std::map<std::string, const KernelLaunch*>& kernels) {
    const std::size_t most = std::max(kFewestKernelsPerUnit, (kernels.size() - 1) / processor_count() + 1);
    std::vector<TranslationUnit> units;
    for (const bool optimise : {true, false}) {
      std::size_t count = 0;
      for (const auto& [key, kernel] : kernels) {
        if (worth_optimising(*kernel) != optimise) continue;
        if (count++ % most == 0) units.push_back({.optimise = optimise});
        units.back().kernels.emplace(key, kernel);
      }
    }
    return units;
  }
};

HostCompiler::HostCompiler()
    : command_(environment("FUSESCOPE_HOST_CXX", "c++")),
      version_(version_of(command_)),
      preamble_(fmt::format("{}{}{}#line 1 \"prelude.cuh\"\n{}", embedded::emulator_kernel_runtime,
                            embedded::emulator_half_floats, embedded::emulator_shim, device_prelude())),
      setup_hash_(hash_of({version_, machine_name(), kFlags, preamble_})) {}

std::vector<HostKernel> HostCompiler::load(std::span<const KernelLaunch> kernels) {
  std::vector<std::string> keys;
  std::map<std::string, HostKernel> loaded;
  std::map<std::string, const KernelLaunch*> missing;
  for (const KernelLaunch& kernel : kernels) {
    const std::string& key = keys.emplace_back(key_of(kernel));
    if (loaded.contains(key)) continue;
    loaded[key] = find_cached(key);
    if (loaded[key].entry == nullptr) missing[key] = &kernel;
  }

  std::vector<TranslationUnit> units = TranslationUnit::partition(missing);
  parallel_for(units.size(), [&](std::size_t i) { units[i].image = build(units[i]); });
  for (const TranslationUnit& unit : units) {
    const std::string library_key = hash_of({unit.image});
    const std::shared_ptr<void> library = open_library(unit.image);
    libraries_.insert(library_key, library);
    disk_.put(library_key, unit.image);
    for (const auto& [key, kernel] : unit.kernels) {
      loaded[key] = kernel_in(library, key, false);
      libraries_.insert(key, library);
      disk_.put(key, library_key);
    }
  }

  std::vector<HostKernel> compiled(keys.size());
  std::ranges::transform(keys, compiled.begin(), [&](const std::string& key) { return loaded.at(key); });
  return compiled;
}

std::string HostCompiler::key_of(const KernelLaunch& kernel) const {
  const std::string form = fmt::format("{} {}", kernel.parameter_count(), worth_optimising(kernel));
  return hash_of({setup_hash_, form, kernel.call.source});
}

/// On disk, a kernel's entry holds the key of the library that it was built into.
HostKernel HostCompiler::find_cached(const std::string& key) {
  std::shared_ptr<void> library = libraries_.get(key).value_or(nullptr);
  if (!library) {
    const std::optional<std::string> library_key = disk_.get(key);
    if (!library_key) return {};
    library = libraries_.get(*library_key).value_or(nullptr);
    if (!library) {
      const std::optional<std::string> image = disk_.get(*library_key);
      if (!image) return {};
      library = open_library(*image);
      libraries_.insert(*library_key, library);
    }
  }
  return kernel_in(std::move(library), key, true);
}

std::string HostCompiler::build(const TranslationUnit& unit) const {
  if (version_.empty()) {
    throw DeviceError(
        fmt::format("the emulator needs a C++ compiler and cannot run '{}'; install g++, or name one in "
                    "FUSESCOPE_HOST_CXX",
                    command_));
  }
  std::string text = preamble_;
  for (const auto& [key, kernel] : unit.kernels) text += wrapped(*kernel, key);
  const MemoryFile source(text);
  const MemoryFile object;
  const MemoryFile library;

  const auto run = [this](const std::vector<std::string>& arguments) {
    std::vector<std::string> command = split(kFlags, ' ');
    command.insert(command.begin(), command_);
    command.insert(command.end(), arguments.begin(), arguments.end());
    const CommandResult result = run_command(command);
    if (result.exit_status != 0) {
      throw DeviceError(
          fmt::format("{} could not build a kernel for the emulator:\n{:.3000}", command_, result.output));
    }
  };
  // In one step, the compiler would keep the object in a temporary file of its own.
  run({unit.optimise ? "-O2" : "-O0", "-c", "-x", "c++", source.path(), "-o", object.path()});
  run({object.path(), "-o", library.path(), "-lm"});
  std::ostringstream image;
  image << std::ifstream(library.path(), std::ios::binary).rdbuf();
  return image.str();
}

}  // namespace fusescope::emulator

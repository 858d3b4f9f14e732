#include "profiler/emulator/emulator.h"

#include <algorithm>
#include <cstring>
#include <new>

#include "engine/reference/machine.h"
#include "profiler/emulator/emulated_program.h"
#include "profiler/emulator/guarded_memory.h"
#include "profiler/emulator/host_memory.h"

namespace fusescope {
namespace {

class Emulator final : public Backend {
 public:
  using Backend::Backend;

  DeviceInfo info() const override {
    return {.name = "emulator",
            .compiler = compiler_.version(),
            .memory_bytes = emulator::usable_host_bytes(rank_count())};
  }

  DeviceMemory allocate(std::int64_t bytes) override {
    static constexpr std::align_val_t kAlignment{kBufferAlignment};
    DeviceMemory memory(static_cast<std::byte*>(::operator new(bytes, kAlignment)),
                        [](std::byte* data) { ::operator delete(data, kAlignment); });
    fill(memory.get(), emulator::kPoison, bytes);
    return memory;
  }

  DeviceMemory allocate_guarded(std::int64_t bytes) override {
    return emulator::allocate_guarded(bytes, kBufferAlignment);
  }

  void upload(std::byte* to, std::span<const std::byte> from) override {
    copy(to, from.data(), std::ssize(from));
  }
  void download(std::span<std::byte> to, const std::byte* from) override {
    copy(to.data(), from, std::ssize(to));
  }
  void copy(std::byte* to, const std::byte* from, std::int64_t bytes) override {
    std::copy_n(from, bytes, to);
  }
  void fill(std::byte* to, std::byte value, std::int64_t bytes) override {
    if (bytes > 0) std::memset(to, static_cast<int>(value), bytes);
  }

  void gather_ranks(std::byte* to, const std::byte* from, std::int64_t bytes) override {
    for (const std::string& part :
         peers().exchange(std::string(reinterpret_cast<const char*>(from), bytes))) {
      upload(to, std::as_bytes(std::span(part)));
      to += bytes;
    }
  }

  ReferenceMachine& reference() override { return *reference_; }

  std::unique_ptr<PlacedProgram> load(const Graph& graph, const Program& program,
                                      const Storage& storage) override {
    return std::make_unique<emulator::EmulatedProgram>(graph, program, storage, compiler_, runner_, peers());
  }

  std::unique_ptr<Recorder> recorder(TimingSetup /*setup*/) override { return nullptr; }

 private:
  emulator::HostCompiler compiler_;
  emulator::GridRunner runner_{peers()};
  std::unique_ptr<ReferenceMachine> reference_ = make_host_machine([this] { peers().throw_if_cancelled(); });
};

}  // namespace

std::unique_ptr<Backend> open_emulator(Peers& peers) { return std::make_unique<Emulator>(peers); }

}  // namespace fusescope

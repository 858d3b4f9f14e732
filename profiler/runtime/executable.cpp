#include "profiler/runtime/executable.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "engine/support/overloaded.h"
#include "profiler/runtime/emulator/runtime.h"

#ifdef FUSESCOPE_HAS_CUDA
#include "profiler/runtime/cuda/runtime.h"
#endif

namespace fusescope {
namespace {

/// What calls are planned on. They have the least alignment that `bind` takes, and are never read.
Addresses placeholder_addresses(const Program& program) {
  alignas(kAddressAlignment) static std::byte placeholder;
  return {IdVector<BufferId, std::byte*>(program.buffers.size(), &placeholder)};
}

void require_aligned(const std::byte* address, std::string_view name) {
  if (reinterpret_cast<std::uintptr_t>(address) % kAddressAlignment != 0)
    throw UserError(fmt::format("the address of '{}' is not a multiple of {}", name, kAddressAlignment));
}

}  // namespace

Addresses planned_addresses(const Program& program, std::span<std::byte* const> inputs, std::byte* arena) {
  Addresses addresses;
  for (const Buffer& buffer : program.buffers) {
    const auto input = static_cast<std::size_t>(buffer.storage.value_or(BufferId{}));
    ensure(!buffer.storage || input < inputs.size(), "there is no address for input '{}'", buffer.name);
    addresses.buffers.add((buffer.storage ? inputs[input] : arena) + buffer.offset);
  }
  return addresses;
}

std::vector<KernelLaunch> kernel_launches(std::span<const Launch> launches) {
  std::vector<KernelLaunch> kernels;
  for (const Launch& launch : launches) {
    if (const auto* call = std::get_if<KernelCall>(&launch.work); call != nullptr && call->grid > 0)
      kernels.push_back({launch, *call});
  }
  return kernels;
}

/// The one place where the runtime tells the kinds of launch apart.
template <typename Runtime>
void Executable::load(Runtime& runtime, const Graph& graph) {
  // Kernels go first and together, so that they compile in parallel and while the libraries load.
  const std::vector<KernelLaunch> kernels = kernel_launches(program_.launches);
  std::vector<std::unique_ptr<LoadedLaunch>> loaded_kernels = load_kernels(runtime, kernels);
  auto next_kernel = loaded_kernels.begin();

  const Addresses placeholders = placeholder_addresses(program_);
  const auto nothing = [] { return std::make_unique<LoadedLaunch>(); };
  for (const Launch& launch : program_.launches) {
    const Overloaded load_work{
        [&](const KernelCall& call) { return call.grid > 0 ? std::move(*next_kernel++) : nothing(); },
        [&](const NotRun&) { return nothing(); },
        [&](const auto& call) { return load_call(runtime, graph, launch, call, placeholders); }};
    launches_.push_back(std::visit(load_work, launch.work));
    const std::int64_t offset = table_offsets_.back();
    table_offsets_.push_back(offset + round_up(launches_.back()->claim_table(offset), kAddressAlignment));
  }
  if (table_bytes() > 0) write_table_ = table_writer(runtime);
}

#ifdef FUSESCOPE_HAS_CUDA
Executable::Executable(CudaRuntime& runtime, const Graph& graph, const Program& program) : program_(program) {
  load(runtime, graph);
}
#endif

Executable::Executable(EmulatorRuntime& runtime, const Graph& graph, const Program& program)
    : program_(program) {
  load(runtime, graph);
}

std::vector<CompiledKernel> Executable::finish_compiling() {
  std::vector<CompiledKernel> kernels;
  kernels.reserve(launches_.size());
  for (const auto& launch : launches_) kernels.push_back(launch->finish_compiling());
  is_compiled_ = true;
  return kernels;
}

std::int64_t Executable::workspace_bytes() const {
  std::int64_t most = 0;
  for (const auto& launch : launches_) most = std::max(most, launch->workspace_bytes());
  return most;
}

void Executable::bind(const Addresses& addresses, StreamHandle stream) {
  is_bound_ = false;
  ensure(addresses.buffers.size() == program_.buffers.size(), "the addresses are another program's");
  ensure((addresses.tables != nullptr || table_bytes() == 0) &&
             (addresses.workspace != nullptr || workspace_bytes() == 0),
         "the program needs memory for its tables and its workspace");
  for (const BufferId id : program_.buffers.ids())
    require_aligned(addresses.buffers[id], program_.buffers[id].name);
  require_aligned(addresses.tables, "tables");
  require_aligned(addresses.workspace, "workspace");
  bind(0, static_cast<int>(launches_.size()), addresses, stream);
}

void Executable::bind(int first, int end, const Addresses& addresses, StreamHandle stream) {
  in_flight_.clear();  // of a run that threw
  constexpr std::int64_t kWordBytes = sizeof(std::int64_t);
  const std::int64_t start = table_offsets_[first];
  std::vector<std::int64_t> words((table_offsets_[end] - start) / kWordBytes);
  for (int launch = first; launch < end; ++launch) {
    launches_[launch]->bind(addresses);
    if (table_offsets_[launch] == table_offsets_[launch + 1]) continue;
    std::ranges::copy(launches_[launch]->table(addresses),
                      words.begin() + (table_offsets_[launch] - start) / kWordBytes);
  }
  if (!words.empty()) write_table_(addresses.tables + start, words, stream);
  is_bound_ = true;
}

void Executable::run(StreamHandle stream) {
  const int count = static_cast<int>(launches_.size());
  run(0, count, stream);
  join(count, stream);
}

void Executable::run(int first, int end, StreamHandle stream) {
  ensure(first >= 0 && end <= std::ssize(launches_), "the program has no launches {} to {}", first, end);
  for (int launch = first; launch < end; ++launch) enqueue(launch, prepare(launch, stream), launch > first);
}

void Executable::join(int launch, StreamHandle stream) {
  std::erase_if(in_flight_, [&](int started) {
    if (program_.launches[started].joins_before > launch) return false;
    launches_[started]->join(stream);
    return true;
  });
}

StreamHandle Executable::prepare(int launch, StreamHandle stream) {
  ensure(is_bound_, "the program has no addresses to run on");
  // Loading a kernel may wait for the whole GPU, so none is left to load while a collective is in flight.
  if (!is_compiled_ && program_.launches[launch].joins_before) finish_compiling();
  join(launch, stream);
  return launches_[launch]->fork(stream);
}

void Executable::enqueue(int launch, StreamHandle own, bool is_next) {
  // What does not run here may be the caller's to run, and then it may write anything.
  if (is_next && program_.launches[launch - 1].facts.runs) {
    launches_[launch]->enqueue_next(own);
  } else {
    launches_[launch]->enqueue(own);
  }
  if (program_.launches[launch].joins_before) in_flight_.push_back(launch);
}

}  // namespace fusescope

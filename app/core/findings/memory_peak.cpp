// A peak that one line makes, or that nearly fills the GPU.
#include <algorithm>

#include "app/core/findings/search.h"
#include "engine/support/text.h"

namespace fusescope::step {
namespace {

constexpr double kNearlyFull = 0.8;
constexpr double kLargeShareOfPeak = 0.2;
constexpr std::int64_t kLeastPeakBytes = 32 << 20;
// An MLP's hidden layer is four times its input, and is no fault.
constexpr std::int64_t kTimesTheInputs = 5;
constexpr std::int64_t kChunks = 8;

// By its folder's name, as a graph that could not be opened has nothing else.
bool is_backward(const StepGraph& graph) { return graph.title.find("backward") != std::string::npos; }

std::int64_t largest_input(const Search& search) {
  std::int64_t largest = 0;
  for (int index = 0; index < std::ssize(search.report.graphs); ++index) {
    const StepGraph& each = search.report.graphs[index];
    if (!each.document || each.calls == 0 || is_backward(each)) continue;
    for (const NodeId input : search.graph(index).inputs)
      largest = std::max(largest, dense_bytes(search.graph(index)[input].type));
  }
  return largest;
}

std::string share_of_peak(std::int64_t bytes, const Memory& memory) {
  return fmt::format("{} of the peak's {}", format_bytes(bytes), format_bytes(memory.peak_bytes));
}

}  // namespace

void find_memory_peak(Search& search) {
  if (!search.report.memory) return;
  const Memory& memory = *search.report.memory;
  const auto largest = std::ranges::find(memory.alive, false, &Holder::is_resident);
  if (largest == memory.alive.end()) return;
  const std::int64_t each = largest->bytes / largest->tensors;
  if (largest->origin.graph &&
      static_cast<double>(largest->bytes) >= kLargeShareOfPeak * static_cast<double>(memory.peak_bytes) &&
      each >= std::max(kLeastPeakBytes, kTimesTheInputs * largest_input(search)) &&
      !search.is_explained(largest->origin)) {
    return search.add(
        {.kind = "memory-peak",
         .title = fmt::format(
             "{} much of the peak: {}",
             largest->tensors == 1 ? "One tensor makes" : fmt::format("{} tensors make", largest->tensors),
             largest->name),
         .origin = largest->origin,
         .evidence = fmt::format("That is {}.", share_of_peak(largest->bytes, memory)),
         .remedy = fmt::format("[checkpoint(f, part, use_reentrant=False) for part in x.chunk({})]", kChunks),
         .advice = "Here f makes that tensor and reduces it, and checkpoint is torch.utils.checkpoint's. "
                   "Then only a part exists at a time.",
         .gain_bytes = largest->bytes - largest->bytes / kChunks},
        {});
  }
  if (memory.device_bytes == 0 ||
      static_cast<double>(memory.peak_bytes) < kNearlyFull * static_cast<double>(memory.device_bytes))
    return;
  std::int64_t temporary = 0;
  for (const Holder& holder : memory.alive) temporary += holder.is_resident ? 0 : holder.bytes;
  const bool is_trained = std::ranges::any_of(search.report.graphs, is_backward);
  search.add({.kind = "memory-peak",
              .title = fmt::format("The peak nearly fills the GPU's {}", format_bytes(memory.device_bytes)),
              .origin = largest->origin,
              .evidence = fmt::format("The step's own tensors hold {}. The largest is {}.",
                                      share_of_peak(temporary, memory), largest->name),
              .remedy = is_trained ? "torch._functorch.config.activation_memory_budget = 0.5"
                                   : "torch.cat([model(part) for part in x.chunk(2)])",
              .advice = is_trained ? "The forward then saves half as much, and the backward computes the "
                                     "rest again. Capture again, as the peak may move."
                                   : "Half of the batch at a time needs half of those tensors.",
              .gain_bytes = temporary / 2},
             {});
}

}  // namespace fusescope::step

#include "app/gui/model/memory_stack.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "app/gui/model/figures.h"
#include "engine/explain/residency.h"

namespace fusescope::gui {
namespace {

void order_from_bottom(std::vector<MemoryStack::Block>& blocks) {
  std::ranges::stable_sort(blocks, {}, [](const MemoryStack::Block& block) {
    return std::tuple(!block.is_input, -block.last, block.first);
  });
}

std::string overwrites(std::string_view name) { return fmt::format("\nIt overwrites '{}' in place.", name); }

MemoryStack::Tensor tensor_of(const Program& program, const Buffer& buffer, int last) {
  MemoryStack::Tensor tensor{buffer.name, buffer.node, buffer.first, last};
  if (buffer.role == BufferRole::Input) tensor.role = MemoryStack::Role::Donated;
  if (buffer.role == BufferRole::Output) tensor.role = MemoryStack::Role::Output;
  if (buffer.storage) tensor.fills_block = buffer.bytes == program.buffers[*buffer.storage].bytes;
  if (buffer.inplace_of) tensor.history = overwrites(program.buffers[*buffer.inplace_of].name);
  return tensor;
}

MemoryStack::Block block_of(const Graph& graph, const inductor::Block& theirs) {
  MemoryStack::Block block{theirs.bytes, theirs.first, theirs.last, theirs.is_input};
  for (const inductor::Tenant& tenant : theirs.tenants) {
    const auto& [buffer, node] = tenant.buffer;
    MemoryStack::Tensor tensor{node ? graph[*node].name : buffer, node, tenant.first, tenant.last};
    if (tensor.name != buffer) tensor.history = fmt::format("\nInductor calls it {}.", buffer);
    if (block.tensors.empty()) {
      tensor.first = block.first;
      if (block.is_input) tensor.role = MemoryStack::Role::Donated;
    } else if (tenant.in_place) {
      tensor.history += overwrites(block.tensors.back().name);
    } else {
      tensor.history +=
          fmt::format("\nIt reuses the bytes of '{}', which is dead by then.", block.tensors.back().name);
    }
    block.tensors.push_back(std::move(tensor));
  }
  block.tensors.back().last = block.last;
  if (theirs.is_output) block.tensors.back().role = MemoryStack::Role::Output;
  return block;
}

}  // namespace

const MemoryStack::Tensor* MemoryStack::Block::tensor_at(int step) const {
  const auto found = std::find_if(tensors.rbegin(), tensors.rend(), [&](const Tensor& each) {
    return each.first <= step && step <= each.last;
  });
  return found != tensors.rend() ? &*found : nullptr;
}

// Two peaks that differ by 50 MiB should not read the same.
std::string peak_text(const MemoryStack& stack) {
  const double gibibytes = static_cast<double>(stack.peak_bytes) / 0x1p30;
  return (stack.is_lower_bound ? "at least " : "") +
         (gibibytes >= 1 ? fmt::format("{:.2f} GiB", gibibytes) : format_size(stack.peak_bytes));
}

MemoryStack stack_of(const Program& program) {
  if (program.launches.empty()) return {};
  std::map<BufferId, std::vector<const Buffer*>> in_input;
  std::map<BufferId, const Buffer*> last_overwrite;  // by one that has no launch to itself
  for (const Buffer& buffer : program.buffers) {
    if (buffer.storage) in_input[*buffer.storage].push_back(&buffer);
    if (buffer.inplace_of && buffer.first == buffer.last) last_overwrite[*buffer.inplace_of] = &buffer;
  }
  const Residency residency = residency_of(program);
  MemoryStack stack{.live_bytes = residency.arena_bytes, .peak_bytes = program.peak_bytes};
  stack.peak_step = static_cast<int>(std::ranges::max_element(stack.live_bytes) - stack.live_bytes.begin());
  for (const auto& [id, first, last] : residency.residents) {
    const Buffer& buffer = program.buffers[id];
    if (first > last || (buffer.storage && !buffer.donated)) continue;
    MemoryStack::Block& block =
        stack.blocks.emplace_back(MemoryStack::Block{buffer.bytes, first, last, buffer.donated});
    if (!buffer.donated) {
      block.tensors.push_back(tensor_of(program, buffer, last));
      if (last_overwrite.contains(id)) block.tensors.push_back(tensor_of(program, *last_overwrite[id], last));
      continue;
    }
    // Of several that share the input at one time, the largest is shown.
    std::ranges::stable_sort(in_input[id], {},
                             [](const Buffer* each) { return std::pair(each->bytes, each->first); });
    for (const Buffer* each : in_input[id]) block.tensors.push_back(tensor_of(program, *each, each->last));
    stack.donated_bytes += buffer.bytes;
    for (int step = last + 1; step < std::ssize(stack.live_bytes); ++step)
      stack.live_bytes[step] -= buffer.bytes;
  }
  order_from_bottom(stack.blocks);
  return stack;
}

MemoryStack stack_of(const Graph& graph, const inductor::MemoryPlan& plan) {
  MemoryStack stack{.donated_bytes = plan.donated_bytes,
                    .live_bytes = plan.live_bytes,
                    .peak_step = plan.peak_step,
                    .peak_bytes = plan.peak_bytes,
                    .is_lower_bound = !plan.unsized.empty()};
  for (const inductor::Block& block : plan.blocks) stack.blocks.push_back(block_of(graph, block));
  order_from_bottom(stack.blocks);
  return stack;
}

}  // namespace fusescope::gui

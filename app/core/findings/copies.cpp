// Time that goes on moving tensors and computing nothing.
#include <algorithm>

#include "app/core/findings/search.h"
#include "engine/support/scan.h"

namespace fusescope::step {
namespace {

constexpr double kLeastCopyShare = 0.03;

bool runs_kernel(const Work& work, std::string_view word) {
  return std::ranges::any_of(work.kernels, [&](const KernelTime& kernel) { return has(kernel.name, word); });
}

void add_copies(Search& search, const std::function<bool(const Work&)>& test, const Finding& common) {
  for (const auto& [line, work] : search.by_line(test)) {
    Finding finding = common;
    finding.kind = "needless-copy";
    finding.evidence = search.describe_time(work) + ".";
    finding.gain_us = search.time_of(work);
    if (search.matters(search.time_of(work), kLeastCopyShare)) search.add(std::move(finding), work);
  }
}

// 0 when it is not known.
std::size_t spatial_axes(const Search& search, const Work& work) {
  for (const NodeId node : work.origin.nodes) {
    const std::optional<Convolution>& convolution = search.graph(work.origin.graph.value())[node].convolution;
    if (convolution) return convolution->stride.size();
  }
  return has(work.name, "conv2d") ? 2 : has(work.name, "conv3d") ? 3 : 0;
}

// cuDNN's fast kernels take channels last, and it converts whatever is not. PyTorch has no such format for
// one axis.
void find_layout_changes(Search& search, std::size_t axes, std::string_view format) {
  WorkSet work;
  double time = 0;
  const auto converts = [](const KernelTime& kernel) {
    return has(kernel.name, "nchwToNhwc") || has(kernel.name, "nhwcToNchw");
  };
  for (auto& [line, found] : search.by_line([&](const Work& each) {
         return std::ranges::any_of(each.kernels, converts) && spatial_axes(search, each) == axes;
       }))
    work.merge(found);
  for (const int index : work) {
    for (const KernelTime& kernel : search.report.work[index].kernels)
      time += converts(kernel) ? kernel.time_us : 0;
  }
  if (!search.matters(time, kLeastCopyShare)) return;
  search.add({.kind = "needless-copy",
              .title = "cuDNN copies tensors to channels-last and back around convolutions",
              .evidence = fmt::format("Its kernels for that take {}.", format_duration(time)),
              .remedy = fmt::format("model.to(memory_format=torch.{})", format),
              .advice = "Convert the images in the same way.",
              .gain_us = time},
             work);
}

// The line asks for the copy itself, and the kernel does nothing else.
bool is_explicit_copy(const Search& search, const Work& work) {
  const std::string& code = work.origin.source.code;
  if (work.kind == WorkKind::Eager || work.kind == WorkKind::Copy)
    return !work.origin.graph && is_among(work.name, "aten::contiguous aten::clone");
  if (work.kind != WorkKind::Generated || work.origin.nodes.empty() ||
      !(has(code, ".contiguous(") || has(code, ".clone(")))
    return false;
  const Graph& graph = search.graph(work.origin.graph.value());
  return std::ranges::all_of(work.origin.nodes, [&](NodeId node) {
    return graph[node].op == Op::Pointwise && graph[node].pointwise == Pointwise::Copy;
  });
}

}  // namespace

void find_needless_copies(Search& search) {
  find_layout_changes(search, 2, "channels_last");
  find_layout_changes(search, 3, "channels_last_3d");
  add_copies(
      search, [](const Work& work) { return runs_kernel(work, "Pageable -> Device"); },
      {.title = "Data comes to the GPU from pageable memory, and nothing runs meanwhile",
       .remedy = "x.pin_memory().to(\"cuda\", non_blocking=True)",
       .advice =
           "A DataLoader pins its batches with pin_memory=True. Copy on a second stream to hide the rest."});
  add_copies(search, [](const Work& work) { return runs_kernel(work, "Memcpy DtoH"); },
             {.title = "Results are copied to the host in every step",
              .remedy = "results.append(x.detach())",
              .advice = "Keep them on the GPU, and reduce them there before you call .cpu()."});
  add_copies(search, [](const Work& work) { return work.kind == WorkKind::Copy && work.origin.graph; },
             {.title = "A graph copies its inputs before every call",
              .remedy = "torch._dynamo.mark_static_address(x)",
              .advice = "A CUDA graph then reads x where it is. Refill that same tensor for each step."});
  add_copies(search, [&](const Work& work) { return is_explicit_copy(search, work); },
             {.title = "A tensor is copied only to change its layout",
              .remedy = "x  # in place of x.contiguous() or x.clone()",
              .advice = "Most ops read any strides. Keep the copy if a .view() or a write follows."});
}

}  // namespace fusescope::step

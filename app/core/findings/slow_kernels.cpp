// Kernels far from the roofline, where something can be done about it.
#include <algorithm>

#include "app/core/findings/search.h"
#include "engine/graph/arithmetic.h"
#include "engine/graph/convolution_node.h"
#include "engine/support/safe_text.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::step {
namespace {

constexpr double kLeastSlowShare = 0.03;
constexpr double kLeastPatchShare = 0.005;
// A shorter kernel is held back by its start and its tail, and not by the roofline.
constexpr double kLeastLaunchUs = 20;
constexpr double kTimesTheLimit = 4;

// The side of its square windows, if they tile the image.
std::optional<std::int64_t> patch_side(const Graph& graph, const Node& node) {
  if (node.op != Op::Convolution) return std::nullopt;
  const std::optional<ConvolutionArguments>& arguments = graph.calls[node.call.value()].convolution;
  if (!arguments) return std::nullopt;
  const auto& [call, weights] = *arguments;
  if (weights.size() != 4 || weights[2] < 2 || call.groups != 1) return std::nullopt;
  const Shape side{weights[2], weights[2]};
  const bool tiles = weights[3] == weights[2] && call.stride == side && call.padding == Shape{0, 0} &&
                     call.dilation == Shape{1, 1};
  return tiles ? std::optional(weights[2]) : std::nullopt;
}

struct PatchGroup {
  Origin origin;
  WorkSet work;
  std::int64_t side = 0;
  double matmul_us = 0;
  bool has_forward = false;
};

const Node* first_node(const Search& search, const Work& work, Op op) {
  for (const NodeId node : work.origin.nodes) {
    const Node& each = search.graph(work.origin.graph.value())[node];
    if (each.op == op) return &each;
  }
  return nullptr;
}

bool is_far_from_limit(const Work& work, double times) {
  // The later kernels of a split reduction have a limit of 0, as the first has it all.
  const double limit = work.limit_us.value_or(0);
  return limit > 0 && work.time_us > times * limit && work.time_us > kLeastLaunchUs * work.count;
}

std::string slow_evidence(const Search& search, const WorkSet& work) {
  return fmt::format("{}. The roofline allows {}.", search.describe_time(work),
                     format_duration(search.limit_of(work)));
}

void add_slow(Search& search, Finding finding, const WorkSet& work, double reachable_share) {
  finding.kind = "slow-kernel";
  finding.evidence = slow_evidence(search, work) + finding.evidence;
  if (!finding.gain_us) finding.gain_us = search.time_of(work) - search.limit_of(work) / reachable_share;
  if (!search.matters(*finding.gain_us, kLeastSlowShare)) return;
  if (std::ranges::all_of(work, [&](int index) { return search.report.work[index].ours_us > 0; })) {
    double ours = 0;
    for (const int index : work) ours += search.report.work[index].ours_us.value_or(0);
    finding.evidence += fmt::format(" Our kernels for the same nodes take {}.", format_duration(ours));
  }
  search.add(std::move(finding), work);
}

void find_slow_scatters(Search& search) {
  const auto adds_halves = [&](const Work& work) {
    const Node* scatter = first_node(search, work, Op::Scatter);
    if (scatter == nullptr || scatter->replaces || work.kind != WorkKind::Library ||
        !is_among(work.name, "index_add index_put scatter_add"))
      return false;
    const Node& result = search.graph(work.origin.graph.value())[work.origin.nodes.back()];
    return is_half(result.type.dtype) && is_far_from_limit(work, kTimesTheLimit);
  };
  for (const auto& [line, work] : search.by_line(adds_halves)) {
    const std::string& op = search.report.work[*work.begin()].name;
    // In f32 the sums take twice the bytes, and atomics reach about half of the memory's rate.
    add_slow(search,
             {.title = fmt::format("{} adds 16-bit values with slow atomics", op),
              .remedy = op == "index_put"
                            ? "x.float().index_put(indices, values.float(), accumulate=True).to(x.dtype)"
                            : fmt::format("x.float().{}(dim, index, source.float()).to(x.dtype)", op),
              .advice = "In f32, Inductor writes the kernel itself and fuses it with what computes the "
                        "source. The sums are also more exact."},
             work, kStreamingShare / 4);
  }
}

// The kernel for small 16-bit batches is called sgemmEx.
bool runs_in_plain_f32(const Work& work) {
  const std::string& kernel = work.kernels.front().name;
  return (has(kernel, "gemm_f32f32_f32f32") || has(kernel, "sgemm")) && !has(kernel, "sgemmEx") &&
         !has(kernel, "tf32") && !has(kernel, "tensorop");
}

void find_f32_products(Search& search) {
  WorkSet work;
  for (auto& [line, found] : search.by_line([](const Work& each) {
         return runs_in_plain_f32(each) && each.time_us > kLeastLaunchUs * each.count;
       }))
    work.merge(found);
  const double speed_up = peak_rate(search.roofs, DType::F32, true) / search.roofs.fp32;
  if (work.empty() || speed_up < 2) return;
  add_slow(
      search,
      {.title = "f32 matmuls do not use the tensor cores",
       .remedy = "torch.set_float32_matmul_precision(\"high\")",
       .advice =
           "Set this before the first step. It lowers precision: the products keep 10 bits of each operand.",
       .gain_us = search.time_of(work) * (1 - 1 / (speed_up * kMatmulShare))},
      work, kMatmulShare);
}

// The first size that keeps a product's rows from starting at multiples of 16 bytes.
std::optional<std::int64_t> odd_size(const Search& search, const Work& work) {
  const Node* product = first_node(search, work, Op::Matmul);
  if (product == nullptr || work.kind != WorkKind::Library || !has(work.kernels.front().name, "align"))
    return std::nullopt;
  const TensorType& left = search.graph(work.origin.graph.value())[product->inputs[0]].type;
  for (const std::int64_t size : {product->type.shape.back(), left.shape.back(), left.shape.end()[-2]}) {
    if (is_half(left.dtype) && size % 8 != 0 && size > 64) return size;
  }
  return std::nullopt;
}

void find_misaligned_products(Search& search) {
  for (const auto& [line, work] : search.by_line(
           [&](const Work& each) { return odd_size(search, each) && is_far_from_limit(each, 2.5); })) {
    const std::int64_t size = odd_size(search, search.report.work[*work.begin()]).value();
    add_slow(search,
             {.title = fmt::format("A matmul has a size of {}, which is no multiple of 8", size),
              .remedy = fmt::format("size = {}  # in place of {}", (size + 63) / 64 * 64, size),
              .advice = "Pad that size in the model, as is usual for a vocabulary. The library's fast "
                        "kernels need aligned rows."},
             work, kMatmulShare);
  }
}

const Work& slowest_of(const Search& search, const WorkSet& work) {
  return search.report
      .work[std::ranges::max(work, {}, [&](int index) { return search.report.work[index].time_us; })];
}

// A call may be several launches of ours, so only a generated kernel can be exported by itself.
void find_faster_of_ours(Search& search) {
  constexpr double kMostShareOfTheirs = 0.6;
  const auto is_beaten = [](const Work& work) {
    return work.ours_us > 0 && work.ours_us < kMostShareOfTheirs * work.time_us;
  };
  for (const auto& [kernel, work] : search.by_kernel(is_beaten)) {
    const Work& slowest = slowest_of(search, work);
    double ours = 0;
    for (const int index : work) ours += search.report.work[index].ours_us.value_or(0);
    const bool is_alone = slowest.kind == WorkKind::Generated;
    add_slow(search,
             {.title = fmt::format("Our kernel for {} is {:.1f} times as fast", slowest.what,
                                   search.time_of(work) / ours),
              .remedy = search.export_command(
                  slowest.origin.graph.value(),
                  is_alone ? node_names(search.report, slowest.origin).back() : "", true),
              .advice = fmt::format("It writes our {} as a PyTorch op, to call in place of those ops.",
                                    is_alone ? "kernel" : "kernels for the whole graph"),
              .gain_us = search.time_of(work) - ours,
              .gain_is_measured = true},
             work, kStreamingShare);
  }
}

void find_slow_generated(Search& search) {
  const auto is_slow = [&](const Work& work) {
    const bool is_ours = work.origin.graph && search.report.graphs[*work.origin.graph].is_ours();
    return work.kind == WorkKind::Generated && !is_ours && is_far_from_limit(work, kTimesTheLimit);
  };
  for (const auto& [line, work] : search.by_line(is_slow)) {
    add_slow(search,
             {.title = fmt::format("The kernel for {} runs at {:.0f}% of the roofline",
                                   slowest_of(search, work).what,
                                   100 * search.limit_of(work) / search.time_of(work)),
              .remedy = "torch.compile(model, options={\"coordinate_descent_tuning\": True})",
              .advice = "It lets Inductor search for a better launch shape. The gain is the most that any "
                        "kernel could win."},
             work, kStreamingShare);
  }
}

// Such as an embedding's gradient, which no setting of PyTorch's makes faster.
void find_other_slow_scatters(Search& search) {
  const auto is_slow = [&](const Work& work) {
    return work.kind == WorkKind::Library && !work.ours_us &&
           first_node(search, work, Op::Scatter) != nullptr && is_far_from_limit(work, kTimesTheLimit);
  };
  for (const auto& [kernel, work] : search.by_kernel(is_slow)) {
    const Origin& origin = slowest_of(search, work).origin;
    add_slow(
        search,
        {.title = fmt::format("{} runs at {:.0f}% of the roofline", slowest_of(search, work).name,
                              100 * search.limit_of(work) / search.time_of(work)),
         .remedy = fmt::format("fusescope run {} --only {}", search.graph_arguments(origin.graph.value()),
                               shell_quoted(node_names(search.report, origin).back())),
         .advice = "On a GPU, that times our kernel for this call. If it is faster, `export` writes it as a "
                   "PyTorch op."},
        work, kStreamingShare / 4);
  }
}

}  // namespace

void find_patch_convolutions(Search& search) {
  if (!search.report.on_gpu) return;
  std::map<Shape, PatchGroup> groups;
  search.for_each_node([&](const Graph& graph, NodeRef at) {
    const Node& node = graph[at.node];
    const std::optional<std::int64_t> side = patch_side(graph, node);
    if (!side) return;
    const ConvolutionTensors<TensorType> types = convolution_types(graph, node);
    PatchGroup& group = groups[graph.calls[node.call.value()].convolution.value().weight];
    group.side = *side;
    group.has_forward = group.has_forward || node.convolution.value().result == ConvolutionResult::Output;
    add_to_origin(search.report, at, group.origin);
    search.add_work_of(at, group.work);
    const Demand product{static_cast<double>(dense_bytes(types.x) + dense_bytes(types.y)),
                         2 * products_in(graph, node), types.x.dtype};
    const Demand copy{2 * static_cast<double>(dense_bytes(types.x))};
    group.matmul_us +=
        search.report.graphs[at.graph].calls *
        (least_us(search.roofs, product) / kMatmulShare + least_us(search.roofs, copy) / kStreamingShare);
  });
  for (const auto& [weights, group] : groups) {
    const double time = search.time_of(group.work);
    if (!group.has_forward || time < 2 * group.matmul_us ||
        !search.matters(time - group.matmul_us, kLeastPatchShare))
      continue;
    search.add({.kind = "slow-kernel",
                .title = fmt::format("A convolution over {0}x{0} patches that do not overlap is a matmul",
                                     group.side),
                .origin = group.origin,
                .evidence = slow_evidence(search, group.work),
                .remedy = fmt::format("F.linear(x.unflatten(3, (-1, {0})).unflatten(2, (-1, {0})).permute(0, "
                                      "2, 4, 1, 3, 5).flatten(3), "
                                      "conv.weight.flatten(1), conv.bias).permute(0, 3, 1, 2)",
                                      group.side),
                .advice = "It gives what conv(x) does, where the image's sides are multiples of the patch's.",
                .gain_us = time - group.matmul_us},
               group.work);
  }
}

void find_slow_kernels(Search& search) {
  if (!search.report.on_gpu) return;
  find_slow_scatters(search);
  find_f32_products(search);
  find_misaligned_products(search);
  find_faster_of_ours(search);
  find_slow_generated(search);
  find_other_slow_scatters(search);
}

}  // namespace fusescope::step

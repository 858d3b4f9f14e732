// A convolution or one of its gradients, by cuDNN or by generated kernels.

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "engine/codegen/call_kernels.h"
#include "engine/codegen/convolution.h"
#include "engine/graph/convolution_node.h"
#include "engine/impl/blas_epilogue.h"
#include "engine/impl/cost.h"
#include "engine/impl/epilogue_body.h"
#include "engine/impl/implementations.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {
namespace convolution_impl {
namespace {

// For each multiprocessor and microsecond.
constexpr double kTensorCoreRate = 5.0e6;
constexpr double kLibraryRate = 3.0e5;
constexpr double kGeneratedRate = 1.8e5;

/// Tensor cores take channels in multiples of this.
constexpr std::int64_t kChannelStep = 8;

/// cuDNN's frontend has no f64. Its depthwise kernels are slower than ours, once there is enough work to
/// tell.
bool suits_library(const ConvolutionCall& call) {
  constexpr std::int64_t kLeastElements = 1 << 16;
  if (call.x.type.dtype == DType::F64) return false;
  return element_count(call.x.type) < kLeastElements || !has_depthwise_kernels(call);
}

ConvolutionCall call_of(const Graph& graph, const Task& task, const std::array<BufferId, 3>& buffers = {}) {
  const Node& node = graph[task.calls[0]];
  const Convolution& convolution = node.convolution.value();
  const auto [x, w, y] =
      by_role(convolution.result, window_on(graph, node.inputs[0], buffers[0]),
              window_on(graph, node.inputs[1], buffers[1]), window_on(graph, task.calls[0], buffers[2]));
  ConvolutionCall call{convolution, x, w, y};
  if (task.asked.contains(Knob::Engine)) call.engine = task.asked.at(Knob::Engine);
  call.by_library = task.asked.contains(Knob::Impl)
                        ? static_cast<Word>(task.asked.at(Knob::Impl)) == Word::Cudnn
                        : suits_library(call);
  return call;
}

/// cuDNN has more than the convolution only where its tensor-core kernels read every tensor as it lies.
bool takes_epilogue(const Graph& graph, const Node& node) {
  const auto is_direct = [](const TensorType& type) {
    return is_half(type.dtype) && is_channels_last(type) && type.shape[1] % kChannelStep == 0;
  };
  const Convolution& convolution = node.convolution.value();
  if (convolution.result != ConvolutionResult::Output || convolution.groups > 1) return false;
  const auto [x, w, y] = convolution_types(graph, node);
  return is_direct(x) && is_direct(w) && is_direct(y);
}

/// Empty unless the region is a convolution, with nothing after it but what cuDNN can do.
std::optional<BlasEpilogue> epilogue_in(const Graph& graph, const Region& region) {
  if (region.stored.size() != 1) return std::nullopt;
  if (graph[region.stored[0]].op == Op::Convolution) return BlasEpilogue{region.stored[0]};
  const std::vector<NodeId> barriers = barriers_in(graph, region);
  if (barriers.size() != 1 || graph[barriers[0]].op != Op::Convolution ||
      !takes_epilogue(graph, graph[barriers[0]]))
    return std::nullopt;
  const TensorType& y = graph[barriers[0]].type;
  const std::optional<Body> body = epilogue_body(graph, region, region.stored);
  const auto epilogue = body ? as_blas_epilogue(*body, barriers[0], y.shape[1]) : std::nullopt;
  const auto has_type = [&](std::optional<NodeId> node) {
    return !node || graph[*node].type.dtype == y.dtype;
  };
  if (!epilogue || epilogue->activation == Activation::TanhGelu || !has_type(epilogue->result) ||
      !has_type(epilogue->bias) || !has_type(epilogue->addend))
    return std::nullopt;
  return epilogue;
}

void add_epilogue(const BlasEpilogue& epilogue, const Lifetimes& lifetimes, ConvolutionCall& call) {
  const TensorType& y = call.y.type;
  if (epilogue.bias) call.bias = {lifetimes.ids.at({*epilogue.bias}), 0, contiguous(y.dtype, {y.shape[1]})};
  if (epilogue.addend) call.addend = {lifetimes.ids.at({*epilogue.addend}), 0, y};
  call.relu = epilogue.activation == Activation::Relu;
}

double flops_of(const ConvolutionCall& call) {
  const std::int64_t filter = element_count(call.w.type) / call.w.type.shape[0];
  return 2 * static_cast<double>(element_count(call.y.type)) * static_cast<double>(filter);
}

bool uses_tensor_cores(const ConvolutionCall& call) {
  return call.by_library && is_half(call.x.type.dtype) &&
         (call.convolution.groups == 1 || call.w.type.shape[1] > 1);
}

/// The copies that cuDNN makes of tensors that its kernels cannot read as they lie.
std::int64_t converted_bytes(const ConvolutionCall& call) {
  const bool is_narrow = is_half(call.x.type.dtype);
  const std::array<const TensorType*, 3> types{&call.x.type, &call.w.type, &call.y.type};
  const auto is_awkward = [&](const TensorType* type) {
    if (!is_narrow) return is_only_channels_last(*type);
    return !is_channels_last(*type) || type->shape[1] % kChannelStep != 0 || call.convolution.groups > 1;
  };
  const bool converts_all = is_narrow && call.x.type.shape[1] == 1;
  std::int64_t bytes = 0;
  for (const TensorType* type : types) {
    if (converts_all || is_awkward(type))
      bytes += dense_bytes(*type) / type->shape[1] * round_up(type->shape[1], is_narrow ? kChannelStep : 1);
  }
  return bytes;
}

/// Room for cuDNN's first engine, and for the generated kernels that run where it has none.
std::int64_t workspace_bytes(const ConvolutionCall& call, const Target& target) {
  constexpr std::int64_t kAnyEngine = 32 << 20;
  constexpr std::int64_t kPartialBytesAWeight = 16;
  const std::int64_t generated = kernels_for(call, target).workspace_bytes;
  if (!call.by_library) return generated;
  std::int64_t partials = 0;
  if (call.convolution.result == ConvolutionResult::WeightGradient) {
    const bool is_depthwise = call.convolution.groups > 1 && call.w.type.shape[1] == 1;
    partials = kPartialBytesAWeight * element_count(call.w.type);
    // Those of a depthwise one are kept for each image.
    if (is_depthwise)
      partials =
          std::min(3 * partials, (std::int64_t{1} << 40) / call.x.type.shape[0]) * call.x.type.shape[0];
  }
  return std::max(generated, kAnyEngine + converted_bytes(call) + partials);
}

double arithmetic_us(const ConvolutionCall& call, const Target& target) {
  double rate = call.by_library ? kLibraryRate : kGeneratedRate;
  if (uses_tensor_cores(call)) {
    // A tile is some 32 channels deep and 64 wide.
    const auto used = [](std::int64_t channels, double tile) {
      return std::min(static_cast<double>(channels) / tile, 1.0);
    };
    const Shape& w = call.w.type.shape;
    rate = std::max(rate, kTensorCoreRate * used(w[1], 32) * used(w[0] / call.convolution.groups, 64));
  }
  return flops_of(call) / (target.multiprocessors * rate);
}

std::string summary_of(const ConvolutionCall& call) {
  constexpr std::array kResults{"convolution", "transposed convolution", "weight gradient"};
  const Convolution& c = call.convolution;
  const TensorRef& first = c.result == ConvolutionResult::InputGradient ? call.y : call.x;
  const TensorRef& second = c.result == ConvolutionResult::WeightGradient ? call.y : call.w;
  std::string text = fmt::format("{}{}, {} * {}", call.by_library ? "cuDNN " : "generated ",
                                 kResults.at(static_cast<std::size_t>(c.result)), to_string(first.type),
                                 to_string(second.type));
  if (call.bias) text += " + bias";
  if (call.addend) text += " + addend";
  if (call.relu) text += ", ReLU";
  if (std::ranges::max(c.stride) > 1) text += ", stride " + to_string(c.stride);
  if (std::ranges::max(c.dilation) > 1) text += ", dilation " + to_string(c.dilation);
  if (c.groups > 1) text += fmt::format(", {} groups", c.groups);
  if (is_only_channels_last(call.x.type) || is_only_channels_last(call.y.type)) text += ", channels last";
  return text;
}

class ConvolutionLaunch final : public Implementation {
  bool accepts(const Dataflow& flow, const Region& region) const override {
    return epilogue_in(flow.graph, region).has_value();
  }

  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Region& region = problem.regions[0];
    const NodeId node = barriers_in(problem.flow.graph, region).at(0);
    Task task = call_task(problem.flow.graph, region, {node});
    task.details = epilogue_in(problem.flow.graph, region).value();
    task.name = convolution_launch_name(problem.flow.graph, problem.flow.graph[node]);
    const Setting* engine = problem.knobs.find(node, Knob::Engine);
    if (engine != nullptr) task.asked[Knob::Engine] = engine->number();
    if (const Setting* impl = problem.knobs.find(node, Knob::Impl)) {
      task.asked[Knob::Impl] = static_cast<int>(impl->is(Word::Generated) ? Word::Generated : Word::Cudnn);
    } else if (engine != nullptr && engine->is_named()) {
      task.asked[Knob::Impl] = static_cast<int>(Word::Cudnn);
    }
    return std::vector{std::move(task)};
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    const ConvolutionCall call = call_of(graph, task);
    const Traffic traffic = traffic_of(graph, task);
    const double busy_us =
        std::max(memory_us(traffic, target.multiprocessors, target), arithmetic_us(call, target));
    const bool converts = call.by_library && call.convolution.groups == 1;
    const double copies_us =
        converts ? 2 * static_cast<double>(converted_bytes(call)) / target.copy_bytes_per_us : 0;
    return {traffic.bytes, kLaunchUs + busy_us + copies_us, flops_of(call)};
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    const Graph& graph = flow.graph;
    const Node& node = graph[task.calls[0]];
    const auto buffer = [&](NodeId operand) { return lifetimes.ids.at({base_of(graph, operand)}); };
    ConvolutionCall call = call_of(
        graph, task, {buffer(node.inputs[0]), buffer(node.inputs[1]), lifetimes.ids.at(task.writes[0])});
    add_epilogue(std::any_cast<const BlasEpilogue&>(task.details), lifetimes, call);
    launch.facts = {.kind = call.by_library ? "library" : "generated",
                    .impl = call.by_library ? "cudnn" : "generated",
                    .summary = summary_of(call),
                    .calls = task.calls,
                    .workspace_bytes = workspace_bytes(call, context.target),
                    .uses_tensor_cores = uses_tensor_cores(call)};
    if (call.by_library) {
      launch.facts.library = "cuDNN";
      launch.facts.family = "convolution";
      launch.facts.sizes = {element_count(node.type), convolution_depth(graph, node)};
      launch.facts.knob_numbers = {{Knob::Engine, call.engine.value_or(0)}};
    }
    launch.work = std::move(call);
  }
};

}  // namespace
}  // namespace convolution_impl

const Implementation& convolution_call() {
  static const convolution_impl::ConvolutionLaunch instance;
  return instance;
}

}  // namespace fusescope

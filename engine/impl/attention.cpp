// An attention call or its backward as one launch, which never holds the score matrix.

#include <algorithm>
#include <utility>

#include "engine/codegen/call_kernels.h"
#include "engine/graph/attention.h"
#include "engine/impl/cost.h"
#include "engine/impl/implementations.h"
#include "engine/impl/staging.h"
#include "engine/program/attention_tensors.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

// Flops for each multiprocessor and microsecond.
constexpr double kCudnnForwardRate = 3.3e6;
constexpr double kCudnnBackwardRate = 2.4e6;
constexpr double kGeneratedHalfRate = 1.2e6;
constexpr double kGeneratedFullRate = 1.5e5;
constexpr std::int64_t kScoreTile = 128;  // rows and columns that a block takes at once

struct AttentionSizes {
  explicit AttentionSizes(const AttentionCall& call)
      : batch(call.queries.type.shape[0]),
        heads(call.queries.type.shape[1]),
        queries(call.queries.type.shape[2]),
        keys(call.keys.type.shape[2]),
        width(call.queries.type.shape[3]),
        value_width(call.values.type.shape[3]),
        is_grouped(call.keys.type.shape[1] != heads || call.values.type.shape[1] != heads) {}

  std::int64_t batch;
  std::int64_t heads;
  std::int64_t queries;
  std::int64_t keys;
  std::int64_t width;
  std::int64_t value_width;
  bool is_grouped;
};

std::int64_t in_whole_tiles(std::int64_t length) { return ceil_div(length, kScoreTile) * kScoreTile; }

std::vector<const TensorRef*> matrices_of(const AttentionCall& call) {
  std::vector<const TensorRef*> all{&call.queries, &call.keys, &call.values, &call.out};
  if (!call.backward) return all;
  all.push_back(&call.backward->grad_out);
  for (const auto* gradient :
       {&call.backward->grad_query, &call.backward->grad_key, &call.backward->grad_value}) {
    if (*gradient) all.push_back(&**gradient);
  }
  return all;
}

/// Continues "cuDNN's attention ...".
std::optional<std::string> why_not_cudnn(const AttentionCall& call, const Target& target) {
  const AttentionSizes sizes(call);
  const DType dtype = call.queries.type.dtype;
  const std::int64_t widest = target.architecture == 90 ? 256 : 128;
  if (target.architecture < 80) return "needs sm_80";
  if (!is_half(dtype)) return "takes only f16 and bf16";
  if (call.dropout != 0) return "would draw other numbers for the dropout than the check does";
  for (const std::int64_t width : {sizes.width, sizes.value_width}) {
    if (width % kAttentionAlignment != 0 || width > widest)
      return fmt::format("takes heads whose width is a multiple of {}, up to {}", kAttentionAlignment,
                         widest);
  }
  for (const TensorRef* tensor : matrices_of(call)) {
    if (tensor->type.strides.back() != 1) return "needs contiguous rows";
    if (!has_aligned_rows(tensor->type, tensor->offset))
      return "needs each row to start at a multiple of 16 bytes";
  }
  if (call.log_sum_exp && sizes.queries > 1 && call.log_sum_exp->type.strides.back() != 1)
    return "needs a log-sum-exp with contiguous rows";
  if (call.mask && call.mask->type.dtype != dtype && call.mask->type.dtype != DType::F32)
    return "takes a bias only in the query's type or in f32";
  if (call.mask && call.mask->type.strides.back() != 1) return "needs a bias with a value for each key";
  if (call.causal == Causal::BottomRight && (call.mask || sizes.queries > sizes.keys))
    return "aligns a causal mask with the last key only without a bias, and with no more queries than keys";
  if (call.backward && call.backward->grad_mask)
    return "would hold all the scores for the gradient of a bias";
  if (call.backward && sizes.queries == 1 && sizes.keys == 1)
    return "has no backward for one query and one key";
  return std::nullopt;
}

// cuDNN splits the keys of a few queries over blocks. Its backward sums in f32, and writes every gradient.
std::int64_t cudnn_attention_workspace(const AttentionCall& call, const Target& target) {
  constexpr std::int64_t kFixed = 1 << 20;
  constexpr std::int64_t kFewQueries = 16;
  constexpr std::int64_t kMostSplits = 32;
  const AttentionSizes sizes(call);
  const std::int64_t heads = sizes.batch * sizes.heads;
  if (!call.backward) {
    const std::int64_t split_rows = sizes.queries <= kFewQueries ? sizes.queries * kMostSplits : 0;
    return kFixed + heads * split_rows * (sizes.value_width + 2) * size_of(DType::F32);
  }
  const std::int64_t sum_rows = target.architecture == 90 ? sizes.queries : 2 * in_whole_tiles(sizes.queries);
  std::int64_t bytes = kFixed + heads * sum_rows * (sizes.width + 1) * size_of(DType::F32);
  if (sizes.is_grouped)
    bytes += heads * sizes.keys * (sizes.width + sizes.value_width) * size_of(call.keys.type.dtype);
  if (!call.backward->grad_query) bytes += dense_bytes(call.queries.type);
  if (!call.backward->grad_key) bytes += dense_bytes(call.keys.type);
  if (!call.backward->grad_value) bytes += dense_bytes(call.values.type);
  return bytes;
}

/// The scores of one head that a causal mask leaves. A window leaves at most its width in each row.
double visible_scores(double queries, double keys, Causal causal) {
  const double square = std::min(queries, keys);
  const double triangle = square * (square + 1) / 2;
  if (causal == Causal::No) return queries * keys;
  return triangle + square * ((causal == Causal::TopLeft ? queries : keys) - square);
}

// The forward has two products. The backward repeats the first, and has two more for each.
double attention_flops(const AttentionCall& call, std::int64_t queries, std::int64_t keys) {
  const AttentionSizes sizes(call);
  const std::int64_t terms =
      call.backward ? 3 * sizes.width + 2 * sizes.value_width : sizes.width + sizes.value_width;
  double scores = visible_scores(static_cast<double>(queries), static_cast<double>(keys), call.causal);
  if (call.window > 0) scores = std::min(scores, static_cast<double>(queries * call.window));
  return 2 * static_cast<double>(sizes.batch * sizes.heads * terms) * scores;
}

double attention_arithmetic_us(const AttentionCall& call, const Target& target) {
  constexpr std::int64_t kLeastRows = 16;  // of a tensor core's product
  const AttentionSizes sizes(call);
  double rate = is_half(call.queries.type.dtype) ? kGeneratedHalfRate : kGeneratedFullRate;
  if (call.by_library) rate = call.backward ? kCudnnBackwardRate : kCudnnForwardRate;
  const std::int64_t rows = sizes.queries <= kLeastRows ? kLeastRows : in_whole_tiles(sizes.queries);
  return attention_flops(call, rows, in_whole_tiles(sizes.keys)) / (rate * target.multiprocessors);
}

std::int64_t distinct_bytes(const TensorType& type) {
  std::int64_t bytes = size_of(type.dtype);
  for (std::size_t axis = 0; axis < type.shape.size(); ++axis)
    bytes *= type.strides[axis] != 0 ? type.shape[axis] : 1;
  return bytes;
}

std::string attention_summary(const AttentionCall& call) {
  const AttentionSizes sizes(call);
  std::string text = fmt::format("{} attention{}, {} x {} keys", call.by_library ? "cuDNN" : "generated",
                                 call.backward ? " backward" : "", to_string(call.queries.type), sizes.keys);
  if (sizes.is_grouped) text += fmt::format(" in {} heads", call.keys.type.shape[1]);
  if (call.causal != Causal::No) text += ", causal";
  if (call.window > 0) text += fmt::format(", in a window of {}", call.window);
  if (call.mask) text += call.mask->type.dtype == DType::Bool ? ", masked" : ", with a bias";
  if (call.dropout != 0) text += ", with dropout";
  return text;
}

TensorRef staged_mask(const Graph& graph, const UnexpandedMask& mask, const AttentionCall& call) {
  const Shape& queries = call.queries.type.shape;
  TensorType type = contiguous(graph[mask.mask].type.dtype, mask.shape);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (std::exchange(type.shape[axis], queries[axis]) == 1) type.strides[axis] = 0;
  }
  return {.type = type};
}

/// The call of a task, with its buffers if `lifetimes` is not null.
AttentionCall call_of(const Graph& graph, const Task& task, const Lifetimes* lifetimes) {
  const auto buffer_in = [&](Slot slot) {
    return lifetimes != nullptr ? lifetimes->ids.at(slot) : BufferId{};
  };
  const auto buffer_of = [&](NodeId node) -> std::optional<BufferId> {
    const Slot slot{node};
    if (std::ranges::count(task.reads, slot) + std::ranges::count(task.writes, slot) == 0)
      return std::nullopt;
    return buffer_in(slot);
  };
  const auto& whole = std::any_cast<const WholeCall&>(task.details);
  AttentionCall call = attention_call(graph, whole, buffer_of);
  if (whole.unexpanded) {
    call.mask = staged_mask(graph, *whole.unexpanded, call);
    call.mask->buffer = buffer_in(staged_slot(task));
  }
  call.by_library = !task.asked.contains(Knob::Impl);
  return call;
}

Staging staging_of(const UnexpandedMask& mask) {
  const auto arrange = [shape = mask.shape](GraphBuilder& builder, NodeId x) {
    for (int axis = 0; axis < std::ssize(shape); ++axis) x = builder.slice(x, axis, 0, shape[axis]);
    return x;
  };
  return {mask.mask, mask.sources, arrange, "unexpanded_mask"};
}

// With one query for each head, ours take a group's heads as the rows of one tile, and can start early.
bool suits_cudnn(const AttentionCall& call) {
  const AttentionSizes sizes(call);
  constexpr std::int64_t kLeastSplitKeys = 256;
  return call.backward || sizes.queries > 1 || sizes.keys < kLeastSplitKeys;
}

// A decision on any one result holds for the call.
const Setting* impl_setting(const Knobs& knobs, const std::vector<NodeId>& results) {
  const Setting* found = nullptr;
  for (const NodeId result : results) {
    const Setting* setting = knobs.find(result, Knob::Impl);
    if (setting != nullptr && (found == nullptr || setting->is_named())) found = setting;
  }
  return found;
}

class WholeAttention final : public Implementation {
  bool accepts(const Dataflow& flow, const Region& region) const override {
    return flow.whole_call_of(region.stored[0]) != nullptr;
  }

  TasksOrRefusal make_tasks(const Problem& problem) const override {
    const Graph& graph = problem.flow.graph;
    const Region& region = problem.regions[0];
    Task task = call_task(graph, region, region.stored);
    const WholeCall& whole = problem.flow.whole_call_of(region.stored[0])->whole;
    task.details = whole;
    const AttentionCall call = call_of(graph, task, nullptr);
    task.name = call.backward ? "attention_backward" : "attention";
    const std::optional<std::string> obstacle = why_not_cudnn(call, problem.target);
    const Setting* impl = impl_setting(problem.knobs, task.calls);
    if (obstacle && impl != nullptr && impl->is(Word::Cudnn) && impl->is_named()) {
      return Refused(to_string(impl->decision),
                     {Rule::NotApplicable, task.calls, "cuDNN's attention " + *obstacle});
    }
    if (obstacle || (impl != nullptr ? impl->is(Word::Generated) : !suits_cudnn(call)))
      task.asked[Knob::Impl] = static_cast<int>(Word::Generated);
    if (!whole.unexpanded) return std::vector{std::move(task)};
    return with_staging(graph, problem.target, staging_of(*whole.unexpanded), std::move(task));
  }

  Cost cost(const Graph& graph, const Task& task, const Target& target) const override {
    AttentionCall call = call_of(graph, task, nullptr);
    Traffic traffic;
    for (const TensorRef* tensor : call.tensors()) traffic.bytes += distinct_bytes(tensor->type);
    for (const Slot slot : task.writes)
      traffic.stored += static_cast<double>(dense_bytes(graph[slot.node].type));
    traffic.loaded = static_cast<double>(traffic.bytes) - traffic.stored;
    const int kernels = call.backward ? 3 : 1;
    const AttentionSizes sizes(call);
    return {traffic.bytes,
            kernels * kLaunchUs + std::max(memory_us(traffic, target.multiprocessors, target),
                                           attention_arithmetic_us(call, target)),
            attention_flops(call, sizes.queries, sizes.keys)};
  }

  void write(const Dataflow& flow, const Task& task, const Lifetimes& lifetimes, const LaunchContext& context,
             Launch& launch) const override {
    AttentionCall call = call_of(flow.graph, task, &lifetimes);
    call.starts_early = context.starts_early && !call.by_library;
    // They also stand in for cuDNN, on the emulator and wherever it is missing.
    const CallKernels kernels = kernels_for(call, context.target);
    launch.facts = {
        .kind = call.by_library ? "library" : "generated",
        .impl = std::string(name_of(call.by_library ? Word::Cudnn : Word::Generated)),
        .summary = attention_summary(call),
        .library = call.by_library ? "cuDNN" : "",
        .calls = task.calls,
        .workspace_bytes = std::max(kernels.workspace_bytes,
                                    call.by_library ? cudnn_attention_workspace(call, context.target) : 0),
        .uses_tensor_cores = is_half(call.queries.type.dtype)};
    if (!call.by_library) launch.listing = listing_of(kernels);
    launch.work = std::move(call);
  }

  static Listing listing_of(const CallKernels& kernels) {
    Listing listing;
    for (const KernelCall& kernel : kernels.kernels) listing.source += kernel.source;
    listing.line_nodes.resize(std::ranges::count(listing.source, '\n'));
    return listing;
  }
};

}  // namespace

const Implementation& whole_attention() {
  static const WholeAttention instance;
  return instance;
}

}  // namespace fusescope

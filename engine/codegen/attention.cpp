// The kernels of an attention call. Their text is in assets/kernels, and this declares their sizes and types.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/codegen/attention_source.h"
#include "engine/codegen/attention_tiling.h"
#include "engine/codegen/call_kernels.h"
#include "engine/codegen/spelling.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"

namespace fusescope {

namespace embedded {
extern const char* const attention_cells_cuh;
extern const char* const attention_scores_cuh;
extern const char* const attention_forward_cuh;
extern const char* const attention_query_gradient_cuh;
extern const char* const attention_key_gradient_cuh;
extern const char* const attention_mask_gradient_cuh;
extern const char* const attention_combine_cuh;
}  // namespace embedded

namespace {

constexpr std::int64_t kMaskCell = 64;

/// The prelude's infinity and NaN are not constant expressions.
std::string constant_expression(double number) {
  if (std::isfinite(number)) return c_literal(number, DType::F64);
  return std::isnan(number) ? "__builtin_nan(\"\")"
                            : fmt::format("{}__builtin_huge_val()", number < 0 ? "-" : "");
}

/// A kernel that works out tiles of scores.
class ScoreKernel : public AttentionSource {
 public:
  /// `shown` says which cells of the mask show any score.
  ScoreKernel(const AttentionCall& call, AttentionPass pass, const Target& target,
              std::optional<AttentionOperand> shown = {})
      : AttentionSource(call),
        problem(call, pass),
        tiling(choose_tiling(problem, target)),
        shown_(std::move(shown)) {
    declare_sizes(target);
    declare_dropout();
  }

  /// Declares a tensor that has a row for each query of each head.
  template <typename Tensor>
  std::string by_row(std::string_view name, const Tensor& tensor) {
    return matrices(name, operand(tensor), problem.groups, problem.fold);
  }

  /// Its entry point passes the operands, and then `arguments`, to `function`.
  KernelCall write(std::string_view text, std::string_view function, std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), declare_operands());
    const AttentionTiles layout = lay_out_tiles(problem, tiling);
    for (const auto& [name, matrix, rows, columns, pitch, offset] : layout.tiles) {
      if (rows == 0)
        line("using {} = GlobalTile<{}>;", name, matrix);
      else
        line("using {} = SharedTile<{}, {}, {}, {}, {}, kThreads>;", name, matrix, rows, columns, pitch,
             offset);
    }
    if (tiling.tensor_cores)
      line("using Warp = TensorCoreWarp<{}, kThreadRows>;", c_type(problem.dtype));
    else
      line("using Warp = FmaWarp<{}, kThreadRows, ScratchTile>;", c_type(problem.dtype));
    return finish(fmt::format("{}\n{}", embedded::attention_scores_cuh, text),
                  fmt::format("{}({})", function, fmt::join(arguments, ",\n      ")),
                  block_count(problem, tiling), tiling.warps * 32, layout.shared_bytes, tiling.resident);
  }

  const AttentionProblem problem;
  const AttentionTiling tiling;

 private:
  void declare_sizes(const Target& target) {
    const AttentionCall& call = problem.call;
    const std::int64_t streamed_bytes =
        problem.streamed_length() * (problem.key_width + problem.value_width) * size_of(problem.dtype);
    line("constexpr u32 kBatches = {}, kGroups = {}, kSlices = {}, kSplits = {}, kSection = {};",
         problem.batches, problem.groups, tiling.slices, tiling.splits,
         call.causal == Causal::No && !shown_
             ? 1
             : std::clamp<std::int64_t>(target.l2_bytes / 4 / streamed_bytes, 1,
                                        problem.batches * problem.groups));
    line("constexpr int kQueries = {}, kKeys = {}, kFold = {}, kKeyWidth = {}, kValueWidth = {};",
         problem.queries, problem.keys, problem.fold, problem.key_width, problem.value_width);
    line("constexpr int kThreadRows = {}, kStreamed = {}, kKeySlice = {}, kValueSlice = {};",
         tiling.thread_rows, tiling.streamed, tiling.slice_of(problem.key_width),
         tiling.slice_of(problem.value_width));
    line("constexpr bool kByKey = {}, kHasMask = {}, kCausal = {};", problem.by_key(), call.mask.has_value(),
         call.causal != Causal::No);
    line("constexpr int kDiagonal = {}, kWindow = {};",
         call.causal == Causal::BottomRight ? problem.keys - problem.queries : 0, call.window);
    line("constexpr bool kSkipsCells = {};\nconstexpr int kCell = {};", shown_.has_value(), kMaskCell);
    line("constexpr double kScale = {};", constant_expression(call.scale));
  }

  void declare_dropout() {
    const AttentionCall& call = problem.call;
    const double p = call.dropout;
    const bool reads_seed = p > 0 && call.saved_seed;
    line("constexpr bool kDrops = {}, kSeedIsSaved = {};", p > 0, reads_seed);
    line("constexpr i64 kSeed = {};", c_literal(p > 0 && !reads_seed ? call.seed : 0, DType::I64));
    line("constexpr u32 kLeastKept = {};", std::lround(p * 0x8000));
    line("constexpr double kDropoutScale = {};", c_literal(p < 1 ? 1 / (1 - p) : 0.0, DType::F64));
  }

  std::string declare_operands() {
    const AttentionCall& call = problem.call;
    const std::vector<std::string> parts{
        by_row("Queries", call.queries),
        matrices("Keys", operand(call.keys), problem.groups),
        matrices("Values", operand(call.values), problem.groups),
        matrices("Mask", operand(call.mask), problem.groups, problem.fold, true),
        matrices("Shown", shown_.value_or(AttentionOperand{}), problem.groups),
        operand(call.saved_seed).pointer};
    return fmt::format("Operands{{{}}}", fmt::join(parts, ", "));
  }

  std::optional<AttentionOperand> shown_;
};

class AttentionWriter {
 public:
  AttentionWriter(const AttentionCall& call, const Target& target) : call_(call), target_(target) {}

  CallKernels write() && {
    if (call_.mask) write_shown_cells();
    if (!call_.backward) {
      write_forward();
      return std::move(all_);
    }
    const AttentionCall::Backward& wanted = *call_.backward;
    const AttentionProblem problem(call_, AttentionPass::QueryGradient);
    const bool sums_mask = wanted.grad_mask && wanted.grad_mask->type.shape !=
                                                   Shape{problem.batches, problem.groups * problem.fold,
                                                         problem.queries, problem.keys};
    const AttentionOperand statistics =
        scratch({problem.batches, problem.groups, 2, round_up(problem.rows(), 4)});
    write_query_gradient(statistics, wanted.grad_mask && !sums_mask);
    if (wanted.grad_key || wanted.grad_value) write_key_gradient(statistics);
    if (sums_mask) write_mask_gradient(statistics, problem.fold);
    return std::move(all_);
  }

 private:
  static constexpr int kPlainThreads = 128;  // of a kernel that has no tiles

  /// Where a kernel writes one of the call's results. If blocks share it, that is `parts` until they are
  /// added.
  struct Destination {
    const TensorRef* result = nullptr;
    std::int64_t fold = 1;
    std::optional<AttentionOperand> parts;
    std::string argument;
  };

  AttentionOperand scratch(const Shape& shape) {
    const TensorType type = contiguous(compute_type(call_.queries.type.dtype), shape);
    const std::int64_t first = all_.workspace_bytes / size_of(type.dtype);
    all_.workspace_bytes += round_up(dense_bytes(type), 16);
    return {fmt::format("workspace + {}", first), type};
  }

  Destination destination(ScoreKernel& kernel, std::string_view name, const TensorRef* result) {
    if (result == nullptr) return {.argument = kernel.matrices(name, {}, 1)};
    Destination to{result, kernel.problem.by_key() ? 1 : kernel.problem.fold};
    const Shape& shape = result->type.shape;
    const std::int64_t writers = kernel.problem.groups * kernel.tiling.splits;
    if (writers * to.fold > shape[1]) to.parts = scratch({shape[0], writers, shape[2] * to.fold, shape[3]});
    to.argument = to.parts ? kernel.matrices(name, *to.parts, writers)
                           : kernel.matrices(name, kernel.operand(*result), writers, to.fold);
    return to;
  }

  /// With `statistics` the parts are softmaxes, and otherwise terms of a sum.
  void combine(const Destination& to, const AttentionOperand* statistics = nullptr) {
    if (!to.parts) return;
    const Shape& shape = to.result->type.shape;
    const std::int64_t groups = shape[1] / to.fold;
    const std::int64_t writers = to.parts->type.shape[1];
    AttentionSource source(call_);
    source.line("constexpr u32 kBatches = {}, kGroups = {}, kParts = {};", shape[0], groups,
                writers / groups);
    std::vector<std::string> arguments{
        source.matrices("Parts", *to.parts, writers),
        source.matrices("Result", source.operand(*to.result), groups, to.fold)};
    if (statistics != nullptr) {
      arguments.push_back(source.matrices("Statistics", *statistics, writers));
      arguments.push_back(source.matrices("LogSumExp", source.operand(call_.log_sum_exp), groups, to.fold));
    }
    const std::string statement = fmt::format(
        "{}({})", statistics != nullptr ? "merge_softmaxes" : "add_parts", fmt::join(arguments, ", "));
    all_.kernels.push_back(source.finish(embedded::attention_combine_cuh, statement,
                                         ceil_div(element_count(shape), kPlainThreads), kPlainThreads));
  }

  /// Models often pass a causal or a padding mask as a tensor. In a large call, finding its shape is worth a
  /// kernel.
  void write_shown_cells() {
    const AttentionProblem problem(call_, AttentionPass::Forward);
    const TensorType& mask = call_.mask->type;
    constexpr std::int64_t kFewestScoresEach = 1 << 15;
    if (problem.rows() <= kMaskCell || problem.keys <= 2 * kMaskCell ||
        element_count(mask) < kFewestScoresEach * target_.multiprocessors)
      return;
    const std::int64_t rows = problem.has_one_mask_row() ? 1 : problem.rows();
    const Shape cells{mask.strides[0] == 0 ? 1 : problem.batches, mask.strides[1] == 0 ? 1 : problem.groups,
                      ceil_div(rows, kMaskCell), ceil_div(problem.keys, kMaskCell)};
    shown_ = scratch(cells);
    AttentionSource source(call_);
    source.line("constexpr int kCell = {}, kGroups = {}, kDistinctRows = {};", kMaskCell, cells[1], rows);
    const std::string of_mask =
        source.matrices("Mask", source.operand(call_.mask), problem.groups, problem.fold, true);
    const std::string statement =
        fmt::format("find_shown_cells({}, {})", of_mask, source.matrices("Shown", *shown_, cells[1]));
    all_.kernels.push_back(
        source.finish(embedded::attention_cells_cuh, statement, element_count(cells), kPlainThreads));
  }

  void write_forward() {
    ScoreKernel kernel(call_, AttentionPass::Forward, target_, shown_);
    const Destination out = destination(kernel, "Out", &call_.out);
    kernel.line("constexpr bool kKeepsStatistics = {};", out.parts || call_.log_sum_exp);
    AttentionOperand statistics;
    std::string argument;
    if (out.parts) {
      const Shape& shape = out.parts->type.shape;
      statistics = scratch({shape[0], shape[1], shape[2], 2});
      argument = kernel.matrices("Statistics", statistics, shape[1]);
    } else {
      argument = kernel.by_row("Statistics", call_.log_sum_exp);
    }
    all_.kernels.push_back(kernel.write(embedded::attention_forward_cuh, "attend", {out.argument, argument}));
    combine(out, &statistics);
  }

  void write_query_gradient(const AttentionOperand& statistics, bool wants_mask) {
    const AttentionCall::Backward& wanted = *call_.backward;
    ScoreKernel kernel(call_, AttentionPass::QueryGradient, target_, shown_);
    kernel.line("constexpr bool kWantsQuery = {}, kWantsMask = {};", wanted.grad_query.has_value(),
                wants_mask);
    const Destination of_queries = destination(kernel, "GradQuery", if_present(wanted.grad_query));
    all_.kernels.push_back(
        kernel.write(embedded::attention_query_gradient_cuh, "query_gradient",
                     {kernel.by_row("Out", call_.out), kernel.by_row("GradOut", wanted.grad_out),
                      kernel.by_row("LogSumExp", call_.log_sum_exp),
                      kernel.matrices("Statistics", statistics, kernel.problem.groups), of_queries.argument,
                      kernel.by_row("GradMask", wanted.grad_mask)}));
    combine(of_queries);
  }

  void write_key_gradient(const AttentionOperand& statistics) {
    const AttentionCall::Backward& wanted = *call_.backward;
    ScoreKernel kernel(call_, AttentionPass::KeyGradient, target_, shown_);
    kernel.line("constexpr bool kWantsKey = {}, kWantsValue = {};", wanted.grad_key.has_value(),
                wanted.grad_value.has_value());
    const Destination of_keys = destination(kernel, "GradKey", if_present(wanted.grad_key));
    const Destination of_values = destination(kernel, "GradValue", if_present(wanted.grad_value));
    all_.kernels.push_back(kernel.write(embedded::attention_key_gradient_cuh, "key_gradient",
                                        {kernel.by_row("GradOut", wanted.grad_out),
                                         kernel.matrices("Statistics", statistics, kernel.problem.groups),
                                         of_keys.argument, of_values.argument}));
    combine(of_keys);
    combine(of_values);
  }

  void write_mask_gradient(const AttentionOperand& statistics, std::int64_t statistics_fold) {
    const AttentionCall::Backward& wanted = *call_.backward;
    const Shape& shape = wanted.grad_mask->type.shape;
    ScoreKernel kernel(call_, AttentionPass::MaskGradient, target_);
    kernel.line("constexpr bool kSumsBatches = {}, kSumsHeads = {};", shape[0] == 1, shape[1] == 1);
    kernel.line("constexpr int kStatisticsFold = {};", statistics_fold);
    all_.kernels.push_back(kernel.write(embedded::attention_mask_gradient_cuh, "mask_gradient",
                                        {kernel.by_row("GradOut", wanted.grad_out),
                                         kernel.matrices("Statistics", statistics, statistics.type.shape[1]),
                                         kernel.by_row("GradMask", wanted.grad_mask)}));
  }

  static const TensorRef* if_present(const std::optional<TensorRef>& tensor) {
    return tensor ? &*tensor : nullptr;
  }

  const AttentionCall& call_;
  const Target& target_;
  CallKernels all_;
  std::optional<AttentionOperand> shown_;
};

}  // namespace

CallKernels kernels_for(const AttentionCall& call, const Target& target) {
  const AttentionProblem problem(call, AttentionPass::Forward);
  constexpr std::int64_t kLongest = 1 << 30;  // the kernels count rows and columns in 32 bits
  if (std::max({problem.rows(), problem.keys, problem.key_width, problem.value_width}) > kLongest)
    throw UserError(fmt::format("attention takes at most {} queries, keys or features", kLongest));
  return AttentionWriter(call, target).write();
}

}  // namespace fusescope

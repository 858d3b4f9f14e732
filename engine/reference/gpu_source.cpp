#include "engine/reference/gpu_source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/reference/steps.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope::embedded {
extern const char* const pointwise_table;
extern const char* const reference_headers;
extern const char* const reference_tiled_matmul;
}  // namespace fusescope::embedded

namespace fusescope::reference {
namespace {

constexpr int kMatmulTile = 64;  // rows and columns of the results that a block of the tiled matmul computes
constexpr const char* kTiledMatmul = "reference_tiled_matmul";
constexpr const char* kTiledGroups = "reference_tiled_groups";
constexpr const char* kLongMatmul = "reference_long_matmul";

// Each in the order of its enum.
constexpr std::array kDTypeNames{"Bool", "U8",  "I8",   "U16", "I16", "U32",    "I32",   "U64",
                                 "I64",  "F16", "BF16", "F32", "F64", "F8E4M3", "F8E5M2"};
static_assert(kDTypeNames.size() == static_cast<std::size_t>(DType::F8E5M2) + 1);
constexpr std::array kReductionNames{"Sum", "Mean", "Prod", "Max", "Min"};
static_assert(kReductionNames.size() == static_cast<std::size_t>(Reduction::Min) + 1);
constexpr std::array kPointwiseNames{
#define POINTWISE(id, ...) #id,
#include "engine/graph/pointwise_ops.def"
#undef POINTWISE
};

struct StepKernel {
  const char* name;
  const char* step;
  std::size_t step_bytes;
};

// In the order of Step.
#define KERNEL(name, Type) \
  StepKernel { "reference_" name, #Type, sizeof(Type) }
constexpr std::array kStepKernels{
    KERNEL("map", MapStep),         KERNEL("gather", GatherStep), KERNEL("fold", FoldStep),
    KERNEL("finish", FinishStep),   KERNEL("scan", ScanStep),     KERNEL("link", LinkStep),
    KERNEL("scatter", ScatterStep), KERNEL("matmul", MatmulStep), KERNEL("grouped", GroupedStep),
    KERNEL("merge", MergeStep),     KERNEL("seed", SeedStep),     KERNEL("compare", CompareStep)};
#undef KERNEL
static_assert(kStepKernels.size() == std::variant_size_v<Step>);

// The worker passes steps and reads their results as bytes, so sizes must be the host's.
constexpr const char* kDeclarations = R"(namespace fusescope {{
enum class DType : unsigned char {{ {} }};
enum class Reduction : unsigned char {{ {} }};
enum class Pointwise : unsigned char {{ {} }};
}}  // namespace fusescope

constexpr int kThreads = {};
constexpr int kTile = {};
{}
using namespace fusescope::reference;
static_assert(sizeof(Partial) == {} && sizeof(Tally) == {});
)";

constexpr const char* kStepKernel = R"(
static_assert(sizeof({1}) == {2});
extern "C" __global__ void __launch_bounds__(kThreads, 2) {0}(const __grid_constant__ {1} step) {{
  const Int stride = Int{{gridDim.x}} * kThreads;
  for (Int item = Int{{blockIdx.x}} * kThreads + threadIdx.x; item < step.items; item += stride) run_item(step, item);
}}
)";

/// 0 unless the tiled kernel suits it.
Int tiles_of(const MatmulStep& step) {
  const auto& [items, m, n, k, a, b, result] = step;
  if (a.elements.bounded || b.elements.bounded || m * n < kGpuThreads) return 0;
  return items / (m * n) * ceil_div(m, kMatmulTile) * ceil_div(n, kMatmulTile);
}

/// As one text, since a GPU's compiler has none of our files to include.
std::string amalgamated_headers() {
  std::string text;
  for (const std::string& line : split(embedded::reference_headers, '\n')) {
    if (line == R"(#include "engine/graph/pointwise_ops.def")") {
      text += embedded::pointwise_table;
    } else if (line != "#pragma once" && !line.starts_with("#include \"")) {
      if (!line.empty() || !text.ends_with("\n\n")) text += line + '\n';
    }
  }
  return text;
}

/// Too few for tiles or single threads to fill a GPU. A block reads along a sum, which is slow if it is
/// strided.
bool has_few_long_sums(const MatmulStep& step) {
  constexpr Int kLong = 4096;
  const Int few = step.a.inner_stride == 1 && step.b.inner_stride == 1 ? 16384 : 1024;
  return !step.a.elements.bounded && !step.b.elements.bounded && step.k >= kLong && step.items <= few;
}

}  // namespace

StepLaunch gpu_launch(Step step) {
  if (const auto* matmul = std::get_if<const MatmulStep*>(&step)) {
    if (has_few_long_sums(**matmul)) return {kLongMatmul, (*matmul)->items};
    if (const Int tiles = tiles_of(**matmul); tiles > 0) return {kTiledMatmul, tiles};
  }
  if (const auto* grouped = std::get_if<const GroupedStep*>(&step)) {
    const Int tiles = tiles_of((*grouped)->whole) * (*grouped)->groups;
    if (tiles > 0 && tiles <= INT32_MAX) return {kTiledGroups, tiles};
  }
  constexpr Int kMostBlocks = 1 << 16;  // beyond that, threads take several items
  const Int items = std::visit([](const auto* any) { return any->items; }, step);
  return {kStepKernels[step.index()].name, std::min<Int>(ceil_div(items, kGpuThreads), kMostBlocks)};
}

std::vector<std::string> gpu_kernel_names() {
  std::vector<std::string> names{kTiledMatmul, kTiledGroups, kLongMatmul};
  for (const StepKernel& kernel : kStepKernels) names.emplace_back(kernel.name);
  return names;
}

std::string gpu_source(const std::set<std::string>& kernels) {
  std::string source =
      fmt::format(kDeclarations, fmt::join(kDTypeNames, ", "), fmt::join(kReductionNames, ", "),
                  fmt::join(kPointwiseNames, ", "), kGpuThreads, kMatmulTile, amalgamated_headers(),
                  sizeof(Partial), sizeof(Tally));
  for (const auto& [name, step, bytes] : kStepKernels) {
    if (kernels.contains(name)) source += fmt::format(kStepKernel, name, step, bytes);
  }
  if (kernels.contains(kTiledMatmul) || kernels.contains(kTiledGroups) || kernels.contains(kLongMatmul))
    source += fmt::format("\n{}", embedded::reference_tiled_matmul);
  return source + '\n';
}

std::string enumerator(DType dtype) {
  return fmt::format("DType::{}", kDTypeNames[static_cast<std::size_t>(dtype)]);
}

std::string enumerator(Reduction reduction) {
  return fmt::format("Reduction::{}", kReductionNames[static_cast<std::size_t>(reduction)]);
}

std::string enumerator(Pointwise op) {
  return fmt::format("Pointwise::{}", kPointwiseNames[static_cast<std::size_t>(op)]);
}

}  // namespace fusescope::reference

#include "app/export/step_recorder.h"

#include <algorithm>
#include <array>
#include <utility>

#include "app/export/quoting.h"
#include "engine/reference/steps.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {

namespace embedded {
extern const char* const export_pointwise_table;
extern const char* const export_reference;
}  // namespace embedded

namespace exporting {
namespace {

namespace ref = reference;

constexpr int kReferenceThreads = 256;
constexpr int kReferenceTile = 64;
constexpr const char* kTiledMatmul = "reference_tiled_matmul";

// Each in the order of its enum.
constexpr std::array kDTypeNames{"Bool", "U8",  "I8",   "U16", "I16", "U32",    "I32",   "U64",
                                 "I64",  "F16", "BF16", "F32", "F64", "F8E4M3", "F8E5M2"};
static_assert(kDTypeNames.size() == static_cast<std::size_t>(DType::F8E5M2) + 1);
constexpr std::array kReductionNames{"Sum", "Mean", "Prod", "Max", "Min"};
constexpr std::array kPointwiseNames{
#define POINTWISE(id, ...) #id,
#include "engine/graph/pointwise_ops.def"
#undef POINTWISE
};

/// Writes plain data as its initialiser. Structured bindings make a field that is added a compile error here.
class Initialiser {
 public:
  explicit Initialiser(const StepRecorder& recorder) : recorder_(recorder) {}

  std::string operator()(const ref::MapStep& step) const {
    const auto& [items, loops, op, compute, operands, result] = step;
    const std::string used = of_first(operands, info_of(op).arity);
    return "MapStep" + braces(items, loops, op, compute, used, result);
  }
  std::string operator()(const ref::GatherStep& step) const {
    const auto& [items, loops, source, index, result, axis_size, axis_stride, fault] = step;
    return "GatherStep" + braces(items, loops, source, index, result, axis_size, axis_stride, fault);
  }
  std::string operator()(const ref::FoldStep& step) const {
    const auto& [items, kept, reduced, results, parts, deal, reduction, compute, source, partials] = step;
    return "FoldStep" +
           braces(items, kept, reduced, results, parts, deal, reduction, compute, source, partials);
  }
  std::string operator()(const ref::FinishStep& step) const {
    const auto& [items, parts, length, reduction, accumulator, partials, result] = step;
    return "FinishStep" + braces(items, parts, length, reduction, accumulator, partials, result);
  }
  std::string operator()(const ref::ScanStep& step) const {
    const auto& [items, lines, line_count, length, each, source_stride, result_stride, reduction, compute,
                 source, result, totals] = step;
    return "ScanStep" + braces(items, lines, line_count, length, each, source_stride, result_stride,
                               reduction, compute, source, result, totals);
  }
  std::string operator()(const ref::LinkStep& step) const {
    const auto& [items, loops, index, axis_size, axis_stride, heads, links, fault] = step;
    return "LinkStep" + braces(items, loops, index, axis_size, axis_stride, heads, links, fault);
  }
  std::string operator()(const ref::ScatterStep& step) const {
    const auto& [items, base_loops, value_loops, reduction, base, values, result, heads, links] = step;
    return "ScatterStep" +
           braces(items, base_loops, value_loops, reduction, base, values, result, heads, links);
  }
  std::string operator()(const ref::MatmulStep& step) const {
    const auto& [items, m, n, k, a, b, result] = step;
    return "MatmulStep" + braces(items, m, n, k, a, b, result);
  }
  std::string operator()(const ref::SeedStep& step) const {
    const auto& [items, key, low, high, result] = step;
    return "SeedStep" + braces(items, key, low, high, result);
  }
  std::string operator()(const ref::CompareStep& step) const {
    const auto& [items, loops, deal, actual, expected, tallies] = step;
    return "CompareStep" + braces(items, loops, deal, actual, expected, tallies);
  }

 private:
  template <typename... Fields>
  std::string braces(const Fields&... fields) const {
    return "{" + join({of(fields)...}, ", ") + "}";
  }

  template <typename T>
  std::string of_first(const T* items, int count) const {
    std::vector<std::string> texts;
    for (int i = 0; i < count; ++i) texts.push_back(of(items[i]));
    return "{" + join(texts, ", ") + "}";
  }

  template <int N>
  std::string of(const ref::Int (&items)[N]) const {
    return of_first(items, N);
  }
  template <int N>
  std::string of(const ref::Loops<N>& x) const {
    return braces(ref::Int{x.axes}, of_first(x.sizes, x.axes), of_first(x.strides, x.axes));
  }
  std::string of(const ref::Deal& x) const { return braces(x.length, x.each, x.lanes); }
  std::string of(const ref::Elements& x) const {
    return x.data == nullptr ? "{}" : braces(x.data, x.dtype, std::string(x.bounded ? "true" : "false"));
  }
  std::string of(const ref::Operand& x) const {
    if (x.elements.data != nullptr) return braces(x.elements);
    return braces(x.elements, braces(x.real.value, x.real.low, x.real.high),
                  braces(x.whole.value, x.whole.slack));
  }
  std::string of(const ref::Matrix& x) const {
    return braces(x.elements, x.batch_stride, x.outer_stride, x.inner_stride);
  }
  std::string of(const void* address) const { return recorder_.place(address); }

  static std::string of(const std::string& text) { return text; }
  static std::string of(ref::Int x) { return integer_literal(x); }
  static std::string of(ref::Unsigned x) { return fmt::format("{:#x}ULL", x); }
  static std::string of(double x) {
    if (ref::is_nan(x)) return "kNaN";
    if (!ref::is_finite(x)) return x > 0 ? "kInfinity" : "-kInfinity";
    const std::string text = fmt::format("{}", x);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
  static std::string of(DType x) {
    return fmt::format("DType::{}", kDTypeNames[static_cast<std::size_t>(x)]);
  }
  static std::string of(Reduction x) {
    return fmt::format("Reduction::{}", kReductionNames[static_cast<std::size_t>(x)]);
  }
  static std::string of(Pointwise x) {
    return fmt::format("Pointwise::{}", kPointwiseNames[static_cast<std::size_t>(x)]);
  }

  const StepRecorder& recorder_;
};

/// The blocks for the tiled kernel, or 0 where it does not apply.
std::int64_t matmul_tiles(const ref::MatmulStep& step) {
  if (step.a.elements.bounded || step.b.elements.bounded || step.m * step.n < kReferenceThreads) return 0;
  return step.items / (step.m * step.n) * ceil_div(step.m, kReferenceTile) * ceil_div(step.n, kReferenceTile);
}

template <std::size_t N>
std::string enum_text(std::string_view name, const std::array<const char*, N>& values) {
  return wrapped_call(0, fmt::format("enum class {} : unsigned char {{", name),
                      {values.begin(), values.end()}, "};");
}

/// Follows the conditions that choose between the host's and the GPU's code, which do not nest.
class DeviceBranch {
 public:
  explicit DeviceBranch(const std::set<std::string>& kernels) : kernels_(kernels) {}

  bool keeps(const std::string& line) {
    if (line == "#ifdef __CUDACC_RTC__" || line == "#ifndef __CUDACC_RTC__") {
      keeping_ = line.starts_with("#ifdef");
    } else if (line.starts_with("#ifdef WANT_")) {
      keeping_ = kernels_.contains(line.substr(line.find('_') + 1));
    } else if (line == "#else" || line == "#endif") {
      keeping_ = line == "#endif" || !keeping_;
    } else if (line.starts_with("STEP_KERNEL(")) {
      const std::size_t name = line.find('(') + 1;
      return kernels_.contains(line.substr(name, line.find(',') - name));
    } else {
      return keeping_ && line != "#pragma once";
    }
    return false;
  }

 private:
  const std::set<std::string>& kernels_;
  bool keeping_ = true;
};

}  // namespace

std::byte* StepRecorder::declare(const std::string& expression, std::int64_t bytes) {
  const std::uintptr_t address = next_address_;
  places_[address] = expression;
  next_address_ += round_up(bytes + 1, 256);
  return reinterpret_cast<std::byte*>(address);
}

std::string StepRecorder::place(const void* address) const {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  if (number == 0) return "nullptr";
  const auto& [start, expression] = *std::prev(places_.upper_bound(number));
  return number == start ? expression : fmt::format("{} + {}", expression, number - start);
}

std::shared_ptr<std::byte> StepRecorder::allocate(std::int64_t bytes) {
  const std::string name = fmt::format("temp[{}]", temporaries_++);
  add(fmt::format("{} = allocate({});", name, bytes));
  return {declare(name, bytes), [this, name](std::byte*) { add(fmt::format("release({});", name)); }};
}

void StepRecorder::download(std::span<std::byte> to, const std::byte*) {
  std::ranges::fill(to, std::byte{0});
}

void StepRecorder::run(reference::Step step) {
  constexpr std::array kKernels{"map",  "gather",  "fold",   "finish", "scan",
                                "link", "scatter", "matmul", "seed",   "compare"};
  static_assert(kKernels.size() == std::variant_size_v<reference::Step>);
  if (std::visit([](const auto* any) { return any->items == 0; }, step)) return;
  const std::string data = std::visit([this](const auto* any) { return Initialiser(*this)(*any); }, step);
  std::string kernel = fmt::format("reference_{}", kKernels[step.index()]);
  const auto* matmul = std::get_if<const ref::MatmulStep*>(&step);
  if (const auto* compare = std::get_if<const ref::CompareStep*>(&step)) {
    add(fmt::format("compare({}, {}, {}, {});", string_literal(compared_), (*compare)->deal.length, kernel,
                    data));
  } else if (matmul != nullptr && matmul_tiles(**matmul) > 0) {
    kernel = kTiledMatmul;
    add(fmt::format("run({}, {}, {});", kernel, data, matmul_tiles(**matmul)));
  } else {
    add(fmt::format("run({}, {});", kernel, data));
  }
  kernels_.insert(kernel);
}

std::string StepRecorder::take() { return std::exchange(text_, {}); }

std::string reference_source(const std::set<std::string>& kernels) {
  std::string source = fmt::format(
      "namespace fusescope {{\n{}{}{}}}  // namespace fusescope\n\nconstexpr int kThreads = {};\nconstexpr "
      "int kTile = {};\n",
      enum_text("DType", kDTypeNames), enum_text("Reduction", kReductionNames),
      enum_text("Pointwise", kPointwiseNames), kReferenceThreads, kReferenceTile);
  DeviceBranch branch(kernels);
  for (const std::string& line : split(embedded::export_reference, '\n')) {
    if (!branch.keeps(line) || (line.empty() && source.ends_with("\n\n"))) continue;
    source += line == R"(#include "engine/graph/pointwise_ops.def")" ? embedded::export_pointwise_table
                                                                     : line + '\n';
  }
  return source;
}

}  // namespace exporting
}  // namespace fusescope

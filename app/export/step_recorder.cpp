#include "app/export/step_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "app/export/quoting.h"
#include "engine/reference/gpu_source.h"
#include "engine/reference/steps.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope::exporting {
namespace {

namespace ref = reference;

/// Writes plain data as its initialiser. Structured bindings make a field that is added a compile error here.
class Initialiser {
 public:
  explicit Initialiser(const StepRecorder& recorder) : recorder_(recorder) {}

  std::string operator()(const ref::MapStep& step) const {
    const auto& [items, loops, op, compute, operands, result] = step;
    const std::string used = of_first(operands, info_of(op).arity);
    return "MapStep" + braces(items, loops, op, compute, used, result);
  }

#define STEP(Type, ...)                                 \
  std::string operator()(const ref::Type& step) const { \
    const auto& [__VA_ARGS__] = step;                   \
    return #Type + braces(__VA_ARGS__);                 \
  }
  STEP(GatherStep, items, loops, source, index, result, axis_size, axis_stride, fault)
  STEP(FoldStep, items, kept, reduced, results, parts, partition, reduction, compute, source, partials)
  STEP(FinishStep, items, parts, length, reduction, accumulator, partials, result)
  STEP(ScanStep, items, lines, line_count, length, each, source_stride, result_stride, reduction, compute,
       source, result, totals)
  STEP(LinkStep, items, loops, index, axis_size, first, count, axis_stride, heads, links, fault)
  STEP(ScatterStep, items, base_loops, value_loops, reduction, replaces, base, values, result, heads, links)
  STEP(MatmulStep, items, m, n, k, a, b, result)
  STEP(GroupedStep, items, whole, groups, cuts_rows, ends, a, b, result)
  STEP(MergeStep, items, length, run, descending, x, from, to)
  STEP(SeedStep, items, key, low, high, result)
  STEP(CompareStep, items, loops, partition, actual, expected, tallies)
#undef STEP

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
  std::string of(const ref::Partition& x) const { return braces(x.length, x.each, x.lanes); }
  std::string of(const ref::Elements& x) const {
    return x.data == nullptr ? "{}" : braces(x.data, x.dtype, x.bounded);
  }
  std::string of(const ref::Operand& x) const {
    if (x.elements.data != nullptr) return braces(x.elements);
    return braces(x.elements, braces(x.real.value, x.real.low, x.real.high),
                  braces(x.whole.value, x.whole.slack));
  }
  std::string of(const ref::Matrix& x) const {
    return braces(x.elements, x.batch_stride, x.outer_stride, x.inner_stride);
  }
  std::string of(const ref::MatmulStep& x) const { return (*this)(x); }
  std::string of(const ref::Shift& x) const { return braces(x.each_position, x.each_group); }
  std::string of(const void* address) const { return recorder_.place(address); }

  static std::string of(const std::string& text) { return text; }
  static std::string of(bool x) { return x ? "true" : "false"; }
  static std::string of(ref::Int x) { return integer_literal(x); }
  static std::string of(ref::Unsigned x) { return fmt::format("{:#x}ULL", x); }
  static std::string of(double x) {
    if (ref::is_nan(x)) return "kNaN";
    if (!ref::is_finite(x)) return x > 0 ? "kInfinity" : "-kInfinity";
    const std::string text = fmt::format("{}", x);
    return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
  }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  static std::string of(Enum x) {
    return ref::enumerator(x);
  }

  const StepRecorder& recorder_;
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
  if (std::visit([](const auto* any) { return any->items == 0; }, step)) return;
  const std::string data = std::visit([this](const auto* any) { return Initialiser(*this)(*any); }, step);
  const auto [kernel, blocks] = ref::gpu_launch(step);
  if (const auto* compare = std::get_if<const ref::CompareStep*>(&step)) {
    add(fmt::format("compare({}, {}, {}, {}, {});", string_literal(compared_), (*compare)->partition.length,
                    kernel, blocks, data));
  } else {
    add(fmt::format("run({}, {}, {});", kernel, blocks, data));
  }
  kernels_.insert(kernel);
}

std::string StepRecorder::take() { return std::exchange(text_, {}); }

}  // namespace fusescope::exporting

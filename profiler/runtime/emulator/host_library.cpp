#include "profiler/runtime/emulator/host_library.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <type_traits>

#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "engine/support/parallel.h"
#include "profiler/runtime/emulator/half_floats.h"

namespace fusescope::emulator {
namespace {

/// How an element type is read into the type that its arithmetic is done in, and written back.
template <typename Stored, typename Computed = Stored, auto Widen = std::identity{},
          auto Narrow = std::identity{}>
struct Element {
  using Wide = Computed;

  static Wide read(const void* data, std::int64_t index) {
    Stored stored;
    std::memcpy(&stored, static_cast<const char*>(data) + index * sizeof stored, sizeof stored);
    return Widen(stored);
  }

  static void write(void* data, std::int64_t index, Wide value) {
    const Stored stored = Narrow(value);
    std::memcpy(static_cast<char*>(data) + index * sizeof stored, &stored, sizeof stored);
  }
};

void visit_float(DType dtype, const auto& visit) {
  switch (dtype) {
    case DType::F16: return visit(Element<std::uint16_t, float, from_f16, to_f16>{});
    case DType::BF16: return visit(Element<std::uint16_t, float, from_bf16, to_bf16>{});
    case DType::F32: return visit(Element<float>{});
    case DType::F64: return visit(Element<double>{});
    default: throw InternalError(fmt::format("no library call takes {}", name_of(dtype)));
  }
}

void visit_reducible(DType dtype, const auto& visit) {
  switch (dtype) {
    case DType::Bool:
    case DType::U8: return visit(Element<std::uint8_t>{});
    case DType::I8: return visit(Element<std::int8_t>{});
    case DType::U32: return visit(Element<std::uint32_t>{});
    case DType::I32: return visit(Element<std::int32_t>{});
    case DType::U64: return visit(Element<std::uint64_t>{});
    case DType::I64: return visit(Element<std::int64_t>{});
    default: return visit_float(dtype, visit);
  }
}

/// One matrix of the batch, dense and row-major.
template <typename E>
std::vector<typename E::Wide> dense_copy(const Matrix& matrix, std::int64_t batch) {
  const std::int64_t row_stride = matrix.row_major ? matrix.leading : 1;
  const std::int64_t column_stride = matrix.row_major ? 1 : matrix.leading;
  std::vector<typename E::Wide> values;
  values.reserve(matrix.rows * matrix.columns);
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t column = 0; column < matrix.columns; ++column) {
      values.push_back(
          E::read(matrix.data, batch * matrix.batch_stride + row * row_stride + column * column_stride));
    }
  }
  return values;
}

template <typename T>
T activated(Activation activation, T x) {
  if (activation != Activation::TanhGelu) return activation == Activation::Relu && x < 0 ? 0 : x;
  const double wide = x;
  return static_cast<T>(0.5 * wide *
                        (1 + std::tanh(0.7978845608028654 * (wide + 0.044715 * wide * wide * wide))));
}

template <typename E, typename Result>
void multiply(const BoundMatmul& call, std::int64_t batch, const std::function<void()>& checkpoint) {
  using Wide = typename E::Wide;
  constexpr std::int64_t kRowsPerTask = 64;
  const std::vector<Wide> a = dense_copy<E>(call.a, batch);
  const std::vector<Wide> b = dense_copy<E>(call.b, batch);
  const std::int64_t depth = call.a.columns;
  const std::int64_t width = call.c.columns;
  const auto compute_row = [&](std::int64_t row) {
    std::vector<Wide> row_sums(width);
    Wide* const sums = row_sums.data();
    for (std::int64_t k = 0; k < depth; ++k) {
      const Wide factor = a[row * depth + k];
      const Wide* const b_row = b.data() + k * width;
      for (std::int64_t column = 0; column < width; ++column) sums[column] += factor * b_row[column];
    }
    const std::int64_t first = batch * call.c.batch_stride + row * call.c.leading;
    for (std::int64_t column = 0; column < width; ++column) {
      Wide sum = sums[column];
      if (call.bias != nullptr) sum += Result::read(call.bias, column);
      if (call.addend != nullptr) sum += Result::read(call.addend, first + column);
      if (call.before_activation != nullptr) Result::write(call.before_activation, first + column, sum);
      Result::write(call.c.data, first + column, activated(call.activation, sum));
    }
  };
  parallel_for(ceil_div(call.c.rows, kRowsPerTask), [&](std::size_t task) {
    checkpoint();
    const std::int64_t first = static_cast<std::int64_t>(task) * kRowsPerTask;
    for (std::int64_t row = first; row < std::min(first + kRowsPerTask, call.c.rows); ++row) compute_row(row);
  });
}

template <typename T>
T combine(Reduction reduction, T a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, T>;
  const bool a_is_nan = a != a;  // NOLINT(misc-redundant-expression)
  switch (reduction) {
    case Reduction::Max: return a_is_nan || a > b ? a : b;
    case Reduction::Min: return a_is_nan || a < b ? a : b;
    case Reduction::Prod: return static_cast<T>(static_cast<Wrapping>(a) * static_cast<Wrapping>(b));
    default: return static_cast<T>(static_cast<Wrapping>(a) + static_cast<Wrapping>(b));
  }
}

template <typename E>
void reduce(Reduction reduction, std::span<const std::string> operands, std::int64_t first,
            std::int64_t count, void* result) {
  using Wide = typename E::Wide;
  for (std::int64_t i = 0; i < count; ++i) {
    Wide total = E::read(operands[0].data(), first + i);
    for (const std::string& operand : operands.subspan(1)) {
      total = combine(reduction, total, E::read(operand.data(), first + i));
    }
    if (reduction == Reduction::Mean) total /= static_cast<Wide>(operands.size());
    E::write(result, i, total);
  }
}

}  // namespace

void run_matmul(const BoundMatmul& call, const std::function<void()>& checkpoint) {
  visit_float(call.dtype, [&]<typename E>(E /*element*/) {
    const auto run =
        call.result_dtype == call.dtype ? multiply<E, E> : multiply<E, Element<typename E::Wide>>;
    for (std::int64_t batch = 0; batch < call.batch; ++batch) run(call, batch, checkpoint);
  });
}

std::string collective_result(const BoundCollective& call, std::vector<std::string> of_all_ranks, int rank) {
  std::vector<std::string> operands(call.group.size);
  for (int member = 0; member < call.group.size; ++member)
    operands[member] = std::move(of_all_ranks.at(call.group.member(rank, member)));
  const int position = call.group.position_of(rank);
  std::string result;
  if (call.op == Op::AllToAll) {
    for (const PeerCopy& copy : call.copies) {
      if (copy.receiver == position) result.append(operands[copy.sender], copy.from_offset, copy.bytes);
    }
  } else if (call.op == Op::AllGather) {
    for (std::size_t part = 0; std::ssize(result) < call.to_bytes; ++part)
      result += operands[part % operands.size()];
  } else if (operands.size() == 1) {
    result = operands[0].substr(0, call.to_bytes);
  } else {
    result.resize(call.to_bytes);
    const std::int64_t count = call.to_bytes / size_of(call.dtype);
    const std::int64_t first = call.op == Op::ReduceScatter ? position * count : 0;
    visit_reducible(call.dtype, [&]<typename E>(E /*element*/) {
      reduce<E>(call.reduction, operands, first, count, result.data());
    });
  }
  return result;
}

}  // namespace fusescope::emulator

#include "engine/codegen/spelling.h"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "engine/lower/lower.h"

namespace fusescope {
namespace {

double as_double(const Scalar& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

std::int64_t as_integer(const Scalar& number, DType dtype) {
  if (dtype == DType::Bool) return static_cast<std::int64_t>(as_double(number) != 0);
  if (const auto* integer = std::get_if<std::int64_t>(&number)) return *integer;
  const double value = std::get<double>(number);
  return std::abs(value) < 0x1p63 ? static_cast<std::int64_t>(value)
                                  : std::numeric_limits<std::int64_t>::min();
}

std::string float_literal(double value, bool is_double) {
  if (!is_double) value = static_cast<float>(value);
  if (!std::isfinite(value)) {
    const char* name = std::isnan(value) ? "NAN_VALUE" : value > 0 ? "INF" : "-INF";
    return is_double ? fmt::format("double({})", name) : name;
  }
  std::string text = is_double ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  return is_double ? text : text + "f";
}

}  // namespace

std::string_view c_type(DType dtype) {
  switch (dtype) {
    case DType::Bool: return "bool";
    case DType::F32: return "float";
    case DType::F64: return "double";
    default: return name_of(dtype);
  }
}

std::string c_type(const Value& value) {
  if (value.statistic == Statistic::None) return std::string(c_type(value.dtype));
  if (value.statistic == Statistic::Moments) return "Moments";
  if (value.rate == 1) return "ExpSum<>";
  return fmt::format("ExpSum<{:#x}>",
                     std::bit_cast<std::uint32_t>(static_cast<float>(value.rate * std::numbers::log2e)));
}

std::string_view c_compute_type(DType dtype) { return c_type(compute_type(dtype)); }

std::string c_literal(const Scalar& number, DType dtype) {
  if (is_float(dtype)) return float_literal(as_double(number), dtype == DType::F64);
  const std::int64_t value = as_integer(number, dtype);
  if (dtype == DType::Bool) return value != 0 ? "true" : "false";
  if (value == std::numeric_limits<std::int64_t>::min()) return fmt::format("{}(1ULL << 63)", c_type(dtype));
  if (dtype == DType::I32 && std::abs(value) <= std::numeric_limits<std::int32_t>::max())
    return std::to_string(value);
  return dtype == DType::I64 ? fmt::format("{}LL", value) : fmt::format("{}({})", c_type(dtype), value);
}

std::int64_t table_word(const Scalar& number, DType dtype) {
  return is_float(dtype) ? std::bit_cast<std::int64_t>(as_double(number)) : as_integer(number, dtype);
}

std::string from_table_word(const std::string& word, DType dtype) {
  return is_float(dtype) ? fmt::format("bit_cast<double>({})", word) : word;
}

std::string c_convert(const std::string& value, DType from, DType to) {
  if (from == to) return value;
  // As in PyTorch, a float that is out of a small integer's range wraps around.
  const bool through_i64 = is_float(from) && to != DType::Bool && size_of(to) < 4;
  return fmt::format("{}({})", c_type(to), through_i64 ? fmt::format("i64({})", value) : value);
}

std::string_view c_reduction(Reduction reduction) {
  switch (reduction) {
    case Reduction::Prod: return "Prod";
    case Reduction::Max: return "Max";
    case Reduction::Min: return "Min";
    default: return "Sum";
  }
}

std::string c_reduction(const Value& reduction) {
  return reduction.statistic == Statistic::None ? std::string(c_reduction(reduction.reduction))
                                                : c_type(reduction);
}

std::string c_identity(const Value& reduction) {
  if (reduction.statistic == Statistic::None)
    return c_literal(identity_of(reduction.reduction, reduction.dtype), reduction.dtype);
  return c_type(reduction) + (reduction.statistic == Statistic::ExpSum ? "{-INF, 0}" : "{}");
}

std::string c_accumulate(Reduction reduction, const std::string& result, const std::string& value) {
  switch (reduction) {
    case Reduction::Prod: return fmt::format("{} *= {};", result, value);
    case Reduction::Max: return fmt::format("{0} = maximum({0}, {1});", result, value);
    case Reduction::Min: return fmt::format("{0} = minimum({0}, {1});", result, value);
    default: return fmt::format("{} += {};", result, value);
  }
}

std::string c_offset(const std::string& base, const std::string& variable, std::int64_t factor) {
  if (variable.empty() || variable == "0" || factor == 0) return base.empty() ? "0" : base;
  const bool is_sum = variable.find(" + ") != std::string::npos;
  std::string term = variable;
  if (factor != 1) term = fmt::format("{} * {}", is_sum ? "(" + variable + ")" : variable, factor);
  return base.empty() || base == "0" ? term : fmt::format("{} + {}", base, term);
}

}  // namespace fusescope

#include "engine/import/fx/arithmetic.h"

#include <cmath>

#include "engine/import/fx/scalars.h"
#include "engine/import/scan.h"
#include "engine/support/error.h"

namespace fusescope::fx {
namespace {

aten::Value computed(std::string_view function, const aten::Value::List& arguments) {
  std::optional<aten::Value> result = compute(function, arguments);
  if (!result) throw UserError(fmt::format("'{}' is not a known function of sizes", function.substr(0, 60)));
  return std::move(*result);
}

/// SymPy's sums, products and the like take any number of terms.
aten::Value sympy_call(std::string_view function, const aten::Value::List& arguments) {
  if (is_among(function, "Integer Float") && arguments.size() == 1) return arguments[0];
  constexpr std::pair<std::string_view, std::string_view> kFolded[]{{"Add", "add"},
                                                                    {"Mul", "mul"},
                                                                    {"And", "and_"},
                                                                    {"Or", "or_"},
                                                                    {"Rational", "truediv"},
                                                                    {"Equality", "eq"},
                                                                    {"Unequality", "ne"},
                                                                    {"LessThan", "le"},
                                                                    {"GreaterThan", "ge"},
                                                                    {"StrictLessThan", "lt"},
                                                                    {"StrictGreaterThan", "gt"}};
  for (const auto& [name, plain] : kFolded) {
    if (name != function || arguments.empty()) continue;
    aten::Value result = arguments[0];
    for (std::size_t i = 1; i < arguments.size(); ++i) result = computed(plain, {result, arguments[i]});
    return result;
  }
  return computed(function, arguments);
}

}  // namespace

aten::Value evaluate_arithmetic(const Expression& expression, const NameLookup& names) {
  switch (expression.kind) {
    case Expression::Kind::Integer: return {expression.integer};
    case Expression::Kind::Real: return {expression.real};
    case Expression::Kind::Name:
      if (is_among(expression.text, "true True false False")) return {is_among(expression.text, "true True")};
      return names(expression.text);
    case Expression::Kind::String:
      if (double real = 0; read_number(expression.text, real)) return {real};
      break;
    case Expression::Kind::Call: {
      if (expression.text == "Symbol" && !expression.items.empty()) return names(expression.items[0].text);
      aten::Value::List arguments;
      for (const Expression& item : expression.items) {
        if (item.keyword.empty()) arguments.push_back(evaluate_arithmetic(item, names));
      }
      return sympy_call(expression.text, arguments);
    }
    default: break;
  }
  throw UserError("a size must be arithmetic on numbers and symbols");
}

std::optional<std::int64_t> whole_number(const aten::Value& value) {
  if (const std::int64_t* whole = value.as<std::int64_t>()) return *whole;
  const double* real = value.as<double>();
  if (!real || *real != std::floor(*real) || std::fabs(*real) > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

}  // namespace fusescope::fx

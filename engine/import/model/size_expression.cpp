#include "engine/import/model/size_expression.h"

#include <cmath>

#include "engine/import/fx/expression_parser.h"
#include "engine/import/fx/scalars.h"
#include "engine/import/scan.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

using aten::Value;
using fx::Expression;

Value computed(std::string_view function, const Value::List& arguments) {
  const std::optional<Value> result = fx::compute(function, arguments);
  if (!result) throw UserError(fmt::format("the function '{}' is not known", function));
  return *result;
}

/// SymPy's sums, products and the like take any number of terms.
Value sympy_call(std::string_view function, const Value::List& arguments) {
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
    Value result = arguments[0];
    for (std::size_t i = 1; i < arguments.size(); ++i) result = computed(plain, {result, arguments[i]});
    return result;
  }
  return computed(function, arguments);
}

Value value_of(const Expression& expression, const SymbolLookup& symbols) {
  switch (expression.kind) {
    case Expression::Kind::Integer: return {expression.integer};
    case Expression::Kind::Real: return {expression.real};
    case Expression::Kind::Name:
      if (is_among(expression.text, "true True false False")) return {is_among(expression.text, "true True")};
      return {symbols(expression.text)};
    case Expression::Kind::String:
      if (double real = 0; read_number(expression.text, real)) return {real};
      break;
    case Expression::Kind::Call: {
      if (expression.text == "Symbol" && !expression.items.empty())
        return {symbols(expression.items[0].text)};
      Value::List arguments;
      for (const Expression& item : expression.items) {
        if (item.keyword.empty()) arguments.push_back(value_of(item, symbols));
      }
      return sympy_call(expression.text, arguments);
    }
    default: break;
  }
  throw UserError("it is not arithmetic");
}

}  // namespace

Value evaluate_symbolic(std::string_view text, const SymbolLookup& symbols) {
  const std::string place = "the expression";
  try {
    fx::Lexer lexer(text, place, 1);
    const Expression expression = fx::parse_expression(lexer);
    if (!lexer.at_end_of_statement()) lexer.fail_expecting("its end");
    return value_of(expression, symbols);
  } catch (const UserError& error) {
    throw UserError(fmt::format("cannot work out '{}': {}", text, error.what()));
  }
}

std::int64_t evaluate_size(std::string_view text, const SymbolLookup& symbols) {
  const Value value = evaluate_symbolic(text, symbols);
  if (const std::int64_t* whole = value.as<std::int64_t>()) return *whole;
  const double* real = value.as<double>();
  if (!real || *real != std::floor(*real) || std::fabs(*real) > 0x1p53) {
    throw UserError(fmt::format("the size '{}' is not a whole number", text));
  }
  return static_cast<std::int64_t>(*real);
}

}  // namespace fusescope

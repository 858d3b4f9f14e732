#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include "engine/import/aten/value.h"

namespace fusescope {

using SymbolLookup = std::function<std::int64_t(std::string_view name)>;

/// The number or truth that an expression of symbols has. It is Python, as in "2*s0 + 1", or SymPy's own
/// form, as in "Mul(Integer(2), Symbol('s0'))". Throws UserError.
aten::Value evaluate_symbolic(std::string_view text, const SymbolLookup& symbols);

/// The same for one that must be a whole number.
std::int64_t evaluate_size(std::string_view text, const SymbolLookup& symbols);

}  // namespace fusescope

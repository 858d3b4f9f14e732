#pragma once

#include <string>

#include "engine/lower/body.h"

// How types, numbers and reductions are spelled in generated code.
namespace fusescope {

/// The element type in memory: "bf16", "float", "i64".
std::string_view c_type(DType dtype);
/// The same for what a load or a reduction holds, which may be a statistic.
std::string c_type(const Value& value);
/// The type that a value of `dtype` has in registers.
std::string_view c_compute_type(DType dtype);

/// A literal of the compute type of `dtype`.
std::string c_literal(const Scalar& number, DType dtype);
/// The same number as a table word, and the expression that reads it back from `word`.
std::int64_t table_word(const Scalar& number, DType dtype);
std::string from_table_word(const std::string& word, DType dtype);

/// `value`, a `from`, as a `to`; both are compute types.
std::string c_convert(const std::string& value, DType from, DType to);

/// The prelude's name for the reduction, such as "Sum".
std::string_view c_reduction(Reduction reduction);
std::string c_reduction(const Value& reduction);
/// What a running result starts as.
std::string c_identity(const Value& reduction);
/// The statement that adds `value` to a running result.
std::string c_accumulate(Reduction reduction, const std::string& result, const std::string& value);

/// `base + variable * factor`, leaving out what is empty, 0 or 1.
std::string c_offset(const std::string& base, const std::string& variable, std::int64_t factor);

}  // namespace fusescope

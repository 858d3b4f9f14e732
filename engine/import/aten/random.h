#pragma once

#include "engine/import/aten/formula.h"

// Random numbers are a function of a seed and the element's row-major position, and of nothing else.

namespace fusescope::aten {

/// The seed of a call that is given none. It differs from call to call, but not from run to run.
std::int64_t seed_of_call(const GraphBuilder& builder);

/// Whether dropout with probability `p` keeps each element. The seed is a number or a 0-d tensor.
Term kept_by_dropout(GraphBuilder& builder, const Shape& shape, const Operand& seed, double p);

/// The same for attention's weights, whose last axes are the queries and the keys. A random number costs more
/// than all else that a kernel does for a weight. So the weights of two queries 8 apart and two keys 8 apart,
/// which a thread holds together, take 15 bits each of the first one's number.
Term weights_kept_by_dropout(GraphBuilder& builder, const Shape& shape, const Operand& seed, double p);

/// What dropout multiplies the elements that it keeps by.
inline double dropout_scale(double p) { return p < 1 ? 1 / (1 - p) : 0; }

}  // namespace fusescope::aten

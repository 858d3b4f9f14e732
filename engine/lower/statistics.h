#pragma once

#include "engine/lower/body.h"

namespace fusescope {

/// The sum of `term` along each row or down each column, without a pass of its own, if the algebra allows.
/// Here c is any value that waits for a reduction of x, and is the same throughout the sum:
///
///     sum(exp(k * (x - c))) = sum(exp(k * (x - max(x)))) * exp(k * (max(x) - c))     for a constant k > 0
///     sum((x - c)^2)        = sum((x - mean(x))^2) + n * (mean(x) - c)^2
///
/// The sums on the right can be kept up to date beside max(x) or sum(x), which this turns into a Statistic.
/// The values that it adds belong to `node`.
std::optional<ValueId> sum_in_earlier_pass(Body& body, NodeId node, ValueId term, bool down_columns);

}  // namespace fusescope

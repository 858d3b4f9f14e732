#include "engine/impl/product_cost.h"

#include <algorithm>

#include "engine/impl/cost.h"

namespace fusescope {
namespace {

// For each multiprocessor and microsecond.
double product_flop_rate(DType dtype) { return is_fp8(dtype) ? 9.0e6 : is_half(dtype) ? 5.0e6 : 3.8e5; }

}  // namespace

Cost product_cost(const Graph& graph, const Task& task, double flops, DType dtype, const Target& target,
                  double efficiency) {
  const Traffic traffic = traffic_of(graph, task);
  const double computing = flops / (target.multiprocessors * product_flop_rate(dtype) * efficiency);
  return {traffic.bytes, kLaunchUs + std::max(memory_us(traffic, target.multiprocessors, target), computing),
          flops};
}

}  // namespace fusescope

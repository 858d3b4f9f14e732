// The least that another compiler's launches must move and compute, from their nodes alone.
#pragma once

#include <vector>

#include "engine/graph/graph.h"
#include "engine/program/roofs.h"

namespace fusescope::step {

struct Demand {
  double bytes = 0;
  double flops = 0;          ///< Of matmuls, convolutions and attention.
  DType dtype = DType::F32;  ///< Of their operands.
};

/// For each of a graph's launches, given by their sorted nodes.
std::vector<Demand> demands_of(const Graph& graph, const std::vector<std::vector<NodeId>>& launches);

double attention_flops(const Graph& graph, const AttentionArguments& call);

/// Operations a second. With `tf32`, f32 products run on the tensor cores. 0 when it is not known.
double peak_rate(const Roofs& roofs, DType dtype, bool tf32 = false);

double least_us(const Roofs& roofs, const Demand& demand, bool tf32 = false);

}  // namespace fusescope::step

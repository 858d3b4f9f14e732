#pragma once

#include "engine/codegen/kernel.h"

namespace fusescope {

/// One kernel for matmuls of the same few rows, with what comes before and after them.
struct MatvecKernel {
  /// One matmul, or two of one size whose results meet in an epilogue, as a gated activation's do.
  struct Part {
    std::vector<NodeId> products;
    /// A pointwise body over the result. Each thread has its own element of each product.
    std::optional<Body> epilogue;
  };

  std::vector<Part> parts;
  /// It leaves the rows in shared memory, so every block computes it. The first also does its other stores.
  std::optional<Body> prologue;
  LaunchShape prologue_shape;
};

int matvec_threads(const Graph& graph, NodeId product);

/// Writes the kernel of a task whose details are a MatvecKernel, and fills in the launch's work, listing and
/// summary. With `has_constant_weights`, no launch of the program writes them before this one.
void write_matvec(const Graph& graph, const Task& task, const Lifetimes& lifetimes,
                  const LaunchContext& context, bool has_constant_weights, Launch& launch);

}  // namespace fusescope

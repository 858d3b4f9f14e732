#pragma once

#include <array>

#include "engine/impl/implementation.h"

namespace fusescope {

const Implementation& generated_kernel();
const Implementation& generated_list();  ///< One kernel for several independent pointwise regions.
const Implementation& input_copy();      ///< Moves the updates that a region stores into their inputs.
const Implementation& generated_primitive();
const Implementation& cublaslt_matmul();
const Implementation& whole_attention();
const Implementation& convolution_call();
const Implementation& generated_sort();
const Implementation& generated_grouped_matmul();
const Implementation& nccl_collective();
const Implementation& opaque_call();

/// Those that a region is offered to, in order. Lists and copies are made by the stages that need them.
inline constexpr std::array kImplementations{whole_attention,          cublaslt_matmul, convolution_call,
                                             generated_grouped_matmul, generated_sort,  nccl_collective,
                                             generated_primitive,      opaque_call,     generated_kernel};

}  // namespace fusescope

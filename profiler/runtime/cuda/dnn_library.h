#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "profiler/runtime/cuda/shared_library.h"

struct cudnnContext;
struct CUstream_st;

namespace fusescope {

/// Why cuDNN cannot be used and what would help, or nothing when it can. The rest needs it to be usable.
const std::string& why_no_cudnn();

const SharedLibrary& cudnn_library();
/// 91900 is 9.19.0.
std::size_t cudnn_version();

/// For the current GPU, and one thread at a time. Both throw DeviceError.
std::shared_ptr<cudnnContext> make_cudnn_handle();
void set_stream(cudnnContext* handle, CUstream_st* stream);

}  // namespace fusescope

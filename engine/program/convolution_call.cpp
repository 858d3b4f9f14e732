#include "engine/program/convolution_call.h"

#include <fmt/format.h>

namespace fusescope {

std::string ConvolutionCall::key() const {
  return fmt::format("convolution {} {} {} {} {} {} {}", static_cast<int>(convolution.result),
                     to_string(convolution.stride), to_string(convolution.padding),
                     to_string(convolution.dilation), convolution.groups, engine.value_or(0), by_library);
}

}  // namespace fusescope

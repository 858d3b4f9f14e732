#include "engine/program/convolution_call.h"

#include <fmt/format.h>

namespace fusescope {

std::string ConvolutionCall::key() const {
  return fmt::format("convolution {} {} {} {} {} {} {} {:d}{:d}{:d}", static_cast<int>(convolution.result),
                     to_string(convolution.stride), to_string(convolution.padding),
                     to_string(convolution.dilation), convolution.groups, engine.value_or(0), by_library,
                     bias.has_value(), addend.has_value(), relu);
}

std::vector<TensorRef*> ConvolutionCall::tensors() {
  std::vector<TensorRef*> all{&x, &w, &y};
  if (bias) all.push_back(&*bias);
  if (addend) all.push_back(&*addend);
  return all;
}

}  // namespace fusescope

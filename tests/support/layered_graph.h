#pragma once

#include <fmt/core.h>

#include <string>

namespace fusescope::testing {

/// FX text of a model with `count` layers. Layer N has the weight wN and the nodes mmN, sinN, mulN and addN.
/// The node `first` comes before them, and `last` may come after.
inline std::string layered_graph(int count, bool has_last = true) {
  std::string weights;
  std::string body;
  const auto call = [&](const std::string& name, const std::string& op, const std::string& operands) {
    body += fmt::format("        {}: \"f32[32, 32]\" = torch.ops.aten.{}({})\n", name, op, operands);
    return name;
  };
  std::string last = call("first", "neg.default", "x");
  for (int i = 0; i < count; ++i) {
    weights += fmt::format(", w{}: \"f32[32, 32]\"", i);
    call(fmt::format("mm{}", i), "mm.default", fmt::format("{}, w{}", last, i));
    call(fmt::format("sin{}", i), "sin.default", fmt::format("mm{}", i));
    call(fmt::format("mul{}", i), "mul.Tensor", fmt::format("sin{}, {}", i, i + 2));
    last = call(fmt::format("add{}", i), "add.Tensor", fmt::format("mul{}, {}", i, last));
  }
  if (has_last) last = call("last", "exp.default", last);
  return fmt::format(
      "class M(torch.nn.Module):\n    def forward(self, x: \"f32[32, 32]\"{}):\n{}        return ({},)\n",
      weights, body, last);
}

}  // namespace fusescope::testing

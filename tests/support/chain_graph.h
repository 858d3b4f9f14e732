#pragma once

#include <fmt/core.h>

#include <map>
#include <string>
#include <vector>

namespace fusescope::testing {

/// One unary op, and the line of the model that it comes from. With no code it has no source comment.
struct ChainStep {
  std::string op;
  std::string code;
};

/// FX text that applies the steps to one input in turn. Names and line numbers count up as in a real dump, so
/// they shift when a step is added.
inline std::string chain_graph(const std::vector<ChainStep>& steps, const std::string& type = "f32[8, 16]") {
  std::string text = fmt::format("class M(torch.nn.Module):\n    def forward(self, x: \"{}\"):\n", type);
  std::map<std::string, int> uses;
  std::string last = "x";
  int line = 10;
  for (const auto& [op, code] : steps) {
    const int use = uses[op]++;
    const std::string name = use == 0 ? op : fmt::format("{}_{}", op, use);
    if (!code.empty())
      text += fmt::format("        # File: model.py:{} in forward, code: {}\n", line++, code);
    text += fmt::format("        {}: \"{}\" = torch.ops.aten.{}.default({})\n", name, type, op, last);
    last = name;
  }
  return text + fmt::format("        return ({},)\n", last);
}

}  // namespace fusescope::testing

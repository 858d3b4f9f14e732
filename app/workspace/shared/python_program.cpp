#include "app/workspace/shared/python_program.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>
#include <string_view>

#include "app/core/apply/recorded_command.h"
#include "engine/support/scan.h"

namespace fusescope {

bool is_python_program(const std::string& path) {
  constexpr std::size_t kBytesRead = 1 << 20;
  constexpr std::array<std::string_view, 3> kOfGraphs{"class GraphModule(", "class Repro(",
                                                      "= torch.ops.aten."};
  std::error_code error;
  if (!path.ends_with(".py") || !std::filesystem::is_regular_file(path, error)) return false;
  std::string text(kBytesRead, '\n');  // the first stays, so that every line follows one
  std::ifstream(path, std::ios::binary).read(&text[1], std::ssize(text) - 1);
  const auto is_in_text = [&](std::string_view mark) { return has(text, mark); };
  return (is_in_text("\nimport ") || is_in_text("\nfrom ")) && std::ranges::none_of(kOfGraphs, is_in_text);
}

NeedsCapture::NeedsCapture(const std::string& path)
    : UserError(
          std::filesystem::path(path).filename().string() +
          " is a Python program, and Fusescope never runs a file that it opens. Capture the script that "
          "calls torch.compile on your model, and then open the step folder."),
      command(shell_line({"fusescope", "capture", "-o", "step", "--", "python", path})) {}

}  // namespace fusescope

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Finds the kernels in CUDA source. It is no parser: whatever else is wrong is for the compiler to say.
namespace fusescope {

struct KernelParameterText {
  std::string name;
  bool is_pointer = false;
  int line = 0;  ///< From 1, as every line here.
};

/// A __global__ function.
struct KernelFunction {
  std::string name;
  std::size_t name_at = 0;
  std::size_t begin = 0;  ///< Of the comments above it.
  std::size_t end = 0;
  int line = 0;  ///< Of its name.
  std::vector<KernelParameterText> parameters;
  std::optional<std::int64_t> most_threads;  ///< From __launch_bounds__, if that is a plain number.
  std::optional<std::int64_t> cluster;       ///< From __cluster_dims__, likewise; 1 without it.
};

std::vector<KernelFunction> kernel_functions(std::string_view source);

/// "// Launch 0: name<<<grid, block, shared>>>".
struct LaunchComment {
  std::string name;
  int line = 0;
  std::vector<std::int64_t> numbers;  ///< Empty unless all that is between the brackets is numbers.
};

std::vector<LaunchComment> launch_comments(std::string_view source);

}  // namespace fusescope

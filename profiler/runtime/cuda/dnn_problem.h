#pragma once

#include <cstdint>
#include <vector>

// A call as cuDNN sees it. This includes nothing of the engine, so that cuDNN's frontend, which is slow to
// compile, is seldom compiled again.
namespace fusescope {

struct DnnTensor {
  /// No f64: the frontend gives a convolution its factors as floats, which cuDNN would read as doubles.
  enum class Type : std::uint8_t { F16, BF16, F32 };
  // clang-format off
  enum class Role : std::uint8_t {
    X, W, Y, Queries, Keys, Values, Out, Bias, LogSumExp, GradOut, GradQuery, GradKey, GradValue, GradBias,
    Addend
  };
  // clang-format on

  Role role{};
  Type type{};
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::int64_t alignment = 0;  ///< Of its address, in bytes.
};

/// All that decides a plan, given the GPU and cuDNN's version.
struct DnnProblem {
  enum class Operation : std::uint8_t {
    Attention,
    AttentionBackward,
    Convolution,
    InputGradient,
    WeightGradient
  };
  enum class Diagonal : std::uint8_t { None, TopLeft, BottomRight };

  Operation operation{};
  std::vector<DnnTensor> tensors;
  int engine = 0;                    ///< Which of the candidates that suit it, in cuDNN's order.
  std::int64_t workspace_bytes = 0;  ///< The most that an engine may take.
  bool allows_tf32 = false;
  bool is_deterministic = false;

  float scale = 1;
  Diagonal causal = Diagonal::None;
  int window = 0;  ///< The most keys that a query sees, or 0 for all.

  std::vector<std::int64_t> stride;
  std::vector<std::int64_t> dilation;
  std::vector<std::int64_t> padding_before;
  std::vector<std::int64_t> padding_after;
  bool relu = false;
};

}  // namespace fusescope

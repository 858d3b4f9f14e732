#pragma once

#include <fmt/format.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/program/work.h"

namespace fusescope {

/// A tensor of [batch, heads, rows, columns], as one of attention's kernels reaches it.
struct AttentionOperand {
  std::string pointer = "nullptr";  ///< An expression of the kernel's parameters.
  TensorType type = contiguous(DType::F32, {1, 1, 1, 1});
  std::int64_t offset = 0;  ///< Elements from an aligned address.
};

/// Puts one of attention's kernels together: the declarations that its text in assets/kernels needs, that
/// text, and an entry point that takes the call's tensors.
class AttentionSource {
 public:
  explicit AttentionSource(const AttentionCall& call) : call_(call) {}

  /// One of the call's own tensors. Without it, a null pointer.
  AttentionOperand operand(const TensorRef& tensor) const;
  AttentionOperand operand(const std::optional<TensorRef>& tensor) const;

  template <typename... Args>
  void line(fmt::format_string<Args...> text, Args&&... args) {
    declarations_ += fmt::format(text, std::forward<Args>(args)...) + '\n';
  }

  /// Declares `name` as the operand's Matrices, when the kernel counts `groups` of `fold` heads. Returns the
  /// argument that passes it. Only the elements of an operand that `may_overread` need not fill its vectors.
  std::string matrices(std::string_view name, const AttentionOperand& operand, std::int64_t groups,
                       std::int64_t fold = 1, bool may_overread = false);

  KernelCall finish(std::string_view text, std::string_view statement, std::int64_t grid, int block,
                    std::int64_t shared_bytes = 0, std::int64_t resident_blocks = 1) const;

 private:
  std::map<const TensorRef*, std::string_view> names() const;

  const AttentionCall& call_;
  std::string declarations_;
};

}  // namespace fusescope

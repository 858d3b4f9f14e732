#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/graph/tensor_type.h"
#include "tests/profiler/property/dice.h"

namespace fusescope::testing {

struct Tensor {
  std::string name;
  DType dtype = DType::F32;
  Shape shape;
  bool is_input = false;
  bool is_read = false;
};

/// FX text as it is being written. The importer works out each new line's type, and a line that it refuses
/// (such as a subtraction of bools) or that makes too large a tensor is left out.
class Draft {
 public:
  explicit Draft(Dice& dice) : dice_(dice) {}

  /// A new input with a random layout. A private one is never picked again, so its seeded range suits its
  /// reader.
  Tensor input(DType dtype, const Shape& shape, bool is_private = false);
  /// `op` follows "torch.ops.".
  std::optional<Tensor> call(const std::string& op, const std::vector<std::string>& arguments);
  /// The same for an op with `count` results.
  std::vector<Tensor> call_for_tuple(const std::string& op, const std::vector<std::string>& arguments,
                                     std::size_t count);

  /// One of the tensors so far, most often a recent one.
  Tensor pick();
  std::optional<Tensor> pick_where(const std::function<bool(const Tensor&)>& suits);

  /// Keeps a tensor from being picked or returned.
  void withhold(const Tensor& tensor);

  /// The whole file, which returns what nothing reads and a few other values.
  std::string finish();

 private:
  std::string text(const std::string& more, const std::vector<std::string>& returned) const;
  std::vector<TensorType> types_after(const std::string& more, const std::vector<std::string>& names) const;
  std::string invocation(const std::string& op, const std::vector<std::string>& arguments) const;
  void note_reads(const std::vector<std::string>& arguments);
  Tensor define(const std::string& name, TensorType type, const std::string& value);

  Dice& dice_;
  std::vector<std::string> inputs_;
  std::string parameters_;
  std::string body_;
  std::vector<Tensor> tensors_;
  int names_ = 0;
};

}  // namespace fusescope::testing

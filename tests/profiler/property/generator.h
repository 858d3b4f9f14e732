#pragma once

#include "tests/profiler/property/draft.h"
#include "tests/profiler/property/random_case.h"

namespace fusescope::testing {

using fusescope::to_string;
using std::to_string;

/// As FX text spells them.
std::string list_of(const std::vector<Tensor>& tensors);
std::string axes_text(const std::vector<int>& axes);

bool broadcasts_to(const Shape& from, const Shape& to);

/// Writes a graph in random steps, each of which adds a few ops that read the tensor it is given.
/// Random draws are made one a statement or inside braces, where C++ fixes their order.
class Generator {
 public:
  explicit Generator(Dice& dice) : dice_(dice), draft_(dice) {}

  RandomGraph generate();

 private:
  // Choices that the steps share.
  DType any_type();
  DType some_type();
  std::int64_t small_size();
  Shape small_shape(std::int64_t rank);
  Shape first_shape();
  int any_axis(const Tensor& x);
  std::int64_t size_along(const Tensor& x, int axis);
  std::string some_axes(const Tensor& x);
  std::string some_range(const Tensor& x);
  std::string number();
  Tensor with_shape(const Shape& shape, std::optional<DType> dtype = {});
  Tensor partner(const Tensor& x);

  // Steps that compute new values.
  void unary(const Tensor& x);
  void binary(const Tensor& x);
  void select(const Tensor& x);
  void cast(const Tensor& x);
  std::optional<Tensor> reduced(const Tensor& x, bool keep_axes);
  void reduce(const Tensor& x);
  void center(const Tensor& x);
  void both_ways(const Tensor& x);
  void composite(const Tensor& x);
  void scan(const Tensor& x);
  void argmax(const Tensor& x);
  void random(const Tensor& x);
  void quantize(const Tensor& x);
  void ramp(const Tensor& x);
  void matmul(const Tensor& x);
  void grouped_matmul(const Tensor& x);
  void convolve(const Tensor& x);
  void sort(const Tensor& x);

  // Steps that rearrange elements.
  void reshape(const Tensor& x);
  void permute(const Tensor& x);
  void expand(const Tensor& x);
  void slice(const Tensor& x);
  void flip(const Tensor& x);
  void split(const Tensor& x);
  void window(const Tensor& x);
  void cat(const Tensor& x);
  void scatter(const Tensor& x);
  void gather(const Tensor& x);
  void put(const Tensor& x);

  // Steps that strain the memory plan: updates, lists and collectives.
  void mirror(const Tensor& x);
  void update(const Tensor& x);
  std::optional<Tensor> write_into(const Tensor& target, int axis, const Tensor& values);
  void write_part(const Tensor& x);
  std::vector<Tensor> foreach_step(const std::vector<Tensor>& members);
  void list_ops(const Tensor& x);
  void clip(const std::vector<Tensor>& members);
  void wait(const Tensor& x);
  void collective(const Tensor& x);

  Dice& dice_;
  Draft draft_;
  DType usual_type_ = DType::F32;
  int group_size_ = 1;
  bool has_collective_ = false;
  std::vector<Tensor> in_flight_;
};

}  // namespace fusescope::testing

#include <fmt/core.h>

#include <algorithm>

#include "engine/support/text.h"
#include "tests/profiler/property/generator.h"

namespace fusescope::testing {

std::string list_of(const std::vector<Tensor>& tensors) {
  std::vector<std::string> names;
  for (const Tensor& tensor : tensors) names.push_back(tensor.name);
  return fmt::format("[{}]", join(names, ", "));
}

std::string axes_text(const std::vector<int>& axes) { return to_string(Shape(axes.begin(), axes.end())); }

bool broadcasts_to(const Shape& from, const Shape& to) {
  const auto fits = [](std::int64_t a, std::int64_t b) { return a == 1 || a == b; };
  return from.size() <= to.size() && std::equal(from.rbegin(), from.rend(), to.rbegin(), fits);
}

RandomGraph Generator::generate() {
  using Step = void (Generator::*)(const Tensor&);
  constexpr std::pair<int, Step> kSteps[]{
      {8, &Generator::unary},     {12, &Generator::binary},  {3, &Generator::select},
      {5, &Generator::cast},      {7, &Generator::reduce},   {6, &Generator::center},
      {2, &Generator::composite}, {5, &Generator::reshape},  {5, &Generator::permute},
      {2, &Generator::expand},    {4, &Generator::slice},    {2, &Generator::flip},
      {2, &Generator::split},     {3, &Generator::cat},      {2, &Generator::scatter},
      {2, &Generator::gather},    {1, &Generator::ramp},     {4, &Generator::matmul},
      {5, &Generator::update},    {3, &Generator::list_ops}, {4, &Generator::collective},
      {4, &Generator::both_ways}, {4, &Generator::mirror},   {3, &Generator::scan},
      {4, &Generator::put},       {2, &Generator::argmax},   {2, &Generator::random},
      {2, &Generator::quantize},  {2, &Generator::window},   {5, &Generator::write_part},
      {1, &Generator::sort},      {2, &Generator::convolve}, {2, &Generator::grouped_matmul}};
  std::vector<Step> steps;
  // Most graphs use only a few kinds of step, so that those meet each other often.
  const int kept_percent = dice_.pick({100, 50, 25});
  for (const auto& [weight, step] : kSteps) {
    if (dice_.percent(kept_percent) || step == &Generator::binary) steps.insert(steps.end(), weight, step);
  }

  group_size_ = dice_.percent(50) ? 2 : 1;
  usual_type_ =
      dice_.percent(80) ? dice_.pick({DType::F32, DType::F32, DType::BF16, DType::F16}) : any_type();
  draft_.input(usual_type_, first_shape());
  for (std::int64_t left = dice_.between(2, 14); left > 0; --left) {
    const Step step = dice_.pick(steps);
    (this->*step)(draft_.pick());
  }
  for (const Tensor& pending : in_flight_) wait(pending);
  return {draft_.finish(), has_collective_ ? group_size_ : 1};
}

DType Generator::any_type() { return static_cast<DType>(dice_.between(0, static_cast<int>(DType::F64))); }

DType Generator::some_type() { return dice_.percent(80) ? usual_type_ : any_type(); }

std::int64_t Generator::small_size() {
  return dice_.percent(2) ? 0 : dice_.pick({1, 2, 3, 4, 5, 7, 8, 12, 16, 24, 33, 64});
}

Shape Generator::small_shape(std::int64_t rank) {
  Shape shape(rank);
  for (std::int64_t& size : shape) size = small_size();
  while (element_count(shape) > 6000) *std::ranges::max_element(shape) /= 2;
  return shape;
}

// Equal axes let a tensor meet its own transposition. A long axis makes a kernel loop over it or split it.
Shape Generator::first_shape() {
  if (dice_.percent(15)) return Shape(2, dice_.pick({4, 8, 33, 64, 96, 136}));
  if (dice_.percent(5)) return Shape(3, dice_.pick({2, 4, 8, 17}));
  if (dice_.percent(55)) return small_shape(dice_.pick({0, 1, 2, 2, 2, 2, 3, 3, 3, 4}));
  Shape shape = small_shape(dice_.pick({1, 2, 2, 2, 3}));
  const std::int64_t axis = dice_.below(shape.size());
  shape[axis] = 1;
  const std::int64_t length = dice_.pick({128, 257, 520, 1024, 2051, 4096, 9001, 20000, 40008});
  while (element_count(shape) * length > 90'000) *std::ranges::max_element(shape) /= 2;
  shape[axis] = length;
  return shape;
}

int Generator::any_axis(const Tensor& x) {
  return x.shape.empty() ? 0 : static_cast<int>(dice_.below(x.shape.size()));
}

std::int64_t Generator::size_along(const Tensor& x, int axis) { return x.shape.empty() ? 1 : x.shape[axis]; }

std::string Generator::some_axes(const Tensor& x) {
  std::vector<int> axes = dice_.permutation(x.shape.size());
  if (!axes.empty()) axes.resize(dice_.percent(60) ? 1 : dice_.between(1, std::ssize(axes)));
  return axes_text(axes);
}

// The arguments dim, start, end and step.
std::string Generator::some_range(const Tensor& x) {
  const int axis = any_axis(x);
  const std::int64_t size = size_along(x, axis);
  const std::int64_t start = dice_.percent(40) ? 0 : dice_.between(0, size / 2);
  const std::int64_t end = dice_.percent(40) ? size : dice_.between(size / 2, size);
  return fmt::format("{}, {}, {}, {}", axis, start, end, dice_.pick({1, 1, 1, 2, 3}));
}

std::string Generator::number() { return dice_.pick({"2", "3", "-1", "0", "0.5", "1.5", "-0.25"}); }

Tensor Generator::with_shape(const Shape& shape, std::optional<DType> dtype) {
  const auto suits = [&](const Tensor& t) { return t.shape == shape && t.dtype == dtype.value_or(t.dtype); };
  const std::optional<Tensor> known = draft_.pick_where(suits);
  return known && dice_.percent(70) ? *known : draft_.input(dtype ? *dtype : some_type(), shape);
}

Tensor Generator::partner(const Tensor& x) {
  const auto suits = [&](const Tensor& t) {
    return t.name != x.name && (broadcasts_to(t.shape, x.shape) || broadcasts_to(x.shape, t.shape));
  };
  if (const std::optional<Tensor> known = draft_.pick_where(suits); known && dice_.percent(70)) return *known;
  Shape shape = x.shape;
  for (std::int64_t& size : shape) size = dice_.percent(25) ? 1 : size;
  while (!shape.empty() && dice_.percent(20)) shape.erase(shape.begin());
  return draft_.input(some_type(), shape);
}

RandomGraph random_graph(Dice& dice) { return Generator(dice).generate(); }

}  // namespace fusescope::testing

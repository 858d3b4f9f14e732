#include "engine/lower/index.h"

#include <gtest/gtest.h>

#include <random>

#include "engine/lower/coordinates.h"
#include "engine/lower/lanes.h"

namespace fusescope {
namespace {

Index row(std::int64_t extent) { return Index::variable(Variable::Row, extent); }
Index column(std::int64_t extent) { return Index::variable(Variable::Column, extent); }

std::string text(const Index& index) {
  return index.to_string([](Variable variable) { return variable == Variable::Row ? "r" : "c"; });
}

TEST(Index, SimplifiesWithRanges) {
  const Index flat = row(10) * 8 + column(8);
  EXPECT_EQ(text(flat / 8), "r");
  EXPECT_EQ(text(flat % 8), "c");
  EXPECT_EQ(text(flat / 16), "r / 2");
  EXPECT_EQ(text(flat % 16), "r % 2 * 8 + c");
  EXPECT_EQ(text(flat / 3), "(r * 8 + c) / 3");
  EXPECT_EQ(text(Index(7) - column(8)), "7 - c");
  EXPECT_EQ(text(column(1) * 5 + 2), "2");
}

TEST(Index, AReshapeAndItsInverseCancel) {
  const TensorType type = contiguous(DType::F32, {3, 5, 1, 7});
  Coordinates at(4);
  spread(column(105), type.shape, {0, 1, 2, 3}, at);
  EXPECT_EQ(text(address_of(at, type)), "c");
}

TEST(Index, MagnitudeCountsTermsThatCancel) {
  const Index address = (row(1 << 20) - 1047552) * 4096 + column(64);
  EXPECT_LT(address.max(), std::int64_t{1} << 23);
  EXPECT_GT(address.magnitude(), std::int64_t{1} << 32);
}

/// An expression, with its true value at every point.
struct Sampled {
  Index index;
  std::vector<std::int64_t> values;
};

constexpr int kRows = 6;
constexpr int kColumns = 20;

Sampled random_expression(std::mt19937& random, int depth) {
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution<std::int64_t>(low, high)(random);
  };
  Sampled result;
  if (depth == 0) {
    const bool is_row = pick(0, 1) == 0;
    result.index = is_row ? row(kRows) : column(kColumns);
    for (int point = 0; point < kRows * kColumns; ++point)
      result.values.push_back(is_row ? point / kColumns : point % kColumns);
    return result;
  }
  result = random_expression(random, depth - 1);
  const std::int64_t k = pick(1, 12);
  const auto floor_div = [&](std::int64_t value) { return (value - (value % k + k) % k) / k; };
  if (const std::int64_t kind = pick(0, 3); kind == 0) {
    result.index = result.index / k;
    for (std::int64_t& value : result.values) value = floor_div(value);
  } else if (kind == 1) {
    result.index = result.index % k;
    for (std::int64_t& value : result.values) value -= floor_div(value) * k;
  } else {
    const Sampled other = random_expression(random, static_cast<int>(pick(0, depth - 1)));
    const std::int64_t factor = pick(-4, 20);
    const std::int64_t constant = pick(-9, 9);
    result.index = result.index * factor + other.index + constant;
    for (std::size_t i = 0; i < other.values.size(); ++i)
      result.values[i] = result.values[i] * factor + other.values[i] + constant;
  }
  return result;
}

TEST(Index, SimplifyingNeverChangesAValue) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    std::mt19937 random(seed);
    const Sampled sampled = random_expression(random, 4);
    for (int point = 0; point < kRows * kColumns; ++point) {
      const Index value = sampled.index.substitute(Variable::Row, point / kColumns)
                              .substitute(Variable::Column, point % kColumns);
      ASSERT_EQ(text(value), std::to_string(sampled.values[point]))
          << text(sampled.index) << " at point " << point;
      ASSERT_LE(sampled.index.min(), sampled.values[point]);
      ASSERT_GE(sampled.index.max(), sampled.values[point]);
    }
  }
}

TEST(Lanes, OnlyAlignedRunsAreVectorAccesses) {
  const Body body{.rows = 10, .columns = 64};
  const Lanes lanes(body, 8, false);
  EXPECT_EQ(lanes.stride_of(row(10) * 64 + column(64)), Stride::Contiguous);
  EXPECT_EQ(lanes.stride_of(column(64) % 16), Stride::Contiguous);
  EXPECT_EQ(lanes.stride_of(column(64) / 16), Stride::Uniform);
  EXPECT_EQ(lanes.stride_of(column(64) + 4), Stride::Scattered);
  EXPECT_EQ(lanes.stride_of(row(10) * 68 + column(64)), Stride::Scattered);
  EXPECT_EQ(lanes.stride_of(column(64) % 12), Stride::Scattered);
  EXPECT_EQ(lanes.stride_of(column(64), {{column(64), 0, 32}}), Stride::Contiguous);
  EXPECT_EQ(lanes.stride_of(column(64), {{column(64), 0, 30}}), Stride::Scattered);
}

}  // namespace
}  // namespace fusescope

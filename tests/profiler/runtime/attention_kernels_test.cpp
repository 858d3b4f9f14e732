// Attention's generated kernels against the formula in doubles, in forms that no importer need make.

#include <gtest/gtest.h>
#include <algorithm>

#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <random>

#include "engine/support/numbers.h"
#include "profiler/runtime/emulator/half_floats.h"
#include "tests/profiler/runtime/hosts.h"

namespace fusescope {
namespace {

struct AttentionForm {
  std::string name;
  DType dtype = DType::F32;
  std::int64_t batches = 1;
  std::array<std::int64_t, 3> heads{1, 1, 1};  ///< Of the queries, keys and values.
  std::int64_t queries = 0;
  std::int64_t keys = 0;
  std::int64_t key_width = 16;
  std::int64_t value_width = key_width;
  Causal causal = Causal::No;
  Shape mask = {};  ///< Before it is broadcast.
  DType mask_dtype = dtype;
  Shape grad_mask = {};
  double dropout = 0;
  double scale = 0.3;
  std::int64_t offset = 0;
  std::string gradients = "qkv";
  int multiprocessors = 132;  ///< With few, a small call is divided as a large one is.
};

using Index = std::array<std::int64_t, 4>;
constexpr double kHidden = -std::numeric_limits<double>::infinity();
constexpr std::int64_t kDropoutSeed = std::int64_t{7} << 32;

/// A tensor's storage, as doubles.
struct Numbers {
  TensorRef tensor;
  std::vector<double> values;

  double& operator[](const Index& index) {
    std::int64_t at = tensor.offset;
    for (std::size_t axis = 0; axis < tensor.type.shape.size(); ++axis)
      at += tensor.type.shape[axis] > 1 ? index[axis] * tensor.type.strides[axis] : 0;
    return values[at];
  }
};

void encode(double value, DType dtype, std::byte* to) {
  const auto put = [&](auto bits) { std::memcpy(to, &bits, sizeof(bits)); };
  const auto single = static_cast<float>(value);
  switch (dtype) {
    case DType::Bool: return put(value != 0);
    case DType::I64: return put(static_cast<std::int64_t>(value));
    case DType::BF16: return put(emulator::to_bf16(single));
    case DType::F16: return put(emulator::to_f16(single));
    case DType::F32: return put(single);
    default: return put(value);
  }
}

double decode(const std::byte* from, DType dtype) {
  const auto get = [&](auto bits) {
    std::memcpy(&bits, from, sizeof(bits));
    return bits;
  };
  if (dtype == DType::BF16) return emulator::from_bf16(get(std::uint16_t{}));
  if (dtype == DType::F16) return emulator::from_f16(get(std::uint16_t{}));
  return dtype == DType::F32 ? get(0.0F) : get(0.0);
}

/// A call's operands, and the results that it should give.
class AttentionExample {
 public:
  explicit AttentionExample(const AttentionForm& form) : form_(form) {
    const auto tensor = [&](std::int64_t heads, std::int64_t length, std::int64_t width) {
      return add(dense(form.dtype, {form.batches, heads, length, width}, {0, 2, 1, 3}));
    };
    const auto [heads, key_heads, value_heads] = form.heads;
    call = {.queries = drawn(tensor(heads, form.queries, form.key_width)),
            .keys = drawn(tensor(key_heads, form.keys, form.key_width)),
            .values = drawn(tensor(value_heads, form.keys, form.value_width)),
            .out = tensor(heads, form.queries, form.value_width),
            .log_sum_exp = add(contiguous(compute_type(form.dtype), {form.batches, heads, form.queries})),
            .scale = form.scale,
            .causal = form.causal,
            .dropout = form.dropout,
            .seed = kDropoutSeed};
    if (!form.mask.empty()) add_mask();
    backward = {drawn(add(call.out.type)), add(call.queries.type), add(call.keys.type),
                add(call.values.type)};
    if (!form.grad_mask.empty()) backward.grad_mask = add(contiguous(form.dtype, form.grad_mask));
    saved_seed = add(contiguous(DType::I64, {}));
    of(saved_seed).values.back() = kDropoutSeed;
    for (std::int64_t row = 0; row < form.batches * heads * form.queries; ++row) solve(row);
  }

  Numbers& of(const TensorRef& tensor) { return buffers[tensor.buffer]; }

  IdVector<BufferId, Numbers> buffers;
  AttentionCall call;
  AttentionCall::Backward backward;
  TensorRef saved_seed;

 private:
  TensorRef add(const TensorType& type) {
    const TensorRef tensor{static_cast<BufferId>(buffers.size()), form_.offset, type};
    buffers.add({tensor, std::vector<double>(form_.offset + element_count(type))});
    return tensor;
  }

  /// Sixteenths, which every type holds exactly.
  TensorRef drawn(const TensorRef& tensor) {
    for (double& value : of(tensor).values) value = static_cast<double>(random_() % 49) / 16 - 1.5;
    return tensor;
  }

  /// It hides some keys of every row, those far from the diagonal, and all of the second row if it has one.
  void add_mask() {
    TensorRef mask = drawn(add(contiguous(form_.mask_dtype, form_.mask)));
    std::vector<double>& values = of(mask).values;
    for (std::int64_t i = form_.offset; i < std::ssize(values); ++i) {
      const auto [row, key] = std::div(i - form_.offset, form_.mask[3]);
      const bool is_far = form_.mask[2] > 1 && std::abs(row % form_.mask[2] - key) > 50;
      const bool hides = random_() % 4 == 0 || row == 1 || is_far;
      if (form_.mask_dtype == DType::Bool)
        values[i] = hides ? 0 : 1;
      else if (hides)
        values[i] = kHidden;
    }
    for (int axis = 0; axis < 4; ++axis) mask.type.strides[axis] *= form_.mask[axis] > 1 ? 1 : 0;
    mask.type.shape = {form_.batches, form_.heads[0], form_.queries, form_.keys};
    call.mask = mask;
  }

  double* row_of(const TensorRef& tensor, const Index& at, std::int64_t row) {
    return &of(tensor)[{at[0], at[1] * tensor.type.shape[1] / form_.heads[0], row, 0}];
  }

  double score(const Index& at) {
    const std::int64_t diagonal = form_.causal == Causal::BottomRight ? form_.keys - form_.queries : 0;
    if (form_.causal != Causal::No && at[3] > at[2] + diagonal) return kHidden;
    const double product =
        form_.scale * dot(row_of(call.queries, at, at[2]), row_of(call.keys, at, at[3]), form_.key_width);
    if (!call.mask) return product;
    const double mask = of(*call.mask)[at];
    return form_.mask_dtype != DType::Bool ? product + mask : mask != 0 ? product : kHidden;
  }

  double dropout_factor(std::int64_t row, std::int64_t key) const {
    const std::int64_t query = row % form_.queries;
    const std::uint64_t position = (row - (query & 8)) * form_.keys + (key & ~8);
    std::uint64_t x = kDropoutSeed + (position + 1) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    const std::uint64_t bits = (x ^ x >> 31) >> (1 + 4 * (query & 8) + 2 * (key & 8)) & 0x7fff;
    return static_cast<double>(bits) + 0.5 > form_.dropout * 0x8000 ? 1 / (1 - form_.dropout) : 0;
  }

  static double dot(const double* a, const double* b, std::int64_t width) {
    double sum = 0;
    for (std::int64_t i = 0; i < width; ++i) sum += a[i] * b[i];
    return sum;
  }

  static void add_times(double* to, double factor, const double* from, std::int64_t width) {
    for (std::int64_t i = 0; i < width; ++i) to[i] += factor * from[i];
  }

  void solve(std::int64_t row) {
    const std::int64_t query = row % form_.queries;
    Index at{row / form_.queries / form_.heads[0], row / form_.queries % form_.heads[0], query, 0};
    std::vector<double> weights;
    double sum = 0;
    for (at[3] = 0; at[3] < form_.keys; ++at[3]) sum += weights.emplace_back(std::exp(score(at)));
    if (sum == 0) return;
    of(*call.log_sum_exp)[at] = std::log(sum);
    double* const out = row_of(call.out, at, query);
    const double* const grad_out = row_of(backward.grad_out, at, query);
    for (std::int64_t key = 0; key < form_.keys; ++key) {
      const double weight = (weights[key] /= sum) * dropout_factor(row, key);
      add_times(out, weight, row_of(call.values, at, key), form_.value_width);
      add_times(row_of(*backward.grad_value, at, key), weight, grad_out, form_.value_width);
    }
    const double expected = dot(out, grad_out, form_.value_width);
    for (std::int64_t key = 0; key < form_.keys; ++key) {
      const double of_weight = dot(grad_out, row_of(call.values, at, key), form_.value_width);
      const double of_score = weights[key] * (of_weight * dropout_factor(row, key) - expected);
      add_times(row_of(*backward.grad_query, at, query), of_score * form_.scale, row_of(call.keys, at, key),
                form_.key_width);
      add_times(row_of(*backward.grad_key, at, key), of_score * form_.scale, row_of(call.queries, at, query),
                form_.key_width);
      if (backward.grad_mask) of(*backward.grad_mask)[{at[0], at[1], query, key}] += of_score;
    }
  }

  const AttentionForm& form_;
  std::mt19937 random_{1};
};

class AttentionKernels : public ::testing::TestWithParam<std::tuple<std::string, AttentionForm>> {
 protected:
  using Bytes = std::vector<std::byte>;

  void SetUp() override {
    if (!host) GTEST_SKIP() << "no GPU";
  }

  /// Runs it with its results and its workspace full of NaN, and returns every buffer.
  IdVector<BufferId, Bytes> run(LoadedLaunch& loaded, const std::vector<TensorRef>& results) {
    std::vector<testing::Memory> memory;
    const auto upload = [&](const Bytes& bytes) {
      host->copy(memory.emplace_back(host->allocate(bytes.size())).get(), bytes.data(), bytes.size());
      return memory.back().get();
    };
    IdVector<BufferId, Bytes> contents;
    Addresses addresses{.workspace = upload(Bytes(loaded.workspace_bytes() + 1, emulator::kPoison))};
    for (const auto& [tensor, values] : example.buffers) {
      const int size = size_of(tensor.type.dtype);
      Bytes bytes(round_up(std::ssize(values) * size, kBufferAlignment), emulator::kPoison);
      const bool is_result = std::ranges::count(results, tensor.buffer, &TensorRef::buffer) > 0;
      for (std::size_t i = tensor.offset; i < values.size() && !is_result; ++i)
        encode(values[i], tensor.type.dtype, &bytes[i * size]);
      addresses.buffers.add(upload(bytes));
      contents.add(std::move(bytes));
    }
    loaded.bind(addresses);
    loaded.enqueue(host->stream());
    for (const BufferId id : contents.ids())
      host->copy(contents[id].data(), addresses.buffers[id], contents[id].size());
    return contents;
  }

  void expect_close(const TensorRef& result, const Bytes& bytes) {
    const std::vector<double>& expected = example.of(result).values;
    double largest = 0;
    for (const double value : expected) largest = std::max(largest, std::abs(value));
    const DType dtype = result.type.dtype;
    const double tolerance = dtype == DType::BF16  ? 1e-2
                             : dtype == DType::F16 ? 2e-3
                             : dtype == DType::F32 ? 1e-5
                                                   : 1e-13;
    for (std::size_t i = result.offset; i < expected.size(); ++i) {
      ASSERT_NEAR(decode(&bytes[i * size_of(dtype)], dtype), expected[i], largest * tolerance)
          << "element " << i << " of buffer " << static_cast<int>(result.buffer);
    }
    EXPECT_TRUE(emulator::is_poison(std::span(bytes).subspan(expected.size() * size_of(dtype))));
  }

  void expect_right(LoadedLaunch& loaded, const std::vector<TensorRef>& results) {
    const IdVector<BufferId, Bytes> first = run(loaded, results);
    for (const TensorRef& result : results) expect_close(result, first[result.buffer]);
    host->reverse_order();
    const IdVector<BufferId, Bytes> second = run(loaded, results);
    for (const TensorRef& result : results) EXPECT_TRUE(first[result.buffer] == second[result.buffer]);
  }

  const std::unique_ptr<testing::Host> host = testing::host_named(std::get<0>(GetParam()));
  const AttentionForm& form = std::get<1>(GetParam());
  AttentionExample example{form};
};

TEST_P(AttentionKernels, GiveTheFormulasResultsInAnyOrder) {
  AttentionCall backward = example.call;
  AttentionCall::Backward& gradients = backward.backward.emplace(example.backward);
  if (form.gradients.find('q') == std::string::npos) gradients.grad_query.reset();
  if (form.gradients.find('k') == std::string::npos) gradients.grad_key.reset();
  if (form.gradients.find('v') == std::string::npos) gradients.grad_value.reset();
  backward.seed = 0;
  backward.saved_seed = example.saved_seed;
  std::vector<TensorRef> results;
  for (const auto& result :
       {gradients.grad_query, gradients.grad_key, gradients.grad_value, gradients.grad_mask}) {
    if (result) results.push_back(*result);
  }
  Target target = host->target();
  target.multiprocessors = form.multiprocessors;
  const auto loaded_forward = host->load({.name = "forward"}, example.call, target);
  const auto loaded_backward = host->load({.name = "backward"}, backward, target);
  expect_right(*loaded_backward, results);
  expect_right(*loaded_forward, {example.call.out, *example.call.log_sum_exp});
}

// clang-format off
const std::array kAttentionForms{
    AttentionForm{.name = "causal_grouped", .dtype = DType::BF16, .heads = {4, 2, 2}, .queries = 70, .keys = 70, .key_width = 24, .causal = Causal::TopLeft, .multiprocessors = 1},
    AttentionForm{.name = "dropout_and_bias", .dtype = DType::F16, .batches = 2, .queries = 37, .keys = 72, .mask = {1, 1, 37, 72}, .grad_mask = {2, 1, 37, 72}, .dropout = 0.25},
    AttentionForm{.name = "misaligned", .dtype = DType::BF16, .heads = {2, 1, 1}, .queries = 9, .keys = 21, .key_width = 5, .value_width = 19, .mask = {1, 2, 9, 21}, .mask_dtype = DType::Bool, .dropout = 0.5, .offset = 1},
    AttentionForm{.name = "padded_keys", .batches = 3, .queries = 40, .keys = 70, .key_width = 32, .value_width = 12, .mask = {3, 1, 1, 70}, .grad_mask = {3, 1, 1, 70}},
    AttentionForm{.name = "window", .queries = 140, .keys = 260, .key_width = 4, .mask = {1, 1, 140, 260}, .dropout = 0.2, .multiprocessors = 1},
    AttentionForm{.name = "more_queries_than_keys", .queries = 270, .keys = 20, .key_width = 4, .causal = Causal::BottomRight, .scale = -0.5, .gradients = "k"},
    AttentionForm{.name = "long_cache", .heads = {2, 1, 1}, .queries = 1, .keys = 300, .key_width = 8, .causal = Causal::BottomRight, .mask = {1, 2, 1, 300}, .mask_dtype = DType::Bool, .gradients = "qv"},
    AttentionForm{.name = "unequal_heads", .dtype = DType::F64, .batches = 2, .heads = {4, 2, 1}, .queries = 11, .keys = 13, .key_width = 6, .causal = Causal::TopLeft, .mask = {1, 4, 11, 13}, .grad_mask = {1, 4, 11, 13}, .dropout = 0.1},
    AttentionForm{.name = "wide", .dtype = DType::F16, .queries = 10, .keys = 12, .key_width = 272, .value_width = 264, .scale = 0.05},
    AttentionForm{.name = "too_wide_for_shared_memory", .dtype = DType::BF16, .queries = 3, .keys = 5, .key_width = 3700, .value_width = 3, .scale = 0.02, .gradients = "v"},
};
// clang-format on

INSTANTIATE_TEST_SUITE_P(All, AttentionKernels,
                         ::testing::Combine(::testing::Values("emulator", "gpu"),
                                            ::testing::ValuesIn(kAttentionForms)),
                         [](const auto& test) {
                           return std::get<0>(test.param) + "_" + std::get<1>(test.param).name;
                         });

}  // namespace
}  // namespace fusescope

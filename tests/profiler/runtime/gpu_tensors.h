#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "profiler/runtime/cuda/runtime.h"

namespace fusescope::testing {

inline void for_each_index(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  Shape index(shape.size());
  for (std::int64_t flat = 0; flat < element_count(shape); ++flat) {
    std::int64_t rest = flat;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis]) index[axis] = rest % shape[axis];
    visit(index);
  }
}

/// Runs a hand-made call on the first GPU. The test writes what it expects into each result's host copy.
class GpuTensors : public ::testing::Test {
 protected:
  static constexpr std::int64_t kWorkspaceBytes = 16 << 20;

  void SetUp() override {
    cudaDeviceProp properties{};
    if (const cudaError_t status = cudaGetDeviceProperties(&properties, 0); status != cudaSuccess)
      GTEST_SKIP() << "no GPU: " << cudaGetErrorString(status);
    target_ = {.name = properties.name,
               .architecture = properties.major * 10 + properties.minor,
               .multiprocessors = properties.multiProcessorCount,
               .shared_bytes_per_block = static_cast<std::int64_t>(properties.sharedMemPerBlockOptin)};
    restart();
  }

  /// As another process would begin.
  void restart() { runtime_ = std::make_unique<CudaRuntime>(target_); }

  /// Random values that its type holds exactly.
  TensorRef operand(const TensorType& type, std::int64_t offset = 0) {
    const TensorRef tensor = result(type, offset);
    const int steps = is_half(type.dtype) ? 1 << 6 : 1 << 20;
    std::uniform_int_distribution<int> draw(-2 * steps, 2 * steps);
    for (double& value : values_[tensor.buffer]) value = draw(random_) / static_cast<double>(steps);
    results_.pop_back();
    return tensor;
  }

  /// Zeros here, and NaN on the GPU.
  TensorRef result(const TensorType& type, std::int64_t offset = 0) {
    dtypes_.add(type.dtype);
    const BufferId id = values_.add(std::vector<double>(offset + storage_bytes(type) / size_of(type.dtype)));
    return results_.emplace_back(TensorRef{id, offset, type});
  }

  double& at(const TensorRef& tensor, const Shape& index) {
    return values_[tensor.buffer][place(tensor, index)];
  }

  /// Runs it and compares its results.
  template <typename Call>
  KernelFacts run(const Call& call) {
    const Launch launch{.name = "call", .facts = {.workspace_bytes = kWorkspaceBytes}};
    const Stream stream = make_stream();
    Addresses addresses;
    const auto loaded = load_call(*runtime_, Graph{}, launch, call, addresses);
    for (const BufferId id : values_.ids()) {
      const bool is_result = std::ranges::count(results_, id, &TensorRef::buffer) > 0;
      std::string bytes = encode(id);
      if (is_result) bytes.assign(bytes.size(), '\xff');
      addresses.buffers.add(upload(bytes));
    }
    addresses.workspace = upload(std::string(loaded->workspace_bytes(), '\xff'));
    loaded->bind(addresses);
    loaded->enqueue(stream.get());
    check(cudaStreamSynchronize(stream.get()), "the call");
    for (const TensorRef& tensor : results_) compare(tensor, addresses.buffers[tensor.buffer]);
    return loaded->finish_compiling().facts;
  }

 private:
  static std::int64_t place(const TensorRef& tensor, const Shape& index) {
    return std::inner_product(index.begin(), index.end(), tensor.type.strides.begin(), tensor.offset);
  }

  static void with_element(DType dtype, const auto& visit) {
    if (dtype == DType::F16) return visit(__half{});
    if (dtype == DType::BF16) return visit(__nv_bfloat16{});
    if (dtype == DType::Bool) return visit(bool{});
    return dtype == DType::F32 ? visit(float{}) : visit(double{});
  }

  std::string encode(BufferId id) const {
    std::string bytes;
    with_element(dtypes_[id], [&]<typename T>(T element) {
      for (const double value : values_[id]) {
        element = static_cast<T>(value);
        bytes.append(reinterpret_cast<const char*>(&element), sizeof element);
      }
    });
    return bytes;
  }

  std::byte* upload(const std::string& bytes) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes.size() + kBufferAlignment), "cudaMalloc");
    memory_.emplace_back(data);
    check(cudaMemcpy(data, bytes.data(), bytes.size(), cudaMemcpyDefault), "cudaMemcpy");
    check(cudaStreamSynchronize(nullptr), "cudaMemcpy");
    return static_cast<std::byte*>(data);
  }

  void compare(const TensorRef& tensor, const std::byte* data) {
    const std::vector<double>& expected = values_[tensor.buffer];
    std::vector<double> actual;
    with_element(tensor.type.dtype, [&]<typename T>(T) {
      const auto elements = std::make_unique<T[]>(expected.size());
      check(cudaMemcpy(elements.get(), data, expected.size() * sizeof(T), cudaMemcpyDefault), "cudaMemcpy");
      for (std::size_t i = 0; i < expected.size(); ++i) actual.push_back(static_cast<double>(elements[i]));
    });
    double largest = 0;
    for (const double value : expected) largest = std::max(largest, std::isinf(value) ? 0 : std::abs(value));
    // That of f32 is too tight for TF32.
    const DType dtype = tensor.type.dtype;
    const double share = dtype == DType::BF16  ? 2e-2
                         : dtype == DType::F16 ? 3e-3
                         : dtype == DType::F32 ? 2e-5
                                               : 1e-12;
    int wrong = 0;
    for_each_index(tensor.type.shape, [&](const Shape& index) {
      const std::int64_t i = place(tensor, index);
      if (actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= share * largest || wrong++ > 0)
        return;
      ADD_FAILURE() << "buffer " << static_cast<int>(tensor.buffer) << ", " << to_string(tensor.type)
                    << ", has " << actual[i] << " at " << to_string(index) << " in place of " << expected[i];
    });
  }

  Target target_;
  std::unique_ptr<CudaRuntime> runtime_;
  std::mt19937 random_;
  IdVector<BufferId, DType> dtypes_;
  IdVector<BufferId, std::vector<double>> values_;
  std::vector<TensorRef> results_;
  std::vector<Owned<void*, cudaFree>> memory_;
};

}  // namespace fusescope::testing

#include <cublasLt.h>

#include <algorithm>
#include <array>

#include "engine/codegen/scaled_matmul.h"
#include "engine/support/error.h"
#include "profiler/runtime/common/fallback.h"
#include "profiler/runtime/common/generated_call.h"
#include "profiler/runtime/common/separate_matmuls.h"
#include "profiler/runtime/cuda/runtime.h"
#include "profiler/runtime/cuda/shared_library.h"

// cuBLAS is column-major, and to it a row-major matrix is that matrix's transpose. So it is asked for c' = b'
// a': its first operand, which it calls A, is our b.
namespace fusescope {
namespace {

constexpr std::size_t kWorkspaceBytes = MatmulCall::kWorkspaceBytes;
constexpr int kMostCandidates = 16;

/// Loading cuBLASLt takes longer than all else that a worker does to start, so only a matmul pays for it.
const SharedLibrary& blas_library() {
  static const SharedLibrary library("cuBLASLt", fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR));
  return library;
}

#define LT(function) FUSESCOPE_FUNCTION(blas_library(), function)

void check_blas(cublasStatus_t status, std::string_view call) {
  if (status != CUBLAS_STATUS_SUCCESS)
    throw DeviceError(fmt::format("{}: {}", call, LT(cublasLtGetStatusString)(status)));
}

template <typename T>
void set(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute, T value) {
  check_blas(LT(cublasLtMatrixLayoutSetAttribute)(layout, attribute, &value, sizeof value),
             "cublasLtMatrixLayoutSetAttribute");
}

template <typename T>
void set(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute, T value) {
  check_blas(LT(cublasLtMatmulDescSetAttribute)(operation, attribute, &value, sizeof value),
             "cublasLtMatmulDescSetAttribute");
}

template <typename T>
void set(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t attribute, T value) {
  check_blas(LT(cublasLtMatmulPreferenceSetAttribute)(preference, attribute, &value, sizeof value),
             "cublasLtMatmulPreferenceSetAttribute");
}

cudaDataType_t data_type(DType dtype) {
  switch (dtype) {
    case DType::F16: return CUDA_R_16F;
    case DType::BF16: return CUDA_R_16BF;
    case DType::F32: return CUDA_R_32F;
    case DType::F64: return CUDA_R_64F;
    case DType::F8E4M3: return CUDA_R_8F_E4M3;
    case DType::F8E5M2: return CUDA_R_8F_E5M2;
    default: throw InternalError(fmt::format("no matmul takes {}", name_of(dtype)));
  }
}

/// That every matrix of the batch has, up to what `bind` promises.
std::uint32_t alignment_of(const Matrix& matrix, DType dtype) {
  const std::uintptr_t bits = reinterpret_cast<std::uintptr_t>(matrix.data) |
                              matrix.batch_stride * size_of(dtype) | kAddressAlignment;
  return bits & -bits;
}

cublasLtEpilogue_t epilogue_of(const MatmulCall& call) {
  if (call.before_activation) return call.bias ? CUBLASLT_EPILOGUE_GELU_AUX_BIAS : CUBLASLT_EPILOGUE_GELU_AUX;
  switch (call.activation) {
    case Activation::Relu: return call.bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    case Activation::TanhGelu: return call.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    default: return call.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  }
}

std::int64_t result_bytes(const BoundMatmul& call) {
  return call.batch * call.c.rows * call.c.columns * size_of(call.result_dtype);
}

void destroy_handle(cublasLtHandle_t handle) { LT(cublasLtDestroy)(handle); }
void destroy_layout(cublasLtMatrixLayout_t layout) { LT(cublasLtMatrixLayoutDestroy)(layout); }
void destroy_operation(cublasLtMatmulDesc_t operation) { LT(cublasLtMatmulDescDestroy)(operation); }
void destroy_preference(cublasLtMatmulPreference_t preference) {
  LT(cublasLtMatmulPreferenceDestroy)(preference);
}

/// A matmul with its algorithm chosen, for any addresses that are as aligned as the placeholders.
class CudaMatmul final : public LoadedLaunch {
 public:
  CudaMatmul(cublasLtHandle_t handle, const MatmulCall& matmul, const Addresses& placeholders,
             bool allows_tf32)
      : handle_(handle),
        matmul_(matmul),
        call_(bind_matmul(matmul, placeholders)),
        allows_tf32_(allows_tf32) {}

  /// False if the library has none.
  bool choose_algorithm(const Launch& launch, const Addresses& placeholders) {
    if (result_bytes(call_) == 0 || call_.a.columns == 0) return true;
    if (call_.batch > INT32_MAX) {
      throw UserError(fmt::format("'{}' multiplies {} pairs of matrices, and cuBLASLt takes at most {}",
                                  launch.name, call_.batch, INT32_MAX));
    }
    describe();
    if (matmul_.scales && !describe_scales(*matmul_.scales)) return false;
    if (!matmul_.siblings.empty() && !describe_siblings()) return false;
    point_at(placeholders);
    const std::vector<cublasLtMatmulHeuristicResult_t> offered = candidates();
    if (offered.empty()) return false;
    const int choice = call_.algorithm;
    if (choice < 0 || choice >= std::ssize(offered)) {
      throw UserError(fmt::format("'{}' cannot use algorithm {}: on this GPU cuBLASLt offers it 0 to {}",
                                  launch.name, choice, offered.size() - 1));
    }
    algorithm_ = offered[choice].algo;
    workspace_bytes_ = offered[choice].workspaceSize;
    return true;
  }

  std::int64_t workspace_bytes() const override { return static_cast<std::int64_t>(workspace_bytes_); }

  std::int64_t claim_table(std::int64_t offset) override {
    table_offset_ = offset;
    return matmul_.siblings.empty() ? 0 : 3 * products() * static_cast<std::int64_t>(sizeof(void*));
  }

  void bind(const Addresses& addresses) override {
    point_at(addresses);
    if (matmul_.siblings.empty()) return;
    const std::int64_t bytes = products() * static_cast<std::int64_t>(sizeof(void*));
    call_.a.data = addresses.tables + table_offset_;
    call_.b.data = call_.a.data + bytes;
    call_.c.data = call_.b.data + bytes;
  }

  /// With siblings, the library takes each operand as a table of the products' addresses.
  std::vector<std::int64_t> table(const Addresses& addresses) const override {
    const auto word = [&](const TensorRef& tensor) {
      return reinterpret_cast<std::int64_t>(addresses.of(tensor));
    };
    std::vector<std::int64_t> words(products(), word(matmul_.a));
    words.push_back(word(matmul_.b));
    for (const MatmulCall::Sibling& sibling : matmul_.siblings) words.push_back(word(sibling.b));
    words.push_back(word(matmul_.out));
    for (const MatmulCall::Sibling& sibling : matmul_.siblings) words.push_back(word(sibling.out));
    return words;
  }

  void enqueue(cudaStream_t stream) override {
    if (!operation_) {
      if (result_bytes(call_) > 0)
        check(cudaMemsetAsync(call_.c.data, 0, result_bytes(call_), stream), "cudaMemsetAsync");
      return;
    }
    static constexpr float kOne = 1;
    static constexpr double kWideOne = 1;
    static constexpr double kZero = 0;  // in either width
    const void* one = call_.dtype == DType::F64 ? static_cast<const void*>(&kWideOne) : &kOne;
    const bool adds = matmul_.addend.has_value();
    check_blas(LT(cublasLtMatmul)(handle_, operation_.get(), one, call_.b.data, b_.get(), call_.a.data,
                                  a_.get(), adds ? one : &kZero, adds ? call_.addend : call_.c.data, c_.get(),
                                  call_.c.data, c_.get(), &algorithm_, workspace_, workspace_bytes_, stream),
               "cublasLtMatmul");
  }

 private:
  using Layout = Owned<cublasLtMatrixLayout_t, destroy_layout>;

  std::int64_t products() const { return 1 + std::ssize(matmul_.siblings); }

  void point_at(const Addresses& addresses) {
    call_ = bind_matmul(matmul_, addresses);
    workspace_ = addresses.workspace;
    if (!operation_) return;
    const auto point = [&](cublasLtMatmulDescAttributes_t attribute, const TensorRef& tensor) {
      set(operation_.get(), attribute, static_cast<const void*>(addresses.of(tensor)));
    };
    if (matmul_.bias) point(CUBLASLT_MATMUL_DESC_BIAS_POINTER, *matmul_.bias);
    if (matmul_.before_activation)
      point(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, *matmul_.before_activation);
    if (matmul_.scales) {
      point(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, matmul_.scales->b);
      point(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, matmul_.scales->a);
    }
  }

  /// False if this release takes no tables of addresses.
  bool describe_siblings() {
#if CUBLAS_VERSION >= 120900
    return std::ranges::all_of(std::array{a_.get(), b_.get(), c_.get()}, [&](cublasLtMatrixLayout_t layout) {
      const std::uint32_t mode = CUBLASLT_BATCH_MODE_POINTER_ARRAY;
      set(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(products()));
      return LT(cublasLtMatrixLayoutSetAttribute)(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE, &mode,
                                                  sizeof mode) == CUBLAS_STATUS_SUCCESS;
    });
#else
    return false;
#endif
  }

  Layout layout_of(const Matrix& matrix, DType dtype) const {
    const std::int64_t inner = matrix.row_major ? matrix.columns : matrix.rows;
    const std::int64_t outer = matrix.row_major ? matrix.rows : matrix.columns;
    cublasLtMatrixLayout_t raw = nullptr;
    check_blas(LT(cublasLtMatrixLayoutCreate)(&raw, data_type(dtype), inner, outer, matrix.leading),
               "cublasLtMatrixLayoutCreate");
    Layout layout(raw);
    if (call_.batch > 1) {
      set(raw, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(call_.batch));
      set(raw, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.batch_stride);
    }
    return layout;
  }

  void describe() {
    cublasComputeType_t compute = call_.dtype == DType::F64 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    if (call_.dtype == DType::F32 && allows_tf32_) compute = CUBLAS_COMPUTE_32F_FAST_TF32;
    cublasLtMatmulDesc_t raw = nullptr;
    check_blas(LT(cublasLtMatmulDescCreate)(&raw, compute, data_type(compute_type(call_.dtype))),
               "cublasLtMatmulDescCreate");
    operation_.reset(raw);
    set(raw, CUBLASLT_MATMUL_DESC_TRANSA, call_.b.row_major ? CUBLAS_OP_N : CUBLAS_OP_T);
    set(raw, CUBLASLT_MATMUL_DESC_TRANSB, call_.a.row_major ? CUBLAS_OP_N : CUBLAS_OP_T);
    set(raw, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(matmul_));
    if (matmul_.before_activation) set(raw, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, call_.c.leading);
    a_ = layout_of(call_.a, call_.dtype);
    b_ = layout_of(call_.b, matmul_.b.type.dtype);
    c_ = layout_of(call_.c, call_.result_dtype);
  }

  /// False if this release has no such scales.
  bool describe_scales(const MatmulScales& scales) {
    set(operation_.get(), CUBLASLT_MATMUL_DESC_FAST_ACCUM,
        static_cast<std::int8_t>(scales.fast_accumulation));
    if (!scales.are_vectors()) return true;
#if CUBLAS_VERSION >= 120900
    const auto takes_vector = [&](cublasLtMatmulDescAttributes_t attribute) {
      const std::int32_t mode = CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F;
      return LT(cublasLtMatmulDescSetAttribute)(operation_.get(), attribute, &mode, sizeof mode) ==
             CUBLAS_STATUS_SUCCESS;
    };
    return takes_vector(CUBLASLT_MATMUL_DESC_A_SCALE_MODE) && takes_vector(CUBLASLT_MATMUL_DESC_B_SCALE_MODE);
#else
    return false;
#endif
  }

  std::vector<cublasLtMatmulHeuristicResult_t> candidates() const {
    cublasLtMatmulPreference_t raw = nullptr;
    check_blas(LT(cublasLtMatmulPreferenceCreate)(&raw), "cublasLtMatmulPreferenceCreate");
    const Owned<cublasLtMatmulPreference_t, destroy_preference> preference(raw);
    set(raw, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{kWorkspaceBytes});
    // A split along k must add its parts before they are rounded to 16 bits.
    set(raw, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    set(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(call_.b, call_.dtype));
    set(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(call_.a, call_.dtype));
    set(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(call_.c, call_.result_dtype));
    set(raw, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(call_.c, call_.result_dtype));

    std::vector<cublasLtMatmulHeuristicResult_t> results(kMostCandidates);
    int count = 0;
    const cublasStatus_t status =
        LT(cublasLtMatmulAlgoGetHeuristic)(handle_, operation_.get(), b_.get(), a_.get(), c_.get(), c_.get(),
                                           raw, kMostCandidates, results.data(), &count);
    // FP8 and siblings are refused in several ways: for the GPU, the types, the sizes or the scales.
    const bool has_fallback = matmul_.scales || !matmul_.siblings.empty();
    if (status == CUBLAS_STATUS_NOT_SUPPORTED || (has_fallback && status != CUBLAS_STATUS_SUCCESS)) return {};
    check_blas(status, "cublasLtMatmulAlgoGetHeuristic");
    results.resize(count);
    std::erase_if(results, [](const auto& result) { return result.state != CUBLAS_STATUS_SUCCESS; });
    return results;
  }

  cublasLtHandle_t handle_;
  const MatmulCall& matmul_;
  BoundMatmul call_;
  bool allows_tf32_;
  std::byte* workspace_ = nullptr;
  std::size_t workspace_bytes_ = 0;
  std::int64_t table_offset_ = 0;
  Owned<cublasLtMatmulDesc_t, destroy_operation> operation_;  ///< Null when there is nothing to multiply.
  Layout a_;
  Layout b_;
  Layout c_;
  cublasLtMatmulAlgo_t algorithm_{};
};

}  // namespace

template <>
std::unique_ptr<LoadedLaunch> load_call(CudaRuntime& runtime, const Graph& graph, const Launch& launch,
                                        const MatmulCall& call, const Addresses& placeholders) {
  if (!runtime.blas) {
    cublasLtHandle_t raw = nullptr;
    check_blas(LT(cublasLtCreate)(&raw), "cublasLtCreate");
    runtime.blas.reset(raw, destroy_handle);
  }
  const bool convolves =
      std::ranges::any_of(launch.facts.calls, [&](NodeId node) { return graph[node].op == Op::Convolution; });
  auto matmul = std::make_unique<CudaMatmul>(
      runtime.blas.get(), call, placeholders,
      convolves ? runtime.numerics.tf32_convolutions : runtime.numerics.tf32_matmuls);
  if (matmul->choose_algorithm(launch, placeholders)) return matmul;
  if (!call.siblings.empty()) {
    return load_separately(
        call, [&](const MatmulCall& each) { return load_call(runtime, graph, launch, each, placeholders); });
  }
  if (call.scales) {
    return as_fallback(load_generated(runtime, runtime.target, launch, call),
                       "on this GPU cuBLASLt has no FP8 algorithm for these types, sizes and scales");
  }
  throw DeviceError(fmt::format("cuBLASLt has no algorithm for '{}'", launch.name));
}

}  // namespace fusescope

// ---- Matrix products, by cuBLASLt ----

#include <cublasLt.h>

#include <cstdint>

namespace harness {

// Strides are in elements.
struct MatmulOperand {
  Place data;
  cudaDataType_t type;
  Int rows;
  Int columns;
  Int batch_stride;
  Int row_stride;
  Int column_stride;

  // The stride of an axis of size 1 can be anything.
  bool is_row_major() const { return (columns == 1 || column_stride == 1) && (rows == 1 || row_stride >= columns); }
};

void require(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  std::fprintf(stderr, "%s: %s\n", doing, cublasLtGetStatusString(status));
  std::exit(kDeviceFailed);
}

template <typename Object, typename Attribute, typename T>
void set(cublasStatus_t (*setter)(Object, Attribute, const void*, std::size_t), Object object, Attribute attribute,
         T value) {
  require(setter(object, attribute, &value, sizeof value), "describing a matmul");
}

cublasLtMatrixLayout_t layout_of(const MatmulOperand& x, Int batch) {
  const bool row_major = x.is_row_major();
  const Int inner = row_major ? x.columns : x.rows;
  const Int outer = row_major ? x.rows : x.columns;
  const Int leading = outer == 1 ? inner : row_major ? x.row_stride : x.column_stride;
  cublasLtMatrixLayout_t layout = nullptr;
  require(cublasLtMatrixLayoutCreate(&layout, x.type, inner, outer, leading), "describing a matrix");
  if (batch > 1) {
    set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(batch));
    set(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, x.batch_stride);
  }
  return layout;
}

// That every matrix of the batch has, up to 256 bytes.
std::uint32_t alignment_of(const MatmulOperand& x) {
  const Int element_bytes = x.type == CUDA_R_64F ? 8 : x.type == CUDA_R_32F ? 4 : 2;
  const Int bits = address(x.data) | x.batch_stride * element_bytes | 256;
  return bits & -bits;
}

// What is done to the product. Each place may be empty, and the last two lie as the result does.
struct Epilogue {
  cublasLtEpilogue_t function;
  Place bias;
  Place addend;
  Place before_activation;
};

// c = epilogue(a b). cuBLAS is column-major, so it is asked for c' = b' a'. `choice` counts the algorithms it offers.
void add_matmul(const char* name, Int batch, MatmulOperand a, MatmulOperand b, MatmulOperand c, Epilogue epilogue,
                int choice) {
  constexpr std::uint64_t kWorkspaceBytes = 32 << 20;
  constexpr int kMaxCandidates = 16;
  static const Place workspace = allocate(kWorkspaceBytes);
  static cublasLtHandle_t handle = nullptr;
  if (handle == nullptr) require(cublasLtCreate(&handle), "starting cuBLASLt");

  const bool wide = c.type == CUDA_R_64F;
  cublasLtMatmulDesc_t product = nullptr;
  require(cublasLtMatmulDescCreate(&product, wide ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F, wide ? c.type : CUDA_R_32F),
          name);
  const auto describe = [&](auto attribute, auto value) { set(cublasLtMatmulDescSetAttribute, product, attribute, value); };
  describe(CUBLASLT_MATMUL_DESC_TRANSA, b.is_row_major() ? CUBLAS_OP_N : CUBLAS_OP_T);
  describe(CUBLASLT_MATMUL_DESC_TRANSB, a.is_row_major() ? CUBLAS_OP_N : CUBLAS_OP_T);
  describe(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue.function);
  if (epilogue.bias.address != nullptr) describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, epilogue.bias.address);
  if (epilogue.before_activation.address != nullptr) {
    describe(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER, epilogue.before_activation.address);
    describe(CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_LD, static_cast<std::int64_t>(c.columns));
  }

  cublasLtMatmulPreference_t preference = nullptr;
  require(cublasLtMatmulPreferenceCreate(&preference), name);
  const auto prefer = [&](auto attribute, auto value) {
    set(cublasLtMatmulPreferenceSetAttribute, preference, attribute, value);
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(b));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(a));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(c));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(c));

  const cublasLtMatrixLayout_t left = layout_of(b, batch);
  const cublasLtMatrixLayout_t right = layout_of(a, batch);
  const cublasLtMatrixLayout_t result = layout_of(c, batch);
  cublasLtMatmulHeuristicResult_t candidates[kMaxCandidates];
  int count = 0;
  require(cublasLtMatmulAlgoGetHeuristic(handle, product, left, right, result, result, preference, kMaxCandidates,
                                         candidates, &count), name);
  require(cublasLtMatmulPreferenceDestroy(preference), name);
  if (choice >= count) {
    std::fprintf(stderr, "%s: the plan wants algorithm %d, and here cuBLASLt offers %d\n", name, choice, count);
    std::exit(kDeviceFailed);
  }

  launches.push_back({name, [=, algorithm = candidates[choice].algo] {
    const float one = 1;
    const double wide_one = 1;
    const double zero = 0;  // in either width
    const bool adds = epilogue.addend.address != nullptr;
    require(cublasLtMatmul(handle, product, wide ? static_cast<const void*>(&wide_one) : &one, b.data, left, a.data, right,
                           adds ? static_cast<const void*>(&one) : &zero, adds ? epilogue.addend : c.data, result, c.data,
                           result, &algorithm, workspace, kWorkspaceBytes, nullptr),
            name);
  }});
}

}  // namespace harness

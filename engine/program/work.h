#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/graph/graph.h"
#include "engine/program/attention_call.h"
#include "engine/program/convolution_call.h"
#include "engine/program/tensor_ref.h"

// What a launch can be. The runtime and the exporters visit these; all else reads LaunchFacts.
namespace fusescope {

/// One 64-bit word of a kernel's table: `value`, plus the address of `buffer` if there is one.
struct TableWord {
  std::optional<BufferId> buffer;
  std::int64_t value = 0;
};

/// The name of the one `extern "C" __global__` function in a kernel's source.
inline constexpr const char* kKernelEntry = "fused_kernel";

/// A kernel in canonical form, with no node names or addresses, so equal layers have equal source.
/// It is compiled after the device prelude. Every parameter is a pointer.
struct KernelCall {
  std::string source;
  std::int64_t grid = 0;          ///< Blocks, along x. With 0 there is nothing to launch.
  int block = 0;                  ///< Threads, along x.
  int cluster = 1;                ///< Blocks that run together and share memory, as its source also says.
  std::int64_t shared_bytes = 0;  ///< Dynamic shared memory.
  /// When not empty, the kernel's one parameter points to these words in writable device memory, and the
  /// kernel leaves them as it found them. Otherwise its parameters are the launch's `arguments`.
  std::vector<TableWord> table;
  /// It may start while the launch before it still runs, as it waits for that one itself.
  bool starts_early = false;
  /// When not 0, L1 gets all that so many blocks on a multiprocessor leave of its shared memory. Otherwise a
  /// kernel that starts early keeps the split of the one before, and may have room for few loads in flight.
  int l1_for_blocks = 0;
};

/// The f32 factors of a product of FP8 matrices: both 0-d, or one for each row of a and each column of b.
struct MatmulScales {
  TensorRef a;
  TensorRef b;
  bool fast_accumulation = false;  ///< Sums may stay in the tensor cores' own, lower precision.

  bool are_vectors() const { return !a.type.shape.empty(); }
};

enum class Activation : std::uint8_t { None, Relu, TanhGelu };

/// out = activation(a b + bias + addend), by cuBLASLt. BLAS can take each matrix as it lies, and a batch
/// stride may be 0.
struct MatmulCall {
  static constexpr std::int64_t kWorkspaceBytes = 32 << 20;

  TensorRef a;
  TensorRef b;
  TensorRef out;
  std::optional<TensorRef> bias;  ///< One row.
  std::optional<int> algorithm;   ///< Which of the library's candidates runs it; empty for its first.
  std::optional<MatmulScales> scales;
  std::optional<TensorRef> addend;  ///< It lies as `out` does.
  Activation activation = Activation::None;
  std::optional<TensorRef> before_activation;  ///< A second result, which lies as `out` does.

  /// Another product of `a` in the same call. It has the same types, and neither has an epilogue.
  struct Sibling {
    TensorRef b;
    TensorRef out;
  };
  std::vector<Sibling> siblings;

  /// A call for each product, for whatever cannot run them as one.
  std::vector<MatmulCall> one_by_one() const;

  std::string key() const;
  std::vector<TensorRef*> tensors();
};

/// Collectives that NCCL runs as one group.
struct CollectiveCall {
  /// Both are dense and have the same layout. For an all-reduce they may have the same address.
  struct Transfer {
    NodeId node{};
    TensorRef from;
    TensorRef to;
  };
  std::vector<Transfer> transfers;

  static std::string key() { return "collective"; }
  std::vector<TensorRef*> tensors();
};

/// An opaque op. Its results are seeded.
struct NotRun {
  NodeId node{};

  static std::string key() { return "not run"; }
  static std::vector<TensorRef*> tensors() { return {}; }
};

/// Every call but a kernel lists its tensors, and has a key for all else that decides what it runs.
using Work = std::variant<KernelCall, MatmulCall, AttentionCall, ConvolutionCall, CollectiveCall, NotRun>;

/// Equal for calls that run the same code on the same types, wherever their tensors are.
std::string code_key(const Work& work);

/// Every address and constant that the call is given, apart from a kernel's plain arguments.
std::vector<TableWord> bindings_of(const Work& work);

/// Each place where the call names a buffer.
std::vector<BufferId*> buffers_in(Work& work);

/// The code that is compiled for it at run time. Empty when there is none.
const std::string& source_of(const Work& work);

/// The device memory that its table takes.
std::int64_t table_bytes(const Work& work);

}  // namespace fusescope

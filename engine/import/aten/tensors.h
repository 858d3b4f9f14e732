#pragma once

#include <vector>

#include "engine/graph/builder.h"
#include "engine/import/aten/value.h"

namespace fusescope::aten {

/// Turns in-place ops into pure dataflow. It knows which tensors share storage and which node holds that
/// storage's present value. A write through a view makes a new value of the whole storage, and the other
/// views are made again from that when they are next read.
class Tensors {
 public:
  explicit Tensors(GraphBuilder& builder) : builder_(builder) {}

  /// A tensor with storage of its own.
  TensorId create(NodeId value);
  /// A tensor that shares `source`'s storage if `value` is a view of it, and has its own if not.
  TensorId create_view(TensorId source, NodeId value);

  /// Makes `tensor` another name of what `other` stands for.
  void rebind(TensorId tensor, TensorId other) { tensors_[tensor] = tensors_[other]; }

  NodeId read(TensorId tensor);
  /// `value` has the tensor's shape and dtype. Throws UserError if elements of the tensor share an address.
  void write(TensorId tensor, NodeId value);

  /// If the tensor is the whole result of a collective, makes `waited`, a Wait on it, its present value, so
  /// that the storage's other names are not read early. Returns whether it did.
  bool finish_collective(TensorId tensor, NodeId waited);

  /// The graph inputs that have been written to.
  std::vector<GraphBuilder::FinalValue> changed_inputs() const;

 private:
  enum class StorageId : std::uint32_t {};
  struct Storage {
    NodeId first{};
    NodeId present{};
  };
  struct Tensor {
    StorageId storage{};
    NodeId whole{};  ///< The storage's value when `node` was made.
    NodeId node{};   ///< `whole` under any views.
  };

  NodeId written_through(NodeId view, NodeId value);

  GraphBuilder& builder_;
  IdVector<StorageId, Storage> storages_;
  IdVector<TensorId, Tensor> tensors_;
};

}  // namespace fusescope::aten

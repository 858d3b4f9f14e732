#include "engine/memory/totals.h"

#include <algorithm>

#include "engine/support/error.h"

namespace fusescope {
namespace {

constexpr double kPebibyte = 0x1p50;
constexpr double kMostPebibytes = 64;

class ByteTotal {
 public:
  void add(const std::string& name, const TensorType& type) {
    const std::int64_t bytes = std::max(dense_bytes(type), storage_bytes(type));
    bytes_ += static_cast<double>(bytes);
    if (bytes <= largest_bytes_) return;
    largest_bytes_ = bytes;
    largest_name_ = name;
    largest_ = &type;
  }

  void check(const Graph& graph, std::string_view what) const {
    if (bytes_ <= kMostPebibytes * kPebibyte) return;
    throw UserError(fmt::format(
        "{}: {} add up to {:.1f} PiB, and the limit is {} PiB; the largest is '{}', {}", graph.file, what,
        bytes_ / kPebibyte, kMostPebibytes, largest_name_, to_string(*largest_)));
  }

 private:
  double bytes_ = 0;
  std::int64_t largest_bytes_ = 0;
  std::string_view largest_name_;
  const TensorType* largest_ = nullptr;
};

}  // namespace

void check_total_bytes(const Graph& graph) {
  ByteTotal total;
  for (const Node& node : graph.nodes) {
    total.add(node.name, node.type);
    for (const NodeId input : node.inputs) total.add(graph[input].name, graph[input].type);
  }
  total.check(graph, "the tensors that its ops read and write");
}

void check_total_bytes(const Graph& graph, const IdVector<BufferId, Buffer>& buffers) {
  ByteTotal total;
  for (const Buffer& buffer : buffers) total.add(buffer.name, buffer.type);
  total.check(graph, "its buffers");
}

}  // namespace fusescope

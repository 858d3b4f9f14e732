#include "engine/fusion/region_key.h"

#include <type_traits>

namespace fusescope {
namespace {

struct KeyWriter {
  std::string bytes;

  template <typename T>
    requires std::is_scalar_v<T>
  void add(T number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void add(const std::optional<Scalar>& literal) {
    add(literal ? literal->index() + 1 : 0);
    if (literal) std::visit([this](auto number) { add(number); }, *literal);
  }
  template <typename T>
  void add(const std::vector<T>& items) {
    add(static_cast<int>(items.size()));
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
    } else {
      for (const T& item : items) add(item);
    }
  }
  void add(const TensorType& type) { add_all(type.dtype, type.shape, type.strides); }
  void add(const Node& node) {
    // Every field is named, so that a new one cannot be forgotten.
    const auto& [name, op, inputs, type, call, pointwise, operand_type, literals, reduction, axes, start,
                 step, descending, convolution, updates, group, splits, is_number, overwrites, replaces,
                 write_steps] = node;
    add_all(op, type, pointwise, operand_type, literals, reduction, axes, start, step, descending, replaces,
            write_steps);
    if (!convolution) return;
    const auto& [result, stride, padding, dilation, groups] = *convolution;
    add_all(result, stride, padding, dilation, groups);
  }
  void add(const Region& region) {
    const auto& [nodes, leaves, stored, transposed, after] = region;
    add_all(nodes, leaves, stored, transposed);
  }
  void add(const Setting& setting) {
    add_all(setting.decision.key.knob, setting.is_named());
    bytes.append(setting.value()).push_back('\0');
  }
  void add_all(const auto&... parts) { (add(parts), ...); }
};

}  // namespace

std::string form_key(const Graph& graph, const Region& region) {
  std::vector<NodeId> all;
  std::ranges::merge(region.nodes, region.leaves, std::back_inserter(all));
  KeyWriter key;
  key.add(region.transposed);
  for (const NodeId id : all) {
    const bool is_leaf = contains(region.leaves, id);
    key.add_all(is_leaf, contains(region.stored, id), graph[id]);
    if (is_leaf) continue;
    key.add(graph[id].inputs.size());
    for (const NodeId input : graph[id].inputs) {
      const auto found = std::ranges::lower_bound(all, input);
      const bool is_inside = found != all.end() && *found == input;
      key.add(is_inside ? static_cast<int>(found - all.begin()) : -1);
      if (!is_inside) key.add(graph[input].type);
    }
  }
  return std::move(key.bytes);
}

std::string region_key(const Region& region) {
  KeyWriter key;
  key.add(region);
  return std::move(key.bytes);
}

std::string group_key(const Group& group, const Knobs& knobs) {
  const auto& [of_nodes, of_every_kernel, rounded_eagerly] = knobs;
  KeyWriter key;
  key.add_all(reinterpret_cast<std::uintptr_t>(group.implementation), group.regions, rounded_eagerly,
              of_nodes.size());
  for (const auto& [where, setting] : of_nodes) key.add_all(where.second, *setting);
  for (const auto& [knob, setting] : of_every_kernel) key.add(*setting);
  return std::move(key.bytes);
}

}  // namespace fusescope

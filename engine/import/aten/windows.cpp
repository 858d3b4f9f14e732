// Views given by strides or diagonals, and the ops that write through them.

#include <algorithm>

#include "engine/graph/layout.h"
#include "engine/import/aten/picks.h"
#include "engine/support/error.h"

namespace fusescope::aten {
namespace {

// Slices and reshapes that cut the window out of a vector, slowest axis first. Empty if its elements overlap,
// or its rows straddle the vector's.
std::optional<NodeId> nested_window(GraphBuilder& b, NodeId x, const TensorType& window,
                                    std::int64_t offset) {
  std::vector<int> moving = axis_order(window);
  std::erase_if(moving, [&](int axis) { return window.shape[axis] == 1 || window.strides[axis] == 0; });
  Shape cut;
  for (const int axis : moving) {
    const auto last = static_cast<int>(cut.size());
    const std::int64_t length = b.shape(x).back();
    const std::int64_t stride = window.strides[axis];
    const std::int64_t count = window.shape[axis];
    if (offset + (count - 1) * stride >= length) return std::nullopt;
    if (axis == moving.back()) {
      x = b.slice(x, last, offset, count, stride);
      break;
    }
    const std::int64_t start = std::min(offset, length - count * stride);
    if (start < 0) return std::nullopt;
    Shape rows = cut;
    rows.insert(rows.end(), {count, stride});
    x = b.reshape(b.slice(x, last, start, count * stride), rows);
    offset -= start;
    cut.push_back(count);
  }
  if (moving.empty()) x = b.slice(x, 0, offset, 1);
  std::vector<int> places;
  Shape kept(window.shape.size(), 1);
  for (int axis = 0; axis < std::ssize(kept); ++axis) {
    const auto place = std::ranges::find(moving, axis);
    if (place == moving.end()) continue;
    places.push_back(static_cast<int>(place - moving.begin()));
    kept[axis] = window.shape[axis];
  }
  return b.expand(b.reshape(std::ranges::is_sorted(places) ? x : b.permute(x, places), kept), window.shape);
}

// The offset of each element of the window.
NodeId window_offsets(GraphBuilder& b, const TensorType& window, std::int64_t offset) {
  Term offsets(b, b.full(DType::I64, {}, offset));
  for (int axis = 0; axis < std::ssize(window.shape); ++axis) {
    offsets = Term(b, positions_along(b, window.shape, axis, DType::I64)).fma(window.strides[axis], offsets);
  }
  return offsets.node();
}

// Strides count in the storage under x, of which only a dense one is known in full.
NodeId strided_window(GraphBuilder& b, NodeId x, const Arguments& a) {
  const TensorType window{b.dtype(x), a.integers("size"), a.integers("stride")};
  check_type(window);
  if (element_count(window) == 0) return b.full(window.dtype, window.shape, false);
  const std::optional<StridedView> own = strided_view(b.graph(), x);
  if (!own) throw Unsupported();
  // A decomposition can leave x as a view where PyTorch gave it storage, and a layout, of its own.
  if (axis_order(own->type) != axis_order(b.type(x))) throw Unsupported();
  const std::int64_t offset = a.integer("storage_offset", own->offset);
  if (window == own->type && offset == own->offset) return x;
  const TensorType storage = stored_type(b.graph()[own->base]);
  const std::int64_t reach = storage_bytes(window) / size_of(window.dtype);
  if (!is_dense(storage) || offset < 0 || offset > element_count(storage) - reach) throw Unsupported();

  // Through x if it holds the whole window, so that a write to the window is seen as one to x.
  const bool inside = is_dense(own->type) && offset >= own->offset &&
                      offset + reach <= own->offset + element_count(own->type);
  const NodeId vector =
      flattened(b, inside ? b.permute(x, axis_order(own->type)) : b.permute(own->base, axis_order(storage)));
  const std::int64_t start = inside ? offset - own->offset : offset;
  const std::optional<NodeId> view = nested_window(b, vector, window, start);
  return view ? *view : take(b, vector, 0, window_offsets(b, window, start));
}

NodeId diagonal_window(GraphBuilder& b, NodeId x, const Arguments& a) {
  return diagonal_of(b, x, axis_of(b, x, a, 0, "dim1"), axis_of(b, x, a, 1, "dim2"), a.integer("offset", 0));
}

using WindowMaker = NodeId (*)(GraphBuilder&, NodeId, const Arguments&);

template <WindowMaker kWindow>
Results window_view(GraphBuilder& b, const Arguments& a) {
  return kWindow(b, a.tensor(), a);
}

// A copy of self, with src written to a window of that.
template <WindowMaker kWindow>
Results window_scatter(GraphBuilder& b, const Arguments& a) {
  const NodeId self = a.tensor();
  const std::optional<StridedView> own = strided_view(b.graph(), self);
  if (a.has("stride") && (!own || own->offset != 0 || !is_dense(own->type))) throw Unsupported();
  const NodeId whole = b.copy(self);
  const NodeId window = kWindow(b, whole, a);
  if (element_count(b.shape(window)) == 0) return whole;
  if (base_of(b.graph(), window) != whole) throw Unsupported();
  Tensors tensors(b);
  const TensorId result = tensors.create(whole);
  tensors.write(tensors.create_view(result, window),
                b.expand(b.cast(a.tensor("src"), b.dtype(whole)), b.shape(window)));
  return b.copy(tensors.read(result));
}

Results unfold(GraphBuilder& b, const Arguments& a) {
  const NodeId x = a.tensor();
  const int axis = axis_of(b, x, a, {}, "dimension");
  const std::int64_t size = a.integer("size");
  const std::int64_t step = a.integer("step");
  if (b.rank(x) == 0) throw Unsupported();
  if (size < 0 || size > b.shape(x)[axis] || step <= 0)
    throw UserError(
        fmt::format("windows of {} in steps of {} do not fit {}", size, step, to_string(b.shape(x))));
  const std::int64_t count = (b.shape(x)[axis] - size) / step + 1;
  const NodeId windows =
      step == size
          ? b.reshape(b.slice(x, axis, 0, count * size), with_axes(b.shape(x), axis, {count, size}))
          : take(b, x, axis, window_offsets(b, {DType::I64, {count, size}, {count > 1 ? step : 0, 1}}, 0));
  std::vector<int> order = axes_from(b, windows);
  std::rotate(order.begin() + axis + 1, order.begin() + axis + 2, order.end());
  return b.permute(windows, order);
}

constexpr OpRow kWindowRows[]{
    {"as_strided prims::as_strided", "self size stride storage_offset", window_view<strided_window>,
     OpKind::View},
    {"as_strided_scatter", "self src size stride storage_offset", window_scatter<strided_window>},
    {"diagonal", "self offset dim1 dim2", window_view<diagonal_window>, OpKind::View},
    {"diagonal_scatter", "self src offset dim1 dim2", window_scatter<diagonal_window>},
    {"unfold", "self dimension size step", unfold, OpKind::View},
};

}  // namespace

NodeId diagonal_of(GraphBuilder& builder, NodeId x, int first, int second, std::int64_t offset) {
  if (first == second) throw UserError("a diagonal needs two different axes");
  const std::int64_t rows = builder.shape(x)[first];
  const std::int64_t columns = builder.shape(x)[second];
  std::vector<int> order = axes_from(builder, x);
  std::erase_if(order, [&](int axis) { return axis == first || axis == second; });
  Shape merged;
  for (const int axis : order) merged.push_back(builder.shape(x)[axis]);
  merged.push_back(rows * columns);
  order.insert(order.end(), {first, second});
  offset = std::clamp(offset, -rows, columns);
  const std::int64_t count = offset < 0 ? std::min(rows + offset, columns) : std::min(rows, columns - offset);
  const std::int64_t start = offset < 0 ? -offset * columns : offset;
  return builder.slice(builder.reshape(builder.permute(x, order), merged),
                       static_cast<int>(merged.size()) - 1, count > 0 ? start : 0, count, columns + 1);
}

std::span<const OpRow> window_rows() { return kWindowRows; }

}  // namespace fusescope::aten

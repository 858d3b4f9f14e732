#include "engine/import/aten/tensors.h"

#include <algorithm>
#include <iterator>
#include <string>
#include <utility>

#include "engine/graph/layout.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace fusescope::aten {
namespace {

// The views that make `node` of `under`, the first one first. Empty if it is no view of that.
std::optional<std::vector<NodeId>> views_between(const Graph& graph, NodeId under, NodeId node) {
  std::vector<NodeId> views;
  for (; node != under; node = graph[node].inputs[0]) {
    if (!is_view(graph[node].op)) return std::nullopt;
    views.push_back(node);
  }
  std::ranges::reverse(views);
  return views;
}

std::optional<Layout> viewed_layout(const Graph& graph, std::optional<Layout> layout,
                                    const std::vector<NodeId>& views) {
  for (const NodeId view : views) {
    const std::optional<StridedView> next =
        layout ? apply_view(graph[view], {.type = layout->type}) : std::nullopt;
    if (!next) return std::nullopt;
    layout = Layout{layout->offset + next->offset * size_of(next->type.dtype), next->type};
  }
  return layout;
}

bool is_uniform(const Graph& graph, NodeId value) {
  const auto only_moves = [](const Node& node) {
    return is_view(node.op) || (node.op == Op::Pointwise && node.inputs.size() == 1);
  };
  while (only_moves(graph[value])) value = graph[value].inputs[0];
  return graph[value].op == Op::Full || element_count(graph[value].type) == 1;
}

}  // namespace

Tensors::StorageId Tensors::add_storage(Storage storage) {
  storage.origins = {static_cast<StorageId>(storages_.size())};
  storage.last_write = {};
  storage.valid_at = time_;
  return storages_.add(std::move(storage));
}

TensorId Tensors::create(NodeId value) {
  const Layout layout{0, stored_type(builder_.graph()[value])};
  return tensors_.add({add_storage({value, value, layout}), value, value, layout});
}

TensorId Tensors::create_input(NodeId input, std::int64_t offset, Offset known, std::int64_t bytes) {
  const TensorId tensor = create(input);
  Storage& storage = storages_[tensors_[tensor].storage];
  storage.input = input;
  storage.offset = known;
  storage.input_bytes = bytes;
  storage.layout.offset = offset;
  tensors_[tensor].layout = storage.layout;
  return tensor;
}

TensorId Tensors::create_view(TensorId source, NodeId value) {
  const Graph& graph = builder_.graph();
  std::optional<Placed> from = std::exchange(placed_, std::nullopt);
  if (!from || from->source != source)
    from = Placed{source, read(source), tensors_[source].storage, layout(source)};
  const std::optional<std::vector<NodeId>> views = views_between(graph, from->node, value);
  if (!views) return create(value);
  const NodeId whole = storages_[from->storage].present;
  const std::optional<Layout> viewed = viewed_layout(graph, from->layout, *views);
  if (viewed || views_between(graph, whole, value))
    return tensors_.add({from->storage, whole, value, viewed});
  const TensorId lost = create(value);
  may_view(lost, source);
  return lost;
}

void Tensors::lay_out(TensorId id, const Layout& layout) {
  Tensor& tensor = tensors_[id];
  Storage& storage = storages_[tensor.storage];
  if (tensor.node != storage.first || storage.input || may_overlap(layout.type)) return;
  tensor.layout = storage.layout = layout;
}

bool Tensors::rely_on_offset(TensorId tensor) {
  const Storage& storage = storages_[tensors_[tensor].storage];
  if (!storage.input) return true;
  if (storage.layout.offset > 0) outgrown_.insert(*storage.input);
  if (storage.offset == Offset::Stated) return true;
  const std::string& full_name = builder_.graph()[*storage.input].name;
  const std::string name = full_name.substr(0, full_name.find('#'));
  const bool is_assumed = storage.offset == Offset::Assumed;
  if (is_assumed) assumed_offsets_.insert(*storage.input);
  builder_.note(fmt::format(
      "The file does not say where '{}' starts in its storage, so {}", name,
      is_assumed
          ? "it is taken to start at 0."
          : fmt::format(
                "as_strided with an offset is opaque. Open the graph's fx_graph_runnable.py, or say that it "
                "starts at 0 with --input {}=TYPE.",
                name)));
  return is_assumed;
}

NodeId Tensors::place(TensorId source, NodeId value, const std::optional<Layout>& layout) {
  placed_ = {source, value, tensors_[source].storage, layout};
  return value;
}

Tensors::Reach Tensors::reach(const Storage& storage, const Layout& layout) {
  const Layout& own = storage.layout;
  const int unit = std::min(size_of(own.type.dtype), size_of(layout.type.dtype));
  // What lies in the gaps of an input is not passed with it.
  const bool is_inside = layout.offset >= own.offset && layout.end() <= own.end() &&
                         (layout.offset - own.offset) % unit == 0 && (!storage.input || is_dense(own.type));
  if (is_inside || element_count(layout.type) == 0) return Reach::Inside;
  if (!storage.input || layout.end() > storage.input_bytes) return Reach::Unknown;
  outgrown_.insert(*storage.input);
  return Reach::Outgrown;
}

NodeId Tensors::vector_of(const Storage& storage) {
  if (storage.vector) return *storage.vector;
  const TensorType& type = storage.layout.type;
  const Shape length{storage_bytes(type) / size_of(type.dtype)};
  if (is_dense(type)) return builder_.reshape(builder_.permute(storage.present, axis_order(type)), length);
  return write_window(builder_, builder_.full(type.dtype, length, false), {0, type}, storage.present);
}

std::optional<NodeId> Tensors::window(TensorId source, const Layout& layout) {
  const NodeId own = read(source);
  if (layout == tensors_[source].layout) return place(source, own, layout);
  const Storage& storage = storages_[tensors_[source].storage];
  // The window may take in the gaps of an input, and the file describes no storage that fills them.
  if (storage.offset != Offset::Stated && !is_dense(storage.layout.type)) return std::nullopt;
  if (storage.has_lost_gaps) return std::nullopt;
  const Reach found = reach(storage, layout);
  if (found == Reach::Unknown) return std::nullopt;
  if (found == Reach::Outgrown || element_count(layout.type) == 0)
    return place(source, builder_.full(layout.type.dtype, layout.type.shape, false), layout);
  const Layout inside{layout.offset - storage.layout.offset, layout.type};
  return place(source, read_window(builder_, vector_of(storage), inside), layout);
}

std::optional<NodeId> Tensors::written_copy(TensorId source, const Layout& layout, NodeId value) {
  read(source);
  const Tensor own = tensors_[source];
  Storage copy = storages_[own.storage];
  if (!own.layout || reach(copy, layout) == Reach::Unknown) return std::nullopt;
  copy.first = copy.present = builder_.copy(copy.present);
  if (element_count(layout.type) > 0) write_at(copy, layout, value);
  copy.first = copy.present = builder_.copy(copy.present);
  const NodeId whole = copy.present;
  const bool is_whole = own.layout == copy.layout;
  const StorageId storage = add_storage(std::move(copy));
  const NodeId result = is_whole ? whole : read(tensors_.add({storage, own.whole, own.node, own.layout}));
  placed_ = {source, result, storage, own.layout};
  return result;
}

NodeId Tensors::read(TensorId id) {
  Tensor& tensor = tensors_[id];
  catch_up(tensor.storage);
  const Storage& storage = storages_[tensor.storage];
  if (tensor.whole == storage.present) return tensor.node;
  const std::optional<std::vector<NodeId>> views = views_between(builder_.graph(), tensor.whole, tensor.node);
  tensor.whole = storage.present;
  if (views) {
    tensor.node = storage.present;
    for (const NodeId view : *views) tensor.node = builder_.repeat_view(view, tensor.node);
  } else if (const Layout& own = tensor.layout.value(); reach(storage, own) == Reach::Inside) {
    tensor.node = read_window(builder_, vector_of(storage), {own.offset - storage.layout.offset, own.type});
  }
  return tensor.node;
}

void Tensors::write_at(Storage& storage, const Layout& layout, NodeId value) {
  if (reach(storage, layout) != Reach::Inside) return;
  const Layout inside{layout.offset - storage.layout.offset, layout.type};
  const NodeId vector = write_window(builder_, vector_of(storage), inside, value);
  storage.present = read_window(builder_, vector, {0, storage.layout.type});
  storage.vector = vector;
}

void Tensors::write(TensorId id, NodeId value) {
  const NodeId node = read(id);
  const Tensor& tensor = tensors_[id];
  Storage& storage = storages_[tensor.storage];
  if (element_count(builder_.shape(node)) == 0 && node != storage.present) return;
  ++time_;
  note_write(tensor.storage, std::nullopt);

  // The vector has bytes that `present` lacks, such as its gaps and the payloads of NaNs.
  const bool needs_vector =
      storage.vector && tensor.layout && !(node == storage.present && is_dense(storage.layout.type));
  if (!needs_vector && !overlaps_itself(storage.layout.type)) {
    if (const std::optional<NodeId> whole = write_through(builder_, storage.present, node, value)) {
      storage.present = *whole;
      storage.vector.reset();
      return;
    }
  }
  if (!tensor.layout || (overlaps_itself(tensor.layout->type) && !is_uniform(builder_.graph(), value))) {
    throw UserError(fmt::format("'{}' cannot be written in place: several of its elements share an address",
                                builder_.graph()[node].name));
  }
  write_at(storage, *tensor.layout, value);
}

bool Tensors::finish_collective(TensorId tensor, NodeId waited) {
  const Graph& graph = builder_.graph();
  Storage& storage = storages_[tensors_[tensor].storage];
  if (graph[waited].inputs[0] != storage.present || !is_collective(graph[base_of(graph, waited)].op))
    return false;
  storage.present = waited;
  storage.vector.reset();
  return true;
}

NodeId Tensors::memory_of(TensorId id) {
  const NodeId node = read(id);
  const bool is_memory =
      element_count(builder_.shape(node)) == 0 || views_between(builder_.graph(), tensors_[id].whole, node);
  return is_memory ? node : tensors_[id].whole;
}

void Tensors::prepare_overwrite(TensorId tensor) {
  catch_up(tensors_[tensor].storage);
  own_memory(tensors_[tensor].storage);
}

// A decomposition can leave a tensor as a view where PyTorch gave it storage of its own. It needs a copy,
// unless it has each element under it once, and those are no input's.
void Tensors::own_memory(StorageId id) {
  const Graph& graph = builder_.graph();
  Storage& storage = storages_[id];
  const NodeId base = base_of(graph, storage.present);
  if (base == storage.present) return;
  const auto keeps_all = [&](NodeId view) {
    return element_count(graph[view].type) == element_count(graph[base].type) && graph[view].op != Op::Flip;
  };
  if (graph[first_overwritten(graph, base)].op == Op::Input ||
      !std::ranges::all_of(views_between(graph, base, storage.present).value(), keeps_all))
    storage.present = builder_.with_role(builder_.copy(storage.present), "dense");
}

void Tensors::overwrite_storage(StorageId id, NodeId call) {
  const Graph& graph = builder_.graph();
  Storage& storage = storages_[id];
  const NodeId base = base_of(graph, storage.present);
  const std::vector<NodeId> views = views_between(graph, base, storage.present).value();
  const std::string name = graph[storage.first].name;
  storage.present = builder_.with_role(builder_.opaque_write(call, base), name.substr(0, name.find('#')));
  for (const NodeId view : views) {
    if (graph[view].op != Op::Wait) storage.present = builder_.repeat_view(view, storage.present);
  }
  storage.vector.reset();
}

void Tensors::overwrite(const std::vector<TensorId>& written, NodeId call) {
  std::set<StorageId> changed;
  for (const TensorId tensor : written) {
    if (element_count(builder_.shape(tensors_[tensor].node)) > 0) changed.insert(tensors_[tensor].storage);
  }
  ++time_;
  for (const StorageId id : changed) {
    overwrite_storage(id, call);
    note_write(id, call);
  }
}

void Tensors::may_view(TensorId result, TensorId operand) {
  Storage& view = storages_[tensors_[result].storage];
  std::vector<StorageId> origins;
  std::ranges::set_union(view.origins, storages_[tensors_[operand].storage].origins,
                         std::back_inserter(origins));
  limits::kListItems.check(origin_count_ += std::ssize(origins) - std::ssize(view.origins));
  view.origins = std::move(origins);
  view.viewed_by = storages_[tensors_[operand].storage].viewed_by = builder_.current_call();
}

void Tensors::note_write(StorageId id, std::optional<NodeId> call) {
  storages_[id].valid_at = time_;
  for (const StorageId origin : storages_[id].origins) storages_[origin].last_write = {time_, id, call};
}

// Gives the storage an opaque value if one that it may share memory with has been written since it was last
// read.
void Tensors::catch_up(StorageId id) {
  Storage& storage = storages_[id];
  Write latest;
  for (const StorageId origin : storage.origins) {
    if (storages_[origin].last_write.time > latest.time) latest = storages_[origin].last_write;
  }
  if (latest.time <= storage.valid_at || element_count(storage.layout.type) == 0) return;
  storage.valid_at = time_;
  const CallId current = builder_.current_call().value();
  builder_.resume_call(storage.viewed_by.value());
  own_memory(id);
  // An opaque call that wrote the other storage has written this one too.
  if (latest.call && base_of(builder_.graph(), storage.present) < *latest.call) {
    builder_.resume_call(builder_.graph()[*latest.call].call.value());
    overwrite_storage(id, *latest.call);
  } else {
    overwrite_storage(id,
                      builder_.opaque({storage.present, storages_[latest.storage].present}, std::nullopt));
  }
  builder_.resume_call(current);
}

std::vector<GraphBuilder::FinalValue> Tensors::changed_inputs() {
  const Graph& graph = builder_.graph();
  std::vector<GraphBuilder::FinalValue> changed;
  for (const StorageId id : storages_.ids()) {
    const Storage& storage = storages_[id];
    if (graph[storage.first].op != Op::Input) continue;
    if (!graph[storage.present].overwrites) catch_up(id);
    if (storage.present != storage.first) changed.push_back({storage.first, storage.present});
  }
  return changed;
}

}  // namespace fusescope::aten

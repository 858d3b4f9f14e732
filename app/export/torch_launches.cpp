#include "app/export/torch_launches.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "app/export/formats.h"
#include "app/export/quoting.h"
#include "engine/codegen/call_kernels.h"
#include "engine/codegen/scaled_matmul.h"
#include "engine/compile.h"
#include "engine/graph/layout.h"
#include "engine/support/error.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope::embedded {
extern const char* const export_torch_attention;
extern const char* const export_torch_convolution;
extern const char* const export_torch_matmul;
extern const char* const export_torch_collectives;
}  // namespace fusescope::embedded

namespace fusescope::exporting {
namespace {

TensorRef flattened(const TensorRef& tensor) {
  return {tensor.buffer, tensor.offset, contiguous(tensor.type.dtype, {element_count(tensor.type)})};
}

/// For collectives that only move elements, as NCCL lacks some dtypes.
TensorRef as_bytes(const TensorRef& tensor, const Shape& shape) {
  return {tensor.buffer, tensor.offset * size_of(tensor.type.dtype), contiguous(DType::U8, shape)};
}

TensorRef as_byte_rows(const TensorRef& tensor) {
  const auto& [dtype, shape, strides] = tensor.type;
  return as_bytes(tensor, {shape[0], element_count(Shape(shape.begin() + 1, shape.end())) * size_of(dtype)});
}

/// The one place where this exporter tells the kinds of launch apart.
class TorchLaunchWriter {
 public:
  TorchLaunchWriter(const ExportSource& source, const ModuleTensors& tensors, const std::string& module_name)
      : graph_(source.graph),
        program_(source.program),
        target_(source.target),
        tensors_(tensors),
        module_name_(module_name) {}

  TorchLaunches write() && {
    const std::string statements = plan_statements();
    if (has_table_) kernel_names_.emplace_back("_WRITE_TABLE");
    out_.code = fmt::format("\n_PRELUDE = \"\"\"\n{}\"\"\"\n{}\n", python_block(device_prelude()), kernels_);
    out_.code += wrapped_call(0, "_KERNELS = (", kernel_names_, kernel_names_.size() == 1 ? ",)" : ")");
    out_.code += groups_table() + "\n\n" + signature();
    if (!groups_.empty()) out_.code += "    _groups = _find_groups(_GROUPS)\n";
    out_.code += statements;
    return std::move(out_);
  }

 private:
  std::string groups_table() const {
    std::vector<std::string> items;
    items.reserve(groups_.size());
    for (const int index : groups_) {
      const ProcessGroup& group = graph_.groups[index];
      items.push_back(fmt::format("_Group({}, {})", string_literal(group.name), group.size));
    }
    return fmt::format("_GROUPS = {}\n", python_tuple(items));
  }

  /// Defines the kernel, unless an earlier launch has it, and gives the first arguments of its launch. A
  /// kernel that `is_spare` is compiled only if it comes to be launched.
  std::vector<std::string> start_launch(const KernelCall& kernel, const std::string& name,
                                        std::string_view source, bool is_spare = false) {
    const auto [named, is_new] = names_.try_emplace({kernel.source, kernel.shared_bytes}, "_kernel_" + name);
    if (is_new) {
      if (!is_spare) kernel_names_.push_back(named->second);
      kernels_ += fmt::format("\n{} = _Kernel({}, {}, \"\"\"\n{}\"\"\"{})\n", named->second,
                              string_literal(name), kernel.shared_bytes, python_block(source),
                              kernel.cluster > 1 ? fmt::format(", cluster={}", kernel.cluster) : "");
    }
    return {named->second, std::to_string(kernel.grid), std::to_string(kernel.block)};
  }

  /// Calls on two streams may overlap, so kernels take the form that has no static state.
  std::string call(int index, const KernelCall& kernel) {
    if (kernel.grid == 0) return {};
    const Launch& launch = program_.launches[index];
    Listing listing = exported_listing(launch);
    if (launch.facts.is_own) add_reentrant_form(listing, launch.name);
    std::vector<std::string> items =
        start_launch(kernel, launch.name, listing.counters > 0 ? listing.reentrant_source : listing.source);
    const std::string counters = fmt::format("_queue.counters({})", listing.counters);
    if (!kernel.table.empty()) {
      has_table_ = true;
      const std::string head = fmt::format("_queue.launch({}, _queue.table(", join(items, ", "));
      items.clear();
      for (const auto& [buffer, value] : kernel.table) {
        items.push_back(!buffer ? integer_literal(value)
                                : tensors_.variable(*buffer) + ".data_ptr()" +
                                      (value == 0 ? "" : fmt::format(" + {}", value)));
      }
      return wrapped_call(4, head, items, listing.counters > 0 ? "), " + counters + ")" : "))");
    }
    for (const BufferId id : launch.arguments) items.push_back(tensors_.variable(id));
    if (listing.counters > 0) items.push_back(counters);
    return wrapped_call(4, "_queue.launch(", items, ")");
  }

  /// Runs a call by generated kernels. With an `attempt`, the statement that first offers it to PyTorch, they
  /// are spare.
  template <typename Call>
  std::string generated(int index, Call call, const std::string& attempt = {}) {
    const CallKernels all = kernels_for(call, target_);
    const int indent = attempt.empty() ? 4 : 8;
    const std::string margin(indent, ' ');
    std::string text = attempt + fmt::format("{}_workspace = _queue.empty({})\n", margin,
                                             python_type(contiguous(DType::U8, {all.workspace_bytes})));
    for (std::size_t part = 0; part < all.kernels.size(); ++part) {
      const KernelCall& kernel = all.kernels[part];
      if (kernel.grid == 0) continue;
      const std::string name = part_name(program_.launches[index], part);
      std::vector<std::string> items =
          start_launch(kernel, name, exported_listing(kernel, name).source, !attempt.empty());
      for (const TensorRef* tensor : call.tensors()) items.push_back(tensors_.window(*tensor));
      items.emplace_back("_workspace");
      text += wrapped_call(indent, "_queue.launch(", items, ")");
    }
    return text + margin + "del _workspace\n";
  }

  std::string window_or_none(const std::optional<TensorRef>& tensor) const {
    return tensor ? tensors_.window(*tensor) : "None";
  }

  std::string call(int index, const AttentionCall& attention) {
    // PyTorch's op puts a causal mask's diagonal through the top left corner, and has no window.
    const bool is_square = attention.queries.type.shape[2] == attention.keys.type.shape[2];
    if (!attention.by_library || attention.window > 0 ||
        (attention.causal == Causal::BottomRight && !is_square) ||
        (attention.backward && attention.backward->grad_mask))
      return generated(index, attention);
    out_.templates.insert(embedded::export_torch_attention);
    out_.remarks.insert(
        "PyTorch's cuDNN op runs the attention that the plan gives to cuDNN. Where PyTorch refuses, "
        "generated "
        "kernels do.");
    std::vector<std::string> items{
        tensors_.window(attention.queries), tensors_.window(attention.keys),
        tensors_.window(attention.values),  window_or_none(attention.mask),
        tensors_.window(attention.out),     window_or_none(attention.log_sum_exp),
        python_float(attention.scale),      attention.causal == Causal::No ? "False" : "True"};
    if (const std::optional<AttentionCall::Backward>& backward = attention.backward) {
      items.insert(items.end(), {tensors_.window(backward->grad_out), window_or_none(backward->grad_query),
                                 window_or_none(backward->grad_key), window_or_none(backward->grad_value)});
    }
    const char* head = attention.backward ? "if not _attention_backward(" : "if not _attention(";
    return generated(index, attention, wrapped_call(4, head, items, "):"));
  }

  std::string call(int index, const ConvolutionCall& call) {
    if (!call.by_library) return generated(index, call);
    out_.templates.insert(embedded::export_torch_convolution);
    out_.remarks.insert("PyTorch runs the convolutions, with its own choice of engine, but never in TF32.");
    constexpr std::array kResults{"\"y\"", "\"x\"", "\"w\""};
    const auto& [result, stride, padding, dilation, groups] = call.convolution;
    std::string text = wrapped_call(4, "_convolution(",
                                    {kResults[static_cast<std::size_t>(result)], tensors_.window(call.x),
                                     tensors_.window(call.w), tensors_.window(call.y), python_tuple(stride),
                                     python_tuple(padding), python_tuple(dilation), std::to_string(groups)},
                                    ")");
    if (!call.has_epilogue()) return text;
    const auto window = [&](const std::optional<TensorRef>& tensor) {
      return tensor ? tensors_.window(*tensor) : "None";
    };
    return text + wrapped_call(4, "_finish_convolution(",
                               {tensors_.window(call.y), window(call.bias), window(call.addend),
                                call.relu ? "True" : "False"},
                               ")");
  }

  std::string call(int index, const MatmulCall& matmul) {
    std::string text;
    for (const MatmulCall& each : matmul.one_by_one()) text += product(index, each);
    return text;
  }

  std::string product(int index, const MatmulCall& matmul) {
    out_.templates.insert(embedded::export_torch_matmul);
    out_.remarks.insert("PyTorch runs the matmuls, with its own choice of algorithm, but never in TF32.");
    std::vector<std::string> items{tensors_.window(matmul.out), tensors_.window(matmul.a),
                                   tensors_.window(matmul.b)};
    if (const auto& scales = matmul.scales) {
      items.insert(items.end(), {tensors_.window(scales->a), tensors_.window(scales->b),
                                 scales->fast_accumulation ? "True" : "False"});
    }
    if (matmul.bias) items.push_back(tensors_.window(*matmul.bias));
    if (matmul.addend) items.push_back("addend=" + tensors_.window(*matmul.addend));
    if (matmul.activation != Activation::None)
      items.emplace_back(matmul.activation == Activation::Relu ? "activation=\"relu\""
                                                               : "activation=\"gelu\"");
    if (matmul.before_activation)
      items.push_back("before_activation=" + tensors_.window(*matmul.before_activation));
    if (matmul.scales)
      return generated(index, matmul, wrapped_call(4, "if not _scaled_matmul(", items, "):"));
    return wrapped_call(4, "_matmul(", items, ")");
  }

  std::string collective_call(const std::string& work, const Node& node, const TensorRef& result,
                              const TensorRef& operand) const {
    constexpr std::array kReductions{"SUM", "AVG", "PRODUCT", "MAX", "MIN"};
    const auto start = [&](std::string_view function, const TensorRef& to, const TensorRef& from,
                           std::vector<std::string> items) {
      const auto group = std::ranges::find(groups_, node.group) - groups_.begin();
      items.insert(items.begin(),
                   {fmt::format("_groups[{}]", group), tensors_.window(to), tensors_.window(from)});
      return wrapped_call(4, fmt::format("{} = {}(", work, function), items, ")");
    };
    const std::string reduction = string_literal(kReductions[static_cast<std::size_t>(node.reduction)]);
    switch (node.op) {
      case Op::AllReduce: return start("_all_reduce", flattened(result), flattened(operand), {reduction});
      case Op::ReduceScatter:
        return start("_reduce_scatter", flattened(result), flattened(operand), {reduction});
      case Op::AllGather:
        return start("_all_gather", as_bytes(result, {dense_bytes(result.type)}),
                     as_bytes(operand, {dense_bytes(operand.type)}), {});
      case Op::AllToAll:
        return start("_all_to_all", as_byte_rows(result), as_byte_rows(operand), {python_tuple(node.splits)});
      default: throw InternalError(fmt::format("'{}' is no collective", node.name));
    }
  }

  std::string call(int index, const CollectiveCall& collective) {
    out_.templates.insert(embedded::export_torch_collectives);
    out_.remarks.insert(fmt::format(
        "Set {}.process_groups[NAME] to a torch.distributed group for each name in _GROUPS.", module_name_));
    std::string text;
    for (std::size_t i = 0; i < collective.transfers.size(); ++i) {
      const auto& [id, from, to] = collective.transfers[i];
      const Node& node = graph_[id];
      if (std::ranges::count(groups_, node.group) == 0) groups_.push_back(node.group);
      // With uneven splits, other ranks may have rows to exchange when this one has none.
      if (element_count(from.type) == 0 && node.splits.empty()) continue;
      const std::string work = fmt::format("_work_{}_{}", index, i);
      text += collective_call(work, node, to, from);
      waits_[end_of(index)] += fmt::format("    {}.wait()\n", work);
    }
    return text;
  }

  static std::string call(int, const NotRun&) {
    throw InternalError("a module cannot leave out an opaque op");
  }

  /// The launch before which the launch `index` has ended.
  int end_of(int index) const { return program_.launches[index].joins_before.value_or(index + 1); }

  /// For each launch, and last for the end, the guards of the sizes that are known just before it.
  std::vector<std::string> size_guards() const {
    std::vector<std::string> guards(program_.launches.size() + 1);
    for (const DataSize& size : graph_.data_sizes) {
      const TensorRef place = place_of(size, graph_, program_).value();
      const Buffer& buffer = program_.buffers[place.buffer];
      guards[buffer.role == BufferRole::Input ? 0 : end_of(buffer.first)] += wrapped_call(
          4, "_check_size(",
          {string_literal(size.symbol), tensors_.window(place), integer_literal(size.value)}, ")");
    }
    return guards;
  }

  /// A storage stands in the place of the first input that is a view of it.
  std::string signature() const {
    std::vector<std::string> names{"_queue"};
    for (const Parameter& parameter : tensors_.parameters()) {
      const std::string& name = tensors_.variable(parameter.input.node);
      if (!parameter.input.is_window || std::ranges::count(names, name) == 0) names.push_back(name);
    }
    return wrapped_call(0, "def _queue_plan(", names, "):");
  }

  std::string plan_statements() {
    const int count = static_cast<int>(program_.launches.size());
    // What comes before each launch, and last what comes before the end.
    const std::vector<std::string> guards = size_guards();
    std::vector<std::string> allocate(count + 1);
    std::vector<std::vector<std::string>> dead(count + 2);
    for (const Allocation& allocation : tensors_.allocations()) {
      if (allocation.is_input) continue;
      allocate[allocation.first] += fmt::format("    {} = _queue.empty({})\n", allocation.name,
                                                python_type(tensors_.type_of(allocation)));
      if (!allocation.is_result) dead[allocation.last + 1].push_back(allocation.name);
    }

    std::string text;
    for (int index = 0; index < count; ++index) {
      const Launch& launch = program_.launches[index];
      text += waits_[index] + guards[index];
      if (!dead[index].empty()) text += fmt::format("    del {}\n", join(dead[index], ", "));
      text += fmt::format("    # {}: {}\n{}", index, plain_line(launch.facts.summary), allocate[index]);
      text += std::visit([&](const auto& work) { return this->call(index, work); }, launch.work);
    }
    return text + waits_[count] + guards[count] + allocate[count] +
           wrapped_call(4, "return [", tensors_.results(), "]");
  }

  const Graph& graph_;
  const Program& program_;
  const Target& target_;
  const ModuleTensors& tensors_;
  const std::string& module_name_;
  KernelNames names_;
  std::string kernels_;  ///< Their definitions.
  std::vector<std::string> kernel_names_;
  bool has_table_ = false;
  std::vector<int> groups_;           ///< Those of the graph's that a launch uses.
  std::map<int, std::string> waits_;  ///< Before each launch, and last before the end.
  TorchLaunches out_;
};

}  // namespace

TorchLaunches torch_launches(const ExportSource& source, const ModuleTensors& tensors,
                             const std::string& module_name) {
  return TorchLaunchWriter(source, tensors, module_name).write();
}

std::optional<TensorRef> place_of(const DataSize& size, const Graph& graph, const Program& program) {
  const std::optional<StridedView> view = strided_view(graph, size.read_from);
  if (!view) return std::nullopt;
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.node == view->base && buffer.role != BufferRole::Scratch &&
        buffer.type == stored_type(graph[view->base]))
      return TensorRef{id, view->offset, contiguous(view->type.dtype, {})};
  }
  return std::nullopt;
}

}  // namespace fusescope::exporting

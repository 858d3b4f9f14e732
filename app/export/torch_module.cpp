#include <algorithm>
#include <filesystem>
#include <set>

#include "app/export/constants.h"
#include "app/export/formats.h"
#include "app/export/quoting.h"
#include "app/export/torch_launches.h"
#include "app/export/torch_tensors.h"
#include "engine/codegen/writer.h"
#include "engine/reference/seed_ranges.h"
#include "engine/support/error.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"
#include "profiler/support/hash.h"

namespace fusescope {

namespace embedded {
extern const char* const export_torch_runtime;
}  // namespace embedded

namespace exporting {
namespace {

std::string view_step(const Node& view) {
  switch (view.op) {
    case Op::Reshape: return fmt::format(".reshape({})", python_tuple(view.type.shape));
    case Op::Permute: return fmt::format(".permute({})", python_tuple(view.axes));
    case Op::Expand: return fmt::format(".expand({})", python_tuple(view.type.shape));
    case Op::Flip: return fmt::format(".flip({})", python_tuple(view.axes));
    case Op::Slice: {
      std::vector<std::string> axes(view.axes[0], ":");
      axes.push_back(fmt::format("{}:{}:{}", view.start,
                                 view.start + view.type.shape[view.axes[0]] * view.step, view.step));
      return fmt::format("[{}]", join(axes, ", "));
    }
    default: return {};
  }
}

class ModuleWriter {
 public:
  explicit ModuleWriter(const ExportSource& source) : source_(source) {}

  std::string write() const {
    const TorchLaunches launches = torch_launches(source_, tensors_, module_name());
    std::string runtime = embedded::export_torch_runtime;
    for (const std::string_view each : launches.templates) runtime += fmt::format("\n\n{}", each);
    const std::string plan = inputs_table() + results_table() + launches.code;
    // PyTorch's caches know an op by its name, so another plan must have another.
    const std::string op = fmt::format("{}_{}", module_name(), hash_of({plan}).substr(0, 8));
    return fmt::format(R"("""{}"""

{}

# ---- The plan ----

{}

_PLAN = _Plan({}, _PRELUDE, _KERNELS, _INPUTS, _RESULTS, _queue_plan)
op = _op = _register("{}", _PLAN)


def example_inputs(device: torch.device | str = "cuda") -> list[Any]:
    """Valid arguments for run(): random, but for the constants that the model's file holds."""
    return _examples(_INPUTS, device)


{})",
                       python_block(documentation(op, launches.remarks)), runtime, plan,
                       string_literal(describe(source_.target)), op, run_function());
  }

 private:
  std::string module_name() const {
    return identifier(source_.file.empty() ? "plan" : std::filesystem::path(source_.file).stem().string());
  }

  bool is_updated(NodeId input) const {
    return std::ranges::count(program_.updates, input, &InputUpdate::input) > 0;
  }

  std::string documentation(const std::string& op, const std::set<std::string>& remarks) const {
    std::vector<std::string> lines{
        "A plan exported by Fusescope, as the PyTorch op torch.ops.fusescope." + op + ".", ""};
    for (const std::string& line : provenance(source_, constants_.notes())) lines.push_back(plain_line(line));
    lines.push_back(fmt::format(R"(
    import {0}
    results = {0}.run(*{0}.example_inputs())

run(), at the end of this file, takes the graph's inputs in order and returns a tuple of its results. It works
eagerly, under torch.compile and in a CUDA graph, on the current stream. The first call on a device compiles the
kernels with PyTorch's NVRTC. Inputs must have the types in _INPUTS. Only those that the graph updates are
changed, even if others were donated. The op has no gradient: call it from a torch.autograd.Function.)",
                                module_name()));
    for (const std::string& remark : remarks) lines.push_back("\n" + remark);
    return join(lines, "\n");
  }

  /// The _Input for an Input node.
  std::string input_spec(NodeId id) const {
    const Node& node = graph_[id];
    std::vector<std::string> items{string_literal(node.name), python_type(node.type),
                                   python_float(ranges_[id].low), python_float(ranges_[id].high)};
    if (is_updated(id)) items.emplace_back("updated=True");
    if (ranges_[id].are_group_ends) items.emplace_back("group_ends=True");
    if (node.is_number) items.emplace_back("number=True");
    if (constants_.lacks(id)) items.emplace_back("lacks_data=True");
    if (const std::string_view data = constants_.bytes_of(id); !data.empty())
      items.push_back(fmt::format("data=\"{}\"", hex_bytes(data)));
    return fmt::format("_Input({})", join(items, ", "));
  }

  std::string inputs_table() const {
    std::string storages;
    std::string rows;
    std::set<NodeId> written;
    for (const auto& [name, input] : tensors_.parameters()) {
      if (!input.is_window) {
        rows += fmt::format("    {},\n", input_spec(input.node));
        continue;
      }
      const std::string storage = "_storage_" + tensors_.variable(input.node);
      if (written.insert(input.node).second)
        storages += fmt::format("{} = {}\n", storage, input_spec(input.node));
      rows += fmt::format("    _Input({}, {}{}, storage={}, offset={}),\n", string_literal(input.name),
                          python_type(input.type), is_updated(input.node) ? ", updated=True" : "", storage,
                          input.offset);
    }
    return fmt::format("{}_INPUTS = (\n{})\n", storages, rows);
  }

  std::string results_table() const {
    std::string text = "_RESULTS = (\n";
    for (const Allocation& allocation : tensors_.allocations()) {
      if (allocation.is_result)
        text += fmt::format("    {},  # {}\n", python_type(tensors_.type_of(allocation)), allocation.name);
    }
    return text + ")\n";
  }

  /// The buffer, for use outside the op. A whole storage is reached through a view of it that has its dtype.
  std::string tensor_of(BufferId buffer) const {
    const std::string& variable = tensors_.variable(buffer);
    for (const auto& [name, input] : tensors_.parameters()) {
      const TensorType& whole = graph_[input.node].type;
      if (input.is_window && tensors_.variable(input.node) == variable && input.type.dtype == whole.dtype)
        return fmt::format("{}.as_strided({}, (1,), 0)", name, python_tuple(whole.shape));
    }
    return variable;
  }

  /// Views are made outside the op, where results may share memory with each other and with inputs.
  std::string output(std::size_t position) const {
    if (!graph_.outputs[position]) return "None";
    NodeId id = graph_.outputs[position].value();
    std::string steps = graph_[id].is_number ? ".item()" : "";
    for (; is_view(graph_[id].op); id = graph_[id].inputs[0]) steps.insert(0, view_step(graph_[id]));
    return tensor_of(program_.outputs[position].value().buffer) + steps;
  }

  /// Statements that put the numbers on the tensors' device.
  std::string numbers_to_tensors() const {
    const std::vector<Parameter>& parameters = tensors_.parameters();
    const auto is_number = [&](const Parameter& each) { return graph_[each.input.node].is_number; };
    const auto tensor = std::ranges::find_if_not(parameters, is_number);
    const std::string device = tensor == parameters.end() ? "\"cuda\"" : tensor->name + ".device";
    std::string text;
    for (const Parameter& parameter : parameters) {
      if (!is_number(parameter)) continue;
      text +=
          fmt::format("    {0} = _number({1}, {0}, {2}, {3})\n", parameter.name,
                      string_literal(parameter.input.name), python_dtype(parameter.input.type.dtype), device);
    }
    return text;
  }

  /// torch.compile keeps no more of a storage than a tensor's own elements. It also drops an op whose results
  /// are not used, and with it the guard of a size that a view of an input has.
  bool must_run_eagerly() const {
    const auto is_of_input = [&](const std::optional<TensorRef>& output) {
      return output && program_.buffers[output->buffer].role == BufferRole::Input;
    };
    return !graph_.windows.empty() ||
           (!graph_.data_sizes.empty() && std::ranges::any_of(program_.outputs, is_of_input));
  }

  std::string run_function() const {
    std::vector<std::string> all;
    std::vector<std::string> read;
    std::vector<std::string> updated;
    for (const auto& [name, input] : tensors_.parameters()) {
      all.push_back(name);
      (is_updated(input.node) ? updated : read).push_back(name);
    }
    std::vector<std::string> outputs;
    outputs.reserve(graph_.outputs.size());
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) outputs.push_back(output(i));

    std::string text = wrapped_call(0, "def run(", all, "):");
    if (must_run_eagerly()) {
      // torch.compile(run) would look past a decorator on run itself.
      text += wrapped_call(4, "return _run_eagerly(", all, ")") + "\n\n@torch.compiler.disable\n" +
              wrapped_call(0, "def _run_eagerly(", all, "):");
    }
    text += numbers_to_tensors();
    text += wrapped_call(4, "_read = [", read, "]");
    if (!updated.empty()) text += wrapped_call(4, "_updated = [", updated, "]");
    const std::string call = updated.empty() ? "_op(_read)" : "_op(_read, _updated)";
    if (const std::vector<std::string> results = tensors_.results(); results.size() > 1) {
      text += wrapped_call(4, "(", results, ") = " + call);
    } else {
      text += fmt::format("    {}{}\n", results.empty() ? "" : results[0] + " = ", call);
    }
    return text + wrapped_call(4, "return (", outputs, outputs.size() == 1 ? ",)" : ")");
  }

  const ExportSource& source_;
  const Graph& graph_ = source_.graph;
  const Program& program_ = source_.program;
  ModuleTensors tensors_{graph_, program_};
  Constants constants_{graph_};
  IdVector<NodeId, SeedRange> ranges_ = seed_ranges(graph_);
};

}  // namespace

std::optional<std::string> why_no_torch_module(const ExportSource& source) {
  const Graph& graph = source.graph;
  if (const std::vector<std::string> opaque = opaque_ops(graph); !opaque.empty()) {
    return fmt::format(
        "a PyTorch op must compute the whole graph, and Fusescope cannot run {}; --only NODE exports one "
        "kernel",
        abridged(opaque, 6));
  }
  for (const NodeId id : graph.nodes.ids()) {
    if (graph[id].splits.empty() || source.program.home[id]) continue;
    return fmt::format(
        "'{}' gives this rank nothing that it uses, so the plan leaves it out, and the other ranks would "
        "wait for it",
        graph[id].name);
  }
  for (const DataSize& size : graph.data_sizes) {
    if (place_of(size, graph, source.program)) continue;
    return fmt::format(
        "the plan is right only for {} = {}, which PyTorch reads from '{}', and a PyTorch op could not check "
        "that, as the plan does not store it; make that tensor an input or an output",
        size.symbol, size.value, graph[base_of(graph, size.read_from)].name);
  }
  return std::nullopt;
}

std::string torch_module(const ExportSource& source) { return ModuleWriter(source).write(); }

}  // namespace exporting
}  // namespace fusescope

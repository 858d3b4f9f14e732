#include <algorithm>
#include <array>
#include <filesystem>
#include <functional>

#include "app/export/formats.h"
#include "app/export/plan_facts.h"
#include "app/export/quoting.h"
#include "engine/codegen/writer.h"
#include "engine/compile.h"
#include "engine/reference/seed_ranges.h"
#include "engine/support/error.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"
#include "profiler/support/hash.h"

namespace fusescope {

namespace embedded {
extern const char* const export_torch_runtime;
}

namespace exporting {
namespace {

std::string python_tuple(const std::vector<std::string>& items) {
  return fmt::format("({}{})", join(items, ", "), items.size() == 1 ? "," : "");
}

template <typename Numbers>
std::string number_tuple(const Numbers& numbers) {
  std::vector<std::string> items;
  for (const auto number : numbers) items.push_back(std::to_string(number));
  return python_tuple(items);
}

std::string python_type(const TensorType& type) {
  constexpr std::array kNames{"bool",     "uint8",   "int8",    "uint16",        "int16",
                              "uint32",   "int32",   "uint64",  "int64",         "float16",
                              "bfloat16", "float32", "float64", "float8_e4m3fn", "float8_e5m2"};
  static_assert(kNames.size() == static_cast<std::size_t>(DType::F8E5M2) + 1);
  return fmt::format("_Type(torch.{}, {}, {})", kNames[static_cast<std::size_t>(type.dtype)],
                     number_tuple(type.shape), number_tuple(type.strides));
}

/// A kernel whose last block finishes a reduction counts the blocks in a static array, which two streams
/// would share. Here the array becomes a last parameter.
struct ReentrantKernel {
  std::string source;
  std::string counters;  ///< How many; empty for none.
};

ReentrantKernel reentrant(const Launch& launch) {
  constexpr std::string_view kDeclaration = "static __device__ u32 arrivals[";
  std::vector<std::string> lines = split(launch.listing.source, '\n');
  const auto array = std::ranges::find_if(
      lines, [&](const std::string& line) { return trim(line).starts_with(kDeclaration); });
  const auto signature_end = std::find(lines.begin(), array, ") {");
  if (array == lines.end() || signature_end == array || signature_end == lines.begin())
    return {launch.listing.source, {}};
  const std::size_t size = array->find('[') + 1;
  const std::string counters = array->substr(size, array->find(']') - size);
  const auto last_parameter = signature_end - lines.begin() - 1;
  lines.erase(array);
  lines[last_parameter] += ",\n    u32* arrivals";
  return {join(lines, "\n"), counters};
}

/// A tensor that PyTorch gives or allocates, for buffers that overwrite one another. A custom op may not
/// return an input's memory, and its caller would not expect to lose one, so donated inputs are left alone.
struct Allocation {
  std::string name;
  BufferId holds{};  ///< The last of its buffers.
  int first = 0;
  int last = 0;
  bool is_input = false;
  bool is_result = false;
};

class ModuleWriter {
 public:
  explicit ModuleWriter(const ExportSource& source)
      : source_(source), graph_(source.graph), program_(source.program), owners_(kernel_owners(program_)) {
    find_allocations();
  }

  std::string write() const {
    const std::string plan = inputs_table() + results_table() + kernels() + queue_plan();
    // PyTorch's caches know an op by its name, so another plan must have another.
    const std::string op = fmt::format("{}_{}", module_name(), hash_of({plan}).substr(0, 8));
    return fmt::format(R"("""{}"""

{}

# ---- The plan ----

{}

op = _register("{}", _PRELUDE, _KERNELS, _INPUTS, _RESULTS, _queue_plan)


def example_inputs(device: torch.device | str = "cuda") -> list[torch.Tensor]:
    """Valid arguments for run(): random, but for the small constants that the model's file holds."""
    return [_example(spec, device) for spec in _INPUTS]


{})",
                       python_block(documentation(op)), embedded::export_torch_runtime, plan, op,
                       run_function());
  }

 private:
  std::string module_name() const {
    return identifier(source_.file.empty() ? "plan" : std::filesystem::path(source_.file).stem().string());
  }

  void find_allocations() {
    for (const BufferId id : program_.buffers.ids()) {
      const Buffer& buffer = program_.buffers[id];
      const bool joins = buffer.inplace_of && !program_.buffers[*buffer.inplace_of].donated;
      allocation_of_.add(joins ? allocation_of_[*buffer.inplace_of] : allocations_.size());
      if (!joins)
        allocations_.push_back(
            {.holds = id, .first = buffer.first, .is_input = buffer.role == BufferRole::Input});
      Allocation& allocation = allocations_[allocation_of_[id]];
      if (!allocation.is_input) allocation.holds = id;
      allocation.last = std::max(allocation.last, buffer.last);
    }
    for (const std::optional<TensorRef>& output : program_.outputs) {
      if (!output) continue;
      Allocation& allocation = allocations_[allocation_of_[output->buffer]];
      allocation.is_result = !allocation.is_input;
    }
    PythonNames names;
    for (Allocation& allocation : allocations_) allocation.name = names.add(buffer_of(allocation).name);
  }

  const Buffer& buffer_of(const Allocation& allocation) const { return program_.buffers[allocation.holds]; }
  const std::string& variable(BufferId id) const { return allocations_[allocation_of_[id]].name; }

  bool is_updated(const Allocation& allocation) const {
    return allocation.is_input &&
           std::ranges::count(program_.updates, buffer_of(allocation).node, &InputUpdate::input) > 0;
  }

  template <typename Predicate>
  std::vector<std::string> variables(const Predicate& wanted) const {
    std::vector<std::string> names;
    for (const Allocation& allocation : allocations_) {
      if (std::invoke(wanted, allocation)) names.push_back(allocation.name);
    }
    return names;
  }

  std::string documentation(const std::string& op) const {
    std::vector<std::string> lines{
        "A plan exported by Fusescope, as the PyTorch op torch.ops.fusescope." + op + ".", ""};
    for (const std::string& line : provenance(source_)) lines.push_back(plain_line(line));
    lines.push_back(fmt::format(R"(
    import {0}
    results = {0}.run(*{0}.example_inputs())

run(), at the end of this file, takes the graph's inputs in order and returns a tuple of its results. It works
eagerly, under torch.compile and in a CUDA graph, on the current stream. The first call on a device compiles the
kernels with PyTorch's NVRTC. Inputs must have the types in _INPUTS. Only those that the graph updates are
changed, even if others were donated. The op has no gradient: call it from a torch.autograd.Function.)",
                                module_name()));
    const auto has = [&](LaunchKind kind) {
      return std::ranges::count(program_.launches, kind, &Launch::kind) > 0;
    };
    if (has(LaunchKind::Library))
      lines.emplace_back(
          "\nPyTorch runs the matmuls, with its own choice of algorithm and its own TF32 setting.");
    if (has(LaunchKind::Collective))
      lines.push_back(
          fmt::format("\nSet {}.process_group to the group that the collectives run in.", module_name()));
    return join(lines, "\n");
  }

  std::string inputs_table() const {
    const IdVector<NodeId, SeedRange> ranges = seed_ranges(graph_);
    std::string text = "_INPUTS = (\n";
    for (const Allocation& allocation : allocations_) {
      if (!allocation.is_input) continue;
      const Buffer& input = buffer_of(allocation);
      const std::string_view data = constant_data(graph_, input.node);
      text += fmt::format("    _Input({}, {}, {}, {}{}{}),\n", string_literal(input.name),
                          python_type(input.type), ranges[input.node].low, ranges[input.node].high,
                          is_updated(allocation) ? ", updated=True" : "",
                          data.empty() ? "" : fmt::format(", data=\"{}\"", hex_bytes(data, "")));
    }
    return text + ")\n";
  }

  std::string results_table() const {
    std::string text = "_RESULTS = (\n";
    for (const Allocation& allocation : allocations_) {
      if (allocation.is_result)
        text += fmt::format("    {},  # {}\n", python_type(buffer_of(allocation).type), allocation.name);
    }
    return text + ")\n";
  }

  std::string kernels() const {
    std::string text = fmt::format("\n_PRELUDE = \"\"\"\n{}\"\"\"\n", python_block(device_prelude()));
    std::vector<std::string> names;
    for (int index = 0; index < std::ssize(owners_); ++index) {
      if (owners_[index] != index) continue;
      const Launch& launch = program_.launches[index];
      names.push_back("_" + launch.name);
      text +=
          fmt::format("\n{} = _Kernel({}, {}, \"\"\"\n{}\"\"\")\n", names.back(), string_literal(launch.name),
                      launch.kernel.shared_bytes, python_block(reentrant(launch).source));
    }
    if (std::ranges::any_of(program_.launches,
                            [](const Launch& launch) { return !launch.kernel.table.empty(); }))
      names.emplace_back("_WRITE_TABLE");
    return text + "\n" + wrapped_call(0, "_KERNELS = (", names, names.size() == 1 ? ",)" : ")");
  }

  std::string kernel_call(const Launch& launch, const Launch& owner) const {
    const Kernel& kernel = launch.kernel;
    std::vector<std::string> items{"_" + owner.name, std::to_string(kernel.grid),
                                   std::to_string(kernel.block)};
    if (!kernel.table.empty()) {
      const std::string head = fmt::format("_queue.launch({}, _queue.table(", join(items, ", "));
      items.clear();
      for (const auto& [buffer, value] : kernel.table) {
        items.push_back(!buffer ? integer_literal(value)
                                : variable(*buffer) + ".data_ptr()" +
                                      (value == 0 ? "" : fmt::format(" + {}", value)));
      }
      return wrapped_call(4, head, items, "))");
    }
    for (const BufferId id : launch.arguments) items.push_back(variable(id));
    if (const std::string counters = reentrant(owner).counters; !counters.empty())
      items.push_back(fmt::format("_queue.counters({})", counters));
    return wrapped_call(4, "_queue.launch(", items, ")");
  }

  std::string window(const TensorRef& tensor) const {
    const Allocation& allocation = allocations_[allocation_of_[tensor.buffer]];
    if (tensor.offset == 0 && tensor.type == buffer_of(allocation).type) return allocation.name;
    return fmt::format("_window({}, {}, {})", allocation.name, tensor.offset, python_type(tensor.type));
  }

  std::string flat_window(const TensorRef& tensor, std::int64_t elements) const {
    return window({tensor.buffer, tensor.offset, contiguous(tensor.type.dtype, {elements})});
  }

  std::string matmul_call(const Launch& launch) const {
    const TensorRef& result = launch.results[0];
    std::vector<std::string> items{window(result), window(launch.operands[0]), window(launch.operands[1])};
    if (launch.operands.size() > 2)
      items.push_back(flat_window(launch.operands[2], result.type.shape.back()));
    return wrapped_call(4, "_matmul(", items, ")");
  }

  /// Adds what must be waited for to `pending`.
  std::string collective_calls(int index, std::vector<std::string>& pending) const {
    constexpr std::array kReductions{"SUM", "AVG", "PRODUCT", "MAX", "MIN"};
    const Launch& launch = program_.launches[index];
    std::string text;
    for (std::size_t i = 0; i < launch.calls.size(); ++i) {
      const Node& node = graph_[launch.calls[i]];
      const std::int64_t given = element_count(launch.operands[i].type);
      if (given == 0) continue;
      const char* kind = node.op == Op::AllReduce   ? "all_reduce"
                         : node.op == Op::AllGather ? "all_gather"
                                                    : "reduce_scatter";
      pending.push_back(fmt::format("_work_{}_{}", index, i));
      text += wrapped_call(
          4, pending.back() + " = _collective(",
          {string_literal(kind), string_literal(kReductions[static_cast<std::size_t>(node.reduction)]),
           flat_window(launch.results[i], element_count(node.type)), flat_window(launch.operands[i], given)},
          ")");
    }
    return text;
  }

  std::string queue_plan() const {
    const int count = static_cast<int>(program_.launches.size());
    // What comes before each launch, and last what comes before the end.
    std::vector<std::string> allocate(count + 1);
    std::vector<std::vector<std::string>> waits(count + 1);
    std::vector<std::vector<std::string>> dead(count + 2);
    for (const Allocation& allocation : allocations_) {
      if (allocation.is_input) continue;
      allocate[allocation.first] += fmt::format("    {} = _queue.empty({})\n", allocation.name,
                                                python_type(buffer_of(allocation).type));
      if (!allocation.is_result) dead[allocation.last + 1].push_back(allocation.name);
    }

    std::vector<std::string> parameters = variables(&Allocation::is_input);
    parameters.insert(parameters.begin(), "_queue");
    std::string text = "\n\n" + wrapped_call(0, "def _queue_plan(", parameters, "):");
    for (int index = 0; index <= count; ++index) {
      for (const std::string& work : waits[index]) text += fmt::format("    {}.wait()\n", work);
      if (index == count) break;
      const Launch& launch = program_.launches[index];
      if (!dead[index].empty()) text += fmt::format("    del {}\n", join(dead[index], ", "));
      text += fmt::format("    # {}: {}\n{}", index, plain_line(launch.summary), allocate[index]);
      if (owners_[index]) text += kernel_call(launch, program_.launches[*owners_[index]]);
      if (launch.kind == LaunchKind::Library) text += matmul_call(launch);
      if (launch.kind == LaunchKind::Collective)
        text += collective_calls(index, waits[launch.joins_before.value_or(index + 1)]);
    }
    return text + allocate[count] + wrapped_call(4, "return [", variables(&Allocation::is_result), "]");
  }

  /// Views are made outside the op, where results may share memory with each other and with inputs.
  std::string view_of(NodeId id, BufferId buffer) const {
    std::string steps;
    for (; is_view(graph_[id].op); id = graph_[id].inputs[0]) steps.insert(0, view_step(graph_[id]));
    return variable(buffer) + steps;
  }

  static std::string view_step(const Node& view) {
    switch (view.op) {
      case Op::Reshape: return fmt::format(".reshape({})", number_tuple(view.type.shape));
      case Op::Permute: return fmt::format(".permute({})", number_tuple(view.axes));
      case Op::Expand: return fmt::format(".expand({})", number_tuple(view.type.shape));
      case Op::Flip: return fmt::format(".flip({})", number_tuple(view.axes));
      case Op::Slice: {
        std::vector<std::string> axes(view.axes[0], ":");
        axes.push_back(fmt::format("{}:{}:{}", view.start,
                                   view.start + view.type.shape[view.axes[0]] * view.step, view.step));
        return fmt::format("[{}]", join(axes, ", "));
      }
      default: return {};
    }
  }

  std::string run_function() const {
    const std::vector<std::string> results = variables(&Allocation::is_result);
    const std::vector<std::string> updated =
        variables([&](const Allocation& each) { return is_updated(each); });
    const std::vector<std::string> read =
        variables([&](const Allocation& each) { return each.is_input && !is_updated(each); });
    std::vector<std::string> outputs;
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i)
      outputs.push_back(graph_.outputs[i] ? view_of(*graph_.outputs[i], program_.outputs[i].value().buffer)
                                          : "None");

    std::string text = wrapped_call(0, "def run(", variables(&Allocation::is_input), "):");
    text += wrapped_call(4, "_read = [", read, "]");
    if (!updated.empty()) text += wrapped_call(4, "_updated = [", updated, "]");
    const std::string call = updated.empty() ? "op(_read)" : "op(_read, _updated)";
    if (results.size() > 1) {
      text += wrapped_call(4, "(", results, ") = " + call);
    } else {
      text += fmt::format("    {}{}\n", results.empty() ? "" : results[0] + " = ", call);
    }
    return text + wrapped_call(4, "return (", outputs, outputs.size() == 1 ? ",)" : ")");
  }

  const ExportSource& source_;
  const Graph& graph_;
  const Program& program_;
  std::vector<std::optional<int>> owners_;
  std::vector<Allocation> allocations_;  ///< The inputs come first, in order.
  IdVector<BufferId, std::size_t> allocation_of_;
};

/// A random op that runs, and whose seed no input changes.
std::optional<NodeId> fixed_random_op(const Graph& graph, const Program& program) {
  IdVector<NodeId, bool> varies(graph.nodes.size(), false);
  for (const NodeId id : graph.nodes.ids()) {
    const Node& node = graph[id];
    varies[id] = node.op == Op::Input ||
                 std::ranges::any_of(node.inputs, [&](NodeId input) -> bool { return varies[input]; });
    if (node.op == Op::Pointwise && node.pointwise == Pointwise::RandomBits && !varies[id] &&
        program.home[id])
      return id;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_no_torch_module(const ExportSource& source) {
  const Graph& graph = source.graph;
  if (const std::vector<std::string> opaque = opaque_ops(graph); !opaque.empty()) {
    return fmt::format(
        "a PyTorch op must compute the whole graph, and Fusescope cannot run {}; --only NODE exports one "
        "kernel",
        abridged(opaque, 6));
  }
  if (const std::optional<NodeId> random = fixed_random_op(graph, source.program)) {
    return fmt::format(
        "'{}' draws from a fixed seed, so a PyTorch op would give the same random numbers on every call; "
        "make the "
        "random tensor an input, or export another kernel with --only NODE",
        graph.calls[graph[*random].call.value()].name);
  }
  return std::nullopt;
}

std::string torch_module(const ExportSource& source) { return ModuleWriter(source).write(); }

}  // namespace exporting
}  // namespace fusescope

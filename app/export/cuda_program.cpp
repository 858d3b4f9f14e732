#include <algorithm>
#include <filesystem>
#include <set>

#include "app/export/cuda_check.h"
#include "app/export/formats.h"
#include "app/export/quoting.h"
#include "engine/codegen/architecture.h"
#include "engine/codegen/call_kernels.h"
#include "engine/codegen/scaled_matmul.h"
#include "engine/codegen/writer.h"
#include "engine/compile.h"
#include "engine/support/safe_text.h"
#include "engine/support/text.h"

namespace fusescope {

namespace embedded {
extern const char* const export_harness;
extern const char* const export_matmul;
}  // namespace embedded

namespace exporting {
namespace {

constexpr const char* kClusterGuard = R"(
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 900
#error The kernels use clusters. Build as above, or for a GPU before sm_90 export again with --arch, such as --arch sm_89.
#endif
)";

/// Each is in a namespace, since a user's kernel may bring helpers. No macro crosses its bounds: unlike
/// NVRTC, nvcc includes C's headers.
std::string kernel_definition(const std::string& scope, const Listing& listing) {
  std::string before;
  std::string after;
  for (const std::string& name : listing.possible_macros) {
    before += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
    after += fmt::format("#pragma pop_macro(\"{}\")\n", name);
  }
  return fmt::format("\nnamespace {0} {{\n{1}{2}\n{3}}}  // namespace {0}\n", scope, before,
                     trim(listing.source), after);
}

std::string buffer_place(BufferId id, std::int64_t bytes = 0) {
  return fmt::format("buffer[{}]{}", static_cast<int>(id), bytes == 0 ? "" : fmt::format(" + {}", bytes));
}

std::string tensor_place(const TensorRef& tensor) {
  return buffer_place(tensor.buffer, tensor.offset * size_of(tensor.type.dtype));
}

std::string place_buffers(const Program& program) {
  std::string text =
      fmt::format("\nvoid place_buffers() {{\n  const Place arena = allocate({});\n", program.arena_bytes);
  for (const BufferId id : program.buffers.ids()) {
    const Buffer& buffer = program.buffers[id];
    std::string place = fmt::format("arena + {}", buffer.offset);
    if (buffer.storage) place = buffer_place(*buffer.storage, buffer.offset);
    if (buffer.role == BufferRole::Input) place = fmt::format("allocate({})", buffer.bytes);
    text += fmt::format("  {} = {};  {}\n", buffer_place(id), place,
                        line_comment(buffer.name + ": " + to_string(buffer.type)));
  }
  return text + "}\n";
}

std::string clearing(const TensorRef& tensor) {
  return fmt::format(" clear({}, {});", tensor_place(tensor), dense_bytes(tensor.type));
}

std::string matmul_operand(const TensorRef& matrix) {
  const auto& [dtype, shape, strides] = matrix.type;
  const std::size_t rows = shape.size() - 2;
  return fmt::format("{{{}, CUDA_R_{}{}, {}, {}, {}, {}, {}}}", tensor_place(matrix), 8 * size_of(dtype),
                     dtype == DType::BF16 ? "BF" : "F", shape[rows], shape[rows + 1],
                     rows == 1 && shape[0] > 1 ? strides[0] : 0, strides[rows], strides[rows + 1]);
}

/// All that the launches add to the program.
struct CudaLaunches {
  std::string kernels;
  std::string statements;  ///< Of add_launches().
  std::int64_t workspace_bytes = 0;
  std::vector<Coverage> coverage;
  std::vector<std::string> left_out;  ///< The ops that it does not run.
  std::set<std::string> link_flags;
  std::set<std::string_view> templates;  ///< They follow the harness.
  std::set<std::string> remarks;         ///< Lines of the heading.
  std::set<std::string_view> guards;     ///< They stop a build for a GPU that cannot run it.
};

/// The one place where this exporter tells the kinds of launch apart.
class CudaLaunchWriter {
 public:
  explicit CudaLaunchWriter(const ExportSource& source)
      : graph_(source.graph), program_(source.program), target_(source.target) {}

  CudaLaunches write() && {
    out_.left_out = opaque_ops(graph_);
    for (const Launch& launch : program_.launches) {
      out_.statements +=
          fmt::format("  {}\n", line_comment(fmt::format("{}: {}", index_, launch.facts.summary)));
      out_.coverage.push_back(std::visit([&](const auto& work) { return add(launch, work); }, launch.work));
      ++index_;
    }
    return std::move(out_);
  }

 private:
  void add_statements(const std::string& name, const std::string& statements) {
    out_.statements +=
        fmt::format("  launches.push_back({{{}, [] {{{} }}}});\n", string_literal(name), statements);
  }

  /// Defines the kernel, unless an earlier launch has it, and starts the statement that adds it.
  std::string start_kernel(const Launch& launch, const KernelCall& kernel, const std::string& scope,
                           const std::string& function, const Listing& listing) {
    const auto [named, is_new] =
        names_.try_emplace({kernel.source, kernel.shared_bytes}, scope + "::" + function);
    if (is_new) out_.kernels += kernel_definition(scope, listing);
    if (kernel.cluster > 1) out_.guards.insert(kClusterGuard);
    return fmt::format("add_kernel({}, {}, {}, {}, {}, {{", string_literal(launch.name), named->second,
                       kernel.grid, kernel.block, kernel.shared_bytes);
  }

  Coverage add(const Launch& launch, const KernelCall& kernel) {
    if (kernel.grid == 0) {
      add_statements(launch.name + " (not run)", "");
      return Coverage::Computed;
    }
    const std::string head =
        start_kernel(launch, kernel, fmt::format("launch_{}", index_), launch.name, exported_listing(launch));
    std::vector<std::string> items;
    if (kernel.table.empty()) {
      for (const BufferId id : launch.arguments) items.push_back(buffer_place(id));
      out_.statements += wrapped_call(2, head, items, "});");
    } else {
      for (const auto& [buffer, value] : kernel.table)
        items.push_back(buffer ? "address(" + buffer_place(*buffer, value) + ")" : integer_literal(value));
      out_.statements += wrapped_call(2, head + "table({", items, "})});");
    }
    return Coverage::Computed;
  }

  /// Generated kernels run the calls that a library may lack or refuse where the program is built.
  template <typename Call>
  Coverage add_generated(const Launch& launch, Call call) {
    if (!launch.facts.library.empty()) {
      out_.remarks.insert(
          fmt::format("Generated kernels run the launches marked \"in place of {0}\", so their "
                      "times are not {0}'s.",
                      launch.facts.library));
    }
    CallKernels all = kernels_for(call, target_);
    std::erase_if(all.kernels, [](const KernelCall& kernel) { return kernel.grid == 0; });
    out_.workspace_bytes = std::max(out_.workspace_bytes, all.workspace_bytes);
    std::vector<std::string> items;
    for (const TensorRef* tensor : call.tensors()) items.push_back(tensor_place(*tensor));
    items.emplace_back("workspace");
    for (std::size_t part = 0; part < all.kernels.size(); ++part) {
      const std::string function = part_name(launch, part);
      const std::string head =
          start_kernel(launch, all.kernels[part], fmt::format("launch_{}_{}", index_, part), function,
                       exported_listing(all.kernels[part], function));
      out_.statements += wrapped_call(2, head, items, "});");
    }
    const std::string note =
        launch.facts.library.empty() ? "" : " (in place of " + launch.facts.library + ")";
    out_.statements +=
        fmt::format("  join_launches({}, {});\n", string_literal(launch.name + note), all.kernels.size());
    return Coverage::Computed;
  }

  Coverage add(const Launch& launch, const AttentionCall& call) { return add_generated(launch, call); }
  Coverage add(const Launch& launch, const ConvolutionCall& call) { return add_generated(launch, call); }

  std::string matmul_epilogue(const MatmulCall& call) {
    constexpr std::array kActivations{"", "_RELU", "_GELU"};
    const std::string function =
        fmt::format("{}{}{}", kActivations.at(static_cast<std::size_t>(call.activation)),
                    call.before_activation ? "_AUX" : "", call.bias ? "_BIAS" : "");
    const auto place = [&](const std::optional<TensorRef>& tensor) {
      return tensor ? tensor_place(*tensor) : "{}";
    };
    return fmt::format("{{CUBLASLT_EPILOGUE{}, {}, {}, {}}}", function.empty() ? "_DEFAULT" : function,
                       place(call.bias), place(call.addend), place(call.before_activation));
  }

  Coverage add(const Launch& launch, const MatmulCall& call) {
    if (call.scales) return add_generated(launch, call);
    out_.link_flags.insert(" -lcublasLt");
    out_.templates.insert(embedded::export_matmul);
    if (element_count(call.a.type) == 0 || element_count(call.out.type) == 0) {
      add_statements(launch.name, clearing(call.out));
      return Coverage::Computed;
    }
    const Shape& shape = call.out.type.shape;
    for (const MatmulCall& each : call.one_by_one()) {
      out_.statements +=
          wrapped_call(2, "add_matmul(",
                       {string_literal(launch.name), std::to_string(shape.size() == 3 ? shape[0] : 1),
                        matmul_operand(each.a), matmul_operand(each.b), matmul_operand(each.out),
                        matmul_epilogue(each), std::to_string(each.algorithm.value_or(0))},
                       ");");
    }
    if (!call.siblings.empty())
      out_.statements +=
          fmt::format("  join_launches({}, {});\n", string_literal(launch.name), call.siblings.size() + 1);
    return Coverage::Computed;
  }

  /// The operand is repeated until the result is full, which gives later kernels values of the right range.
  Coverage add(const Launch& launch, const CollectiveCall& call) {
    out_.remarks.insert(
        "It runs as one rank, so collectives are not run or checked: a copy stands in for each.");
    const std::string op = op_label(graph_, launch.facts.calls.front());
    if (std::ranges::count(out_.left_out, op) == 0) out_.left_out.push_back(op);
    std::string copies;
    for (const auto& [node, from, to] : call.transfers) {
      if (program_.buffers[to.buffer].inplace_of == from.buffer) continue;
      const std::int64_t given = dense_bytes(from.type);
      copies += given == 0 ? clearing(to)
                           : fmt::format("\n    repeat({}, {}, {}, {});", tensor_place(to),
                                         dense_bytes(to.type), tensor_place(from), given);
    }
    add_statements(launch.name + " (not run: a copy stands in)", copies);
    return Coverage::StandIn;
  }

  Coverage add(const Launch& launch, const NotRun&) {
    out_.remarks.insert("Opaque ops are not run: their results are seeded.");
    add_statements(launch.name + " (not run)", "");
    return Coverage::Seeded;
  }

  const Graph& graph_;
  const Program& program_;
  const Target& target_;
  int index_ = 0;  // of the launch being written
  KernelNames names_;
  CudaLaunches out_;
};

/// -arch=sm_90a would also compile for plain sm_90.
std::string architecture_flag(const ExportSource& source, const CudaLaunches& launches) {
  const std::string name = architecture_for(launches.kernels, source.target.architecture);
  return name.ends_with('a') ? fmt::format("-gencode=arch=compute_{0},code=sm_{0}", name)
                             : "-arch=sm_" + name;
}

/// nvcc hands a file's name to a shell, however it was quoted, so the commands use only a plain one.
std::vector<std::string> instructions(const ExportSource& source, const CudaLaunches& launches) {
  const std::filesystem::path given = std::filesystem::path(source.file).filename();
  const std::string program = given.empty() ? "plan" : identifier(given.stem().string());
  const bool is_plain =
      given.extension() == ".cu" && given == shell_quoted(given) && !given.string().starts_with('-');
  const std::string file = is_plain ? given.string() : program + ".cu";
  std::vector<std::string> lines{
      fmt::format("Build:   nvcc {} {} -o {}{}", architecture_flag(source, launches), file, program,
                  fmt::join(launches.link_flags, "")),
      "Run:     ./" + program, "Profile: ncu --set full --profile-from-start off ./" + program};
  if (!is_plain) lines.insert(lines.begin(), "Rename:  this file to " + file);
  return lines;
}

std::string cuda_heading(const ExportSource& source, const Constants& constants,
                         const CudaLaunches& launches) {
  std::string text;
  const auto add = [&](const auto& lines) {
    for (const std::string& line : lines) text += line_comment(line) + '\n';
  };
  add(split("A plan exported by Fusescope, as one program that checks and times itself.\n", '\n'));
  add(provenance(source, constants.notes()));
  text += line_comment("") + '\n';
  add(instructions(source, launches));
  add(split(R"(
It seeds the inputs and compares what each launch writes with a plain fp64 reference, which shares no
code with the kernels. Exit status: 0 fine, 1 the check failed, 3 CUDA failed.
In order: the prelude, the kernels (search for "The kernels"), the reference, the harness, the plan.)",
            '\n'));
  add(launches.remarks);
  return text + fmt::format(R"({}
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#error Build with {}, as above.
#endif
#pragma nv_diag_suppress 177, 186  // unused names, and templates that compare unsigned numbers with 0

)",
                            fmt::join(launches.guards, ""), architecture_flag(source, launches));
}

}  // namespace

std::string cuda_program(const ExportSource& source) {
  const CudaLaunches launches = CudaLaunchWriter(source).write();
  const Constants constants(source.graph);
  const CudaCheck check = write_check(source.graph, source.program, constants, launches.coverage);

  std::string text = cuda_heading(source, constants, launches);
  text += device_prelude();
  text +=
      "\n// ---- The kernels. Launches that have the same one share the first's. ----\n" + launches.kernels;
  text += fmt::format("\n#undef {}\n", fmt::join(kPreludeMacros, "\n#undef "));
  text += "\n// ---- The reference ----\n\n" + check.reference + embedded::export_harness;
  for (const std::string_view each : launches.templates) text += fmt::format("\n{}", each);
  text += "\n// ---- The plan ----\n\nnamespace harness {\n";
  text += fmt::format("\nconst char* const kTarget = {};\n", string_literal(describe(source.target)));
  text += place_buffers(source.program);
  text += fmt::format("\nvoid add_launches() {{\n  const Place workspace = allocate({});\n{}}}\n{}",
                      launches.workspace_bytes, launches.statements, check.functions);
  return text +
         fmt::format("\n}}  // namespace harness\n\nint main() {{ return harness::check_and_time({}); }}\n",
                     string_literal(join(launches.left_out, ", ")));
}

}  // namespace exporting
}  // namespace fusescope

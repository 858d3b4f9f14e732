#include "app/core/kernels/kernel_file.h"

#include <utf8.h>

#include <algorithm>
#include <limits>
#include <ranges>

#include "app/core/kernels/code_file.h"
#include "app/core/kernels/kernel_text.h"
#include "engine/compile.h"
#include "engine/support/bare_code.h"
#include "engine/support/read_content.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

constexpr int kMostBlockThreads = 1024;
constexpr std::size_t kMostNamesListed = 8;

bool has_generated_kernel(const Launch& launch) {
  return !launch.listing.source.empty() && launch.facts.grid > 0;
}

std::string why_not_editable(const Launch& launch) {
  return fmt::format("launch '{}' ({}) runs no generated kernel to replace", launch.name, launch.facts.kind);
}

/// The text without a byte order mark, and without the prelude that `code --prelude` puts first.
std::string without_preamble(const KernelFile& file) {
  std::string text = file.text;
  if (utf8::starts_with_bom(text)) blank_out(text, 0, sizeof(utf8::bom));
  if (text.starts_with(kSavedCodeHeading)) blank_out(text, 0, std::min(text.find('\n'), text.size()));
  const std::string_view prelude = device_prelude();
  if (const std::size_t at = text.find(prelude); at != std::string::npos) {
    blank_out(text, at, at + prelude.size());
  } else if (text.find(prelude.substr(0, prelude.find('\n'))) != std::string::npos) {
    throw KernelError(file.path, 0,
                      "it has a changed copy of the prelude, or that of another version; delete that, as the "
                      "prelude is added for you");
  }
  return text;
}

bool is_one_kernel(const std::vector<KernelFunction>& functions) {
  return std::ranges::count(functions, functions[0].name, &KernelFunction::name) == std::ssize(functions);
}

const KernelFunction& choose_function(const KernelFile& file, const std::vector<KernelFunction>& functions,
                                      const Launch& launch) {
  if (functions.empty()) {
    throw KernelError(file.path, 0,
                      "it has no __global__ function; `fusescope code` prints the kernel to start from");
  }
  const auto named = std::ranges::find(functions, launch.name, &KernelFunction::name);
  if (named != functions.end()) return *named;
  if (is_one_kernel(functions)) return functions[0];
  throw KernelError(file.path, 0,
                    fmt::format("it has several kernels, and none is called '{}'", launch.name));
}

/// The node that a generated kernel's parameter of this name would hold, or nothing.
std::string_view tensor_behind(const Graph& graph, std::string_view parameter) {
  const std::size_t last = parameter.rfind('_');
  const std::string_view ending = last == std::string_view::npos ? "" : parameter.substr(last);
  if (!nodes_named(graph, parameter).empty()) return parameter;
  return ending == "_" || ending == "_out" ? tensor_behind(graph, parameter.substr(0, last)) : "";
}

/// Parameters may be renamed. One that is named after another tensor shows a file made for another schedule.
void require_parameters(const KernelFile& file, const KernelFunction& function, const Graph& graph,
                        const Launch& launch) {
  const std::vector<KernelFunction> generated = kernel_functions(launch.listing.source);
  std::vector<std::string> passed;
  for (const KernelParameterText& parameter : generated.at(0).parameters) passed.push_back(parameter.name);
  if (function.parameters.size() != passed.size()) {
    throw KernelError(file.path, function.line,
                      fmt::format("the kernel takes {}, but under this schedule '{}' passes {}: {}",
                                  counted(function.parameters.size(), "parameter"), launch.name,
                                  passed.size(), abridged(passed, kMostNamesListed)));
  }
  for (std::size_t i = 0; i < passed.size(); ++i) {
    const auto& [name, is_pointer, line] = function.parameters[i];
    if (!is_pointer)
      throw KernelError(file.path, line, fmt::format("'{}' must be a pointer, to {}", name, passed[i]));
    const std::string_view tensor = tensor_behind(graph, name);
    if (tensor.empty() || tensor == tensor_behind(graph, passed[i])) continue;
    throw KernelError(file.path, line,
                      fmt::format("parameter {} is '{}', but under this schedule '{}' passes '{}' there",
                                  i + 1, name, launch.name, passed[i]));
  }
}

/// Empty when a GPU can launch it.
std::string why_not_launchable(std::int64_t grid, std::int64_t block, std::int64_t shared, int cluster,
                               const KernelFunction& function, const Target& target) {
  constexpr std::int64_t kMostBlocks = std::numeric_limits<std::int32_t>::max();
  if (grid < 1 || grid > kMostBlocks)
    return fmt::format("a grid has 1 to {} blocks, not {}", kMostBlocks, grid);
  if (block < 1 || block > kMostBlockThreads)
    return fmt::format("a block has 1 to {} threads, not {}", kMostBlockThreads, block);
  if (block > function.most_threads.value_or(block))
    return fmt::format("a block of {} threads is over the kernel's __launch_bounds__({})", block,
                       *function.most_threads);
  if (shared < 0 || shared > target.shared_bytes_per_block)
    return fmt::format("a block has 0 to {} bytes of shared memory, not {}", target.shared_bytes_per_block,
                       shared);
  if (grid % cluster != 0)
    return fmt::format("a grid of {} blocks cannot be cut into clusters of {}", grid, cluster);
  return {};
}

/// With no comment, the grid, block and shared memory stay the generated kernel's.
void set_launch_shape(KernelCall& kernel, const KernelFile& file, const KernelFunction& function,
                      const LaunchComment* comment, const Target& target) {
  constexpr std::int64_t kMostClusterBlocks = 8;
  const std::int64_t cluster = function.cluster.value_or(0);
  if (cluster < 1 || cluster > kMostClusterBlocks) {
    throw KernelError(
        file.path, function.line,
        fmt::format("__cluster_dims__ must start with a number from 1 to {}", kMostClusterBlocks));
  }
  kernel.cluster = static_cast<int>(cluster);
  std::vector<std::int64_t> shape{kernel.grid, kernel.block, kernel.shared_bytes};
  if (comment != nullptr) shape = comment->numbers;
  if (shape.size() == 2) shape.push_back(0);
  const std::string why =
      shape.size() == 3 ? why_not_launchable(shape[0], shape[1], shape[2], kernel.cluster, function, target)
                        : "write the launch as <<<blocks, threads, shared bytes>>>, in plain numbers";
  if (!why.empty()) throw KernelError(file.path, comment != nullptr ? comment->line : function.line, why);
  kernel.grid = shape[0];
  kernel.block = static_cast<int>(shape[1]);
  kernel.shared_bytes = shape[2];
}

/// The text with only the `chosen` kernel left, under a new name. Every line keeps its number.
std::string isolated(std::string text, const std::vector<KernelFunction>& functions,
                     const std::string& chosen, const std::string& new_name) {
  for (const KernelFunction& function : std::views::reverse(functions)) {
    if (function.name == chosen) {
      text.replace(function.name_at, chosen.size(), new_name);
    } else {
      blank_out(text, function.begin, function.end);
    }
  }
  return text;
}

/// With no runs of empty lines, and no launch comments: launch_code() writes that.
std::string tidied(const std::string& text) {
  std::string tidy;
  for (const std::string& line : split(text, '\n')) {
    const bool is_empty = trim(line).empty();
    if ((is_empty && (tidy.empty() || tidy.ends_with("\n\n"))) || !launch_comments(line).empty()) continue;
    tidy.append(is_empty ? "" : line).append("\n");
  }
  if (tidy.ends_with("\n\n")) tidy.pop_back();
  return tidy;
}

}  // namespace

std::vector<KernelFile> parse_kernel_options(const OpenOptions& options) {
  std::vector<KernelFile> files;
  for (const std::string& option : options.kernels) {
    const std::size_t equals = option.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == option.size())
      throw UserError(
          fmt::format("--kernel takes NAME=FILE, where NAME is a launch or a node, not '{}'", option));
    KernelFile file{.name = option.substr(0, equals), .path = option.substr(equals + 1)};
    file.is_cut_out = file.name == options.only;
    if (std::ranges::count(files, file.name, &KernelFile::name) > 0)
      throw UserError(fmt::format("--kernel names '{}' twice", file.name));
    files.push_back(std::move(file));
  }
  return files;
}

std::vector<KernelFile> read_kernel_files(const OpenOptions& options) {
  std::vector<KernelFile> files = parse_kernel_options(options);
  for (KernelFile& file : files) file.text = read_content(file.path);
  return files;
}

std::string starting_text(const Program& program, int launch) {
  const Launch& generated = program.launches.at(launch);
  if (!has_generated_kernel(generated)) throw UserError(why_not_editable(generated));
  return fmt::format(
      "// The next line sets the blocks, their threads and their bytes of shared memory. Keep the "
      "parameters.\n{}\n",
      launch_code(launch, generated));
}

int launch_for(const KernelFile& file, const Graph& graph, const Program& program) {
  const std::vector<Launch>& launches = program.launches;
  std::optional<int> found;
  for (const NodeId node : nodes_named(graph, file.name)) found = found ? found : program.home[node];
  if (const auto named = std::ranges::find(launches, file.name, &Launch::name); named != launches.end())
    found = static_cast<int>(named - launches.begin());
  if (!found && file.is_cut_out && !launches.empty()) found = 0;
  if (found && has_generated_kernel(launches[*found])) return *found;
  if (found) throw KernelError(file.path, 0, why_not_editable(launches[*found]));

  std::vector<std::string> names;
  for (const Launch& launch : launches) {
    if (has_generated_kernel(launch)) names.push_back(launch.name);
  }
  throw KernelError(
      file.path, 0,
      fmt::format(
          "under this schedule no kernel is called '{}' or computes a node of that name; the kernels are: {}",
          file.name, names.empty() ? "none" : abridged(names, kMostNamesListed)));
}

Launch launch_with(const KernelFile& file, const Graph& graph, const Program& program, int index,
                   const Target& target) {
  Launch launch = program.launches.at(index);
  launch.facts.is_own = true;
  KernelCall kernel = std::get<KernelCall>(launch.work);
  kernel.starts_early = false;  // it may no longer wait for the launch before
  const std::string text = without_preamble(file);
  const std::vector<KernelFunction> functions = kernel_functions(text);
  const KernelFunction& function = choose_function(file, functions, launch);
  if (text.rfind("\"C\"", function.name_at) == std::string::npos)
    throw KernelError(file.path, function.line, "the kernel must be declared extern \"C\"");
  require_parameters(file, function, graph, launch);

  const std::vector<LaunchComment> comments = launch_comments(text);
  auto comment = std::ranges::find(comments, function.name, &LaunchComment::name);
  if (comment == comments.end() && is_one_kernel(functions)) comment = comments.begin();
  set_launch_shape(kernel, file, function, comment == comments.end() ? nullptr : &*comment, target);

  kernel.source = fmt::format("#line 1 \"{}\"\n{}\n", compiled_name(index),
                              isolated(text, functions, function.name, kKernelEntry));
  set_kernel(launch, std::move(kernel));
  launch.listing = {.source = tidied(isolated(text, functions, function.name, launch.name))};
  launch.listing.line_nodes.resize(std::ranges::count(launch.listing.source, '\n'));
  launch.facts.summary = fmt::format("your kernel, {} of {}", counted(launch.facts.grid, "block"),
                                     counted(launch.facts.block, "thread"));
  return launch;
}

std::string compiled_name(int launch) { return fmt::format("own_kernel_{}.cu", launch); }

std::string argument_layout(const Program& program, int launch) {
  std::string layout;
  for (const BufferId id : program.launches[launch].arguments) {
    const Buffer& buffer = program.buffers[id];
    layout += fmt::format("{} {} {}", buffer.name, name_of(buffer.type.dtype), buffer.bytes);
    for (const std::int64_t stride : buffer.type.strides) layout += fmt::format(" {}", stride);
    // A pointer that comes to alias another can no longer be __restrict__.
    if (buffer.inplace_of && buffer.first == launch)
      layout += " over " + program.buffers[*buffer.inplace_of].name;
    layout += '\n';
  }
  for (const TableWord& word : bindings_of(program.launches[launch].work))
    layout += fmt::format("{}+{} ", word.buffer ? program.buffers[*word.buffer].name : "", word.value);
  return layout;
}

}  // namespace fusescope

#include "engine/import/import.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "engine/graph/batch_splits.h"
#include "engine/graph/convolution_layouts.h"
#include "engine/graph/groups.h"
#include "engine/graph/matmul_layouts.h"
#include "engine/graph/staged_reductions.h"
#include "engine/graph/write_marking.h"
#include "engine/import/common/options.h"
#include "engine/import/debug_folders.h"
#include "engine/import/fx/reader.h"
#include "engine/import/model/archive.h"
#include "engine/import/onnx/reader.h"
#include "engine/import/pt2/reader.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/read_content.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

// A reader fills in the graph, its identity, its symbols and its notes, and takes the inputs' types from the
// options. It may leave the own text empty if that is the identity, and the list of graphs if there is only
// one.
Imported read_any_format(std::string_view content, const std::string& file, const ImportOptions& options) {
  if (Archive::has_signature(content)) return pt2::read_archive(content, file, options);
  if (onnx::is_model(content)) return onnx::read_model(content, file, options);
  return fx::read_graph(content, file, options);  // FX text has no signature
}

void check_dims(const Imported& imported, const ImportOptions& options) {
  std::vector<std::string> names;
  for (const Symbol& symbol : imported.report.symbols) names.push_back(symbol.name);
  const std::size_t sizes = names.size();
  for (const RunTimeNumber& number : imported.report.numbers) names.push_back(number.name);
  const auto refuse = [&](const std::string& name, const Scalar& value, const std::string& cause) {
    return UserError(
        fmt::format("{}: --dim {}={}: {}", imported.graph.file, name, number_text(value), cause));
  };
  std::vector<std::pair<std::string, Scalar>> given(options.dims.begin(), options.dims.end());
  given.insert(given.end(), options.numbers.begin(), options.numbers.end());
  for (const auto& [name, value] : given) {
    const auto position = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (position == names.size())
      throw refuse(name, value,
                   "the graph has " + (names.empty() ? "no symbolic sizes" : "only " + join(names, ", ")));
    if (position < sizes && Scalar(imported.report.symbols[position].value) != value)
      throw refuse(name, value, "a size is a whole number, and is not negative");
  }
}

void note_default_symbols(ImportReport& report) {
  const std::vector<std::string> assumed = assumed_values(report.symbols);
  if (assumed.empty()) return;
  report.notes.push_back(
      fmt::format("The file has no values for its symbolic sizes, so these are assumed: {}. --dim sets them.",
                  join(assumed, ", ")));
}

std::string input_and_group_comments(const ImportOptions& options) {
  std::string comments;
  for (const auto& [name, spec] : options.inputs)
    comments += fmt::format("\n# input: {}={}", name, to_string(spec));
  for (const auto& [name, size] : options.groups) comments += fmt::format("\n# groups: {}={}", name, size);
  return comments;
}

std::string size_comments(const ImportReport& report) {
  std::string comments;
  for (const Symbol& symbol : report.symbols)
    comments += fmt::format("\n# dims: {}={}", symbol.name, symbol.value);
  return comments;
}

// Empty for a file that says everything itself, whose key is then its content alone.
std::string identity_comments(const Imported& imported, const ImportOptions& options) {
  std::string comments;
  if (imported.report.chosen != 0) comments += fmt::format("\n# graph: {}", imported.report.chosen);
  if (!imported.named_values) comments += size_comments(imported.report);
  for (const auto& [name, value] : imported.named_values.value_or(NamedValues()))
    comments += fmt::format("\n# dims: {}={}", name, number_text(value));
  return comments + input_and_group_comments(options);
}

std::string own_comments(const ImportReport& report, const ImportOptions& options) {
  std::string comments = size_comments(report);
  for (const RunTimeNumber& number : report.numbers) {
    if (!number.value) continue;
    const double* real = std::get_if<double>(&*number.value);  // it keeps its point, to be read as a float
    comments += fmt::format("\n# dims: {}={}", number.name,
                            real ? fmt::format("{:#}", *real) : number_text(*number.value));
  }
  return comments + input_and_group_comments(options);
}

GraphEntry entry_of(const GraphFolder& folder) {
  constexpr std::string_view kCall = "= torch.ops.";
  try {
    return {.title = folder.title,
            .ops = occurrences(read_content(graph_file_in(folder.path).value_or("")), kCall)};
  } catch (const UserError&) {  // it is reported if that graph is opened
    return {.title = folder.title};
  }
}

Imported import_folder(const std::string& path, ImportOptions options) {
  const std::vector<GraphFolder> folders = list_graph_folders(path);
  if (folders.empty()) {
    throw UserError(path +
                    ": it is a folder with no fx_graph_readable.py in or under it; `fusescope capture` makes "
                    "one that has");
  }
  const int chosen = folders.size() == 1 ? 0 : std::exchange(options.graph, std::nullopt).value_or(0);
  if (chosen < 0 || chosen >= std::ssize(folders))
    throw UserError(
        fmt::format("{}: --graph {}: the folder has graphs 0 to {}", path, chosen, folders.size() - 1));
  const std::string file = graph_file_in(folders[chosen].path).value_or("");
  Imported imported = import_content(read_content(file), file, options);
  if (folders.size() == 1) return imported;
  imported.report.chosen = chosen;
  imported.report.graphs.clear();
  for (const GraphFolder& folder : folders) imported.report.graphs.push_back(entry_of(folder));
  return imported;
}

// So that the planner can add up the bytes of any of them.
void check_total_bytes(const Graph& graph) {
  std::int64_t bytes = 0;
  for (const Node& node : graph.nodes) {
    bytes += std::max(dense_bytes(node.type), storage_bytes(node.type));
    limits::kGraphBytes.check(bytes, graph.file, node.call ? graph.calls[*node.call].line : 0);
  }
}

// What is the same for every format.
Imported completed(Imported imported, const std::string& file, const ImportOptions& options) {
  imported.graph.file = file;
  ImportReport& report = imported.report;
  if (report.graphs.empty()) report.graphs.push_back({.ops = imported.graph.calls.size()});
  if (options.graph && *options.graph != report.chosen) {
    throw UserError(fmt::format("{}: --graph {}: the file has only graph 0", file, *options.graph));
  }
  check_total_bytes(imported.graph);
  check_dims(imported, options);
  apply_inputs(imported.graph, options);
  apply_groups(imported.graph, options);
  imported.graph =
      with_staged_reductions(with_convolution_layouts(with_matmul_layouts(std::move(imported.graph))));
  imported.graph = with_batch_splits(std::move(imported.graph));
  imported.graph = with_updates_in_place(std::move(imported.graph));
  if (auto note = note_on_group_sizes(imported.graph)) report.notes.push_back(std::move(*note));
  note_default_symbols(report);
  imported.identity += identity_comments(imported, options);
  imported.own_text =
      imported.own_text.empty() ? imported.identity : imported.own_text + own_comments(report, options);
  return imported;
}

Imported import_path(const std::string& path, const ImportOptions& options) {
  std::error_code missing;
  if (std::filesystem::is_directory(path, missing)) return import_folder(path, options);
  const std::string start = first_bytes(path);
  if (Archive::has_signature(start)) return completed(pt2::read_archive_file(path, options), path, options);
  const Limit& limit = onnx::is_model(start) ? limits::kOnnxBytes : limits::kTextBytes;
  return import_content(read_content(path, limit), path, options);
}

}  // namespace

Imported import_content(std::string_view content, const std::string& file, const ImportOptions& options) {
  return completed(read_any_format(content, file, options), file, options);
}

Imported import_file(const std::string& path, const ImportOptions& options) {
  try {
    return import_path(path, options);
  } catch (const std::bad_alloc&) {
    throw UserError(path + ": there is not enough memory to read it");
  }
}

}  // namespace fusescope

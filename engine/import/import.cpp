#include "engine/import/import.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <utility>

#include "engine/import/debug_folders.h"
#include "engine/import/fx/reader.h"
#include "engine/import/model/archive.h"
#include "engine/import/onnx/reader.h"
#include "engine/import/pt2/reader.h"
#include "engine/import/read_content.h"
#include "engine/import/scan.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

/// A reader fills in the graph, its symbols (with resolve_symbol) and its notes, and takes the inputs' types
/// from the options. It may leave the identity empty, and the list of graphs too if there is only one.
struct Format {
  bool (*recognises)(std::string_view content);
  Imported (*read)(std::string_view content, const std::string& file, const ImportOptions& options);
};

// The first that recognises a file reads it. FX text has no signature, so it comes last.
constexpr std::array kFormats{
    Format{Archive::has_signature, pt2::read_archive},
    Format{onnx::is_model, onnx::read_model},
    Format{[](std::string_view) { return true; }, fx::read_graph},
};

void check_dims(const Imported& imported, const ImportOptions& options) {
  std::vector<std::string> names;
  for (const Symbol& symbol : imported.report.symbols) names.push_back(symbol.name);
  for (const auto& [name, value] : options.dims) {
    if (std::ranges::count(names, name) > 0) continue;
    throw UserError(fmt::format("{}: --dim {}={}: the graph has {}", imported.graph.file, name, value,
                                names.empty() ? "no symbolic sizes" : "only " + join(names, ", ")));
  }
}

// A reader has taken the types. The ranges mean the same in every format.
void apply_inputs(Graph& graph, const ImportOptions& options) {
  for (const auto& [name, spec] : options.inputs) {
    const auto refuse = [&, &input = name](const std::string& cause) {
      return UserError(fmt::format("{}: --input {}: {}", graph.file, input, cause));
    };
    const auto node = std::ranges::find(graph.nodes, name, &Node::name);
    if (node == graph.nodes.end() || (spec.range && node->op != Op::Input)) {
      std::vector<std::string> names;
      for (const NodeId input : graph.inputs) names.push_back(graph[input].name);
      throw refuse("there is no such input; the graph has " + (names.empty() ? "none" : abridged(names, 12)));
    }
    if (!spec.range) continue;
    const auto [low, high] = *spec.range;
    if (!is_float(node->type.dtype) && (low != std::floor(low) || high != std::floor(high)))
      throw refuse(fmt::format("the range of {} needs whole numbers", to_string(node->type)));
    const auto id = static_cast<NodeId>(node - graph.nodes.begin());
    std::erase_if(graph.ranges, [&](const InputRange& range) { return range.input == id; });
    graph.ranges.push_back({id, low, high});
  }
}

void note_default_symbols(ImportReport& report) {
  const std::vector<std::string> assumed = assumed_values(report.symbols);
  if (assumed.empty()) return;
  report.notes.push_back(
      fmt::format("The file has no values for its symbolic sizes, so these are assumed: {}. --dim sets them.",
                  join(assumed, ", ")));
}

// Empty for a file that says everything itself, whose key is then its content alone.
std::string option_comments(const ImportReport& report, const ImportOptions& options) {
  std::string comments;
  if (report.chosen != 0) comments += fmt::format("\n# graph: {}", report.chosen);
  for (const Symbol& symbol : report.symbols)
    comments += fmt::format("\n# dims: {}={}", symbol.name, symbol.value);
  for (const auto& [name, spec] : options.inputs)
    comments += fmt::format("\n# input: {}={}", name, to_string(spec));
  return comments;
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
  note_default_symbols(report);
  imported.identity += option_comments(report, options);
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
  const auto format = std::ranges::find_if(kFormats, [&](const Format& f) { return f.recognises(content); });
  Imported imported = format->read(content, file, options);
  if (imported.identity.empty()) imported.identity = content;
  return completed(std::move(imported), file, options);
}

Imported import_file(const std::string& path, const ImportOptions& options) {
  try {
    return import_path(path, options);
  } catch (const std::bad_alloc&) {
    throw UserError(path + ": there is not enough memory to read it");
  }
}

Graph load_graph(const std::string& path) { return import_file(path).graph; }

Graph parse_graph(std::string_view content, const std::string& file) {
  return import_content(content, file).graph;
}

}  // namespace fusescope

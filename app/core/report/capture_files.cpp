#include "app/core/report/capture_files.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <ranges>
#include <utility>

#include "engine/import/debug_folders.h"
#include "engine/support/limits.h"
#include "engine/support/parallel.h"
#include "engine/support/scan.h"

namespace fusescope::step {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRecordEnding = ".step.json";
// A trace handler's folder of its own, and that folder's for each run.
constexpr int kDeepestTrace = 2;

std::vector<std::string> files_under(const std::string& folder) {
  std::vector<std::string> files;
  std::error_code unreadable;
  int entries = 0;
  for (fs::recursive_directory_iterator
           entry(folder, fs::directory_options::skip_permission_denied, unreadable),
       end;
       entry != end; entry.increment(unreadable)) {
    limits::kFolderEntries.check(++entries, folder);
    if (entry.depth() == kDeepestTrace) entry.disable_recursion_pending();
    if (entry->is_regular_file(unreadable)) files.push_back(entry->path());
  }
  // So that rank 10 comes after rank 9.
  std::ranges::sort(files, {}, [](const std::string& file) { return std::pair(file.size(), file); });
  return files;
}

bool is_named_as_trace(std::string_view path) {
  return path.ends_with(".trace.json") || path.ends_with(".trace.json.gz");
}

// Empty if it has none.
std::string record_beside(const std::string& trace) {
  if (!is_named_as_trace(trace)) return {};
  const std::string record = trace.substr(0, trace.rfind(".trace.json")) + std::string(kRecordEnding);
  std::error_code missing;
  return fs::is_regular_file(record, missing) ? record : "";
}

std::vector<ProcessFiles> files_in_capture(const std::string& folder) {
  std::vector<ProcessFiles> recorded;
  std::vector<ProcessFiles> loose;
  std::map<std::string, std::string> traces;  // by record
  const std::vector<std::string> files = files_under(folder);
  for (const std::string& file : files | std::views::filter(is_named_as_trace)) {
    loose.push_back({.trace = file});
    traces[record_beside(file)] = file;
  }
  for (const std::string& file : files) {
    if (!file.ends_with(kRecordEnding)) continue;
    recorded.push_back({traces[file], file, true});
    limits::kRanks.check(recorded.size(), folder);
    if (fs::path(file).parent_path() == fs::path(recorded[0].record).parent_path()) continue;
    throw UserError(fmt::format("{}: it holds several captures; name one, such as {}", folder,
                                fs::path(file).parent_path().string()));
  }
  limits::kRanks.check(loose.size(), folder);
  const auto is_measured = [](const ProcessFiles& each) { return !each.trace.empty(); };
  if (std::ranges::any_of(recorded, is_measured)) {
    std::erase_if(recorded, std::not_fn(is_measured));
    return recorded;
  }
  if (recorded.size() == 1) {
    for (ProcessFiles& each : loose) each.record = recorded[0].record;
  }
  return loose.empty() ? recorded : loose;
}

StepGraph graph_in_folder(const OpenOptions& options, const GraphFolder& folder, std::optional<int> index) {
  StepGraph graph{.title = folder.path.filename(), .open = options_for(options.graph, options)};
  graph.open.graph_index = index;
  graph.open.log = options.log;
  graph.open.groups = options.groups;
  return graph;
}

const trace::RecordedGraph* recorded_graph(const trace::StepRecord& record, const fs::path& folder) {
  const auto found = std::ranges::find_if(record.graphs, [&](const trace::RecordedGraph& graph) {
    return folder.lexically_normal().string().ends_with("/" + graph.folder);
  });
  return found == record.graphs.end() ? nullptr : &*found;
}

// Each graph has symbols of its own, and refuses any other.
void open_graph(StepGraph& graph, const std::string& folder, const std::vector<std::string>& dims) {
  OpenOptions own = graph.open;
  own.graph = folder;
  own.graph_index.reset();
  Document document = open_document(own);
  for (const std::string& dim : dims) {
    const auto is_named = [&](const Symbol& symbol) { return symbol.name == before(dim, "="); };
    if (std::ranges::any_of(document.report.symbols, is_named)) own.dims.push_back(dim);
  }
  if (!own.dims.empty()) document = open_document(own);
  graph.open.dims = own.dims;
  graph.sizes_are_known = document.report.symbols.empty() || !own.dims.empty();
  graph.document = std::make_shared<const Document>(std::move(document));
}

}  // namespace

bool is_trace_file(std::string_view path) { return path.ends_with(".json") || path.ends_with(".json.gz"); }

OpenOptions with_capture_of_trace(OpenOptions options) {
  if (!options.trace.empty() || record_beside(options.graph).empty()) return options;
  const fs::path folder = fs::path(options.graph).parent_path();
  options.trace = std::exchange(options.graph, folder.empty() ? "." : folder.string());
  return options;
}

std::string enclosing_capture(const std::string& folder) {
  constexpr int kLevels = 5;
  std::error_code missing;
  fs::path above = fs::weakly_canonical(folder, missing);
  for (int level = 0; level < kLevels; ++level) {
    above = above.parent_path();
    if (fs::is_regular_file(above / "rank0.step.json", missing)) return above;
  }
  return {};
}

std::vector<ProcessFiles> find_process_files(const OpenOptions& options) {
  std::error_code missing;
  if (is_trace_file(options.graph) && options.trace.empty()) return {{.trace = options.graph}};
  const bool is_folder = fs::is_directory(options.graph, missing);
  std::vector<ProcessFiles> found = is_folder ? files_in_capture(options.graph) : std::vector<ProcessFiles>();
  if (options.trace.empty()) return found;
  if (const std::string record = record_beside(options.trace); !record.empty())
    return {{options.trace, record, true}};
  return {{options.trace, found.size() == 1 ? found[0].record : ""}};
}

std::vector<StepGraph> open_graphs(const OpenOptions& options, const trace::StepRecord& record,
                                   std::vector<std::string>& notes) {
  if (is_trace_file(options.graph)) return {};
  std::error_code missing;
  if (!fs::is_directory(options.graph, missing))
    return {{.title = fs::path(options.graph).filename(),
             .open = options,
             .document = std::make_shared<const Document>(open_document(options))}};
  const std::vector<GraphFolder> folders = list_graph_folders(options.graph);
  const bool is_listed = std::ranges::any_of(
      folders, [&](const GraphFolder& each) { return recorded_graph(record, each.path) != nullptr; });
  std::vector<StepGraph> graphs;
  std::vector<const GraphFolder*> chosen;
  for (int index = 0; index < std::ssize(folders); ++index) {
    if (is_listed && recorded_graph(record, folders[index].path) == nullptr) continue;
    graphs.push_back(
        graph_in_folder(options, folders[index], folders.size() > 1 ? std::optional(index) : std::nullopt));
    chosen.push_back(&folders[index]);
  }
  std::vector<std::string> errors(graphs.size());
  parallel_for(graphs.size(), [&](std::size_t i) {
    std::vector<std::string> dims;
    const trace::RecordedGraph* recorded = recorded_graph(record, chosen[i]->path);
    if (recorded != nullptr) graphs[i].module = recorded->module;
    if (recorded != nullptr && recorded->backend && recorded->backend->is_ours)
      graphs[i].our_launches = recorded->backend->launches;
    if (recorded != nullptr && recorded->dims) {
      for (const auto& [symbol, value] : *recorded->dims) dims.push_back(fmt::format("{}={}", symbol, value));
    }
    dims.insert(dims.end(), options.dims.begin(), options.dims.end());
    try {
      open_graph(graphs[i], chosen[i]->path, dims);
    } catch (const UserError& error) {
      errors[i] = error.what();
    }
  });
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    if (!errors[i].empty())
      notes.push_back(fmt::format("The graph {} is left out: {}.", graphs[i].title, errors[i]));
  }
  return graphs;
}

}  // namespace fusescope::step

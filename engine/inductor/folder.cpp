#include "engine/inductor/folder.h"

#include <algorithm>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>

#include "engine/import/fx/dump_text.h"
#include "engine/inductor/allocations.h"
#include "engine/inductor/sources.h"
#include "engine/support/json_limits.h"
#include "engine/support/read_content.h"
#include "engine/support/text.h"

namespace fusescope::inductor {
namespace {

using Path = std::filesystem::path;

// From a graph's folder up to the one that `capture` made.
constexpr int kLogLevels = 5;

bool is_file(const Path& path) {
  std::error_code missing;
  return std::filesystem::is_regular_file(path, missing);
}

// Nobody named these files, so a pipe among them is not waited for.
std::string read_text(const Path& path) {
  if (std::error_code missing; std::filesystem::is_other(path, missing))
    throw UserError(path.string() + ": it is not a regular file");
  return fx::plain_text(read_content(path), path);
}

// Newer files hold several mappings, and older ones this alone.
Provenance read_provenance_file(const Path& path) {
  const std::string text = read_text(path);
  check_json_limits(text, path);
  const nlohmann::json json = nlohmann::json::parse(text);
  return has(path.filename().string(), "mappings") ? json.value("cppCodeToPost", Provenance())
                                                   : json.get<Provenance>();
}

std::string nearest_log(Path folder) {
  for (int level = 0; level < kLogLevels; ++level, folder = folder.parent_path()) {
    if (is_file(folder / "torch_logs.txt")) return folder / "torch_logs.txt";
  }
  return {};
}

// "model__3_backward_7.2" has the kind "_backward", and is the backward of "model__3".
std::string_view pair_name(std::string_view folder, std::string_view kind) {
  return has(folder, kind) ? folder.substr(0, folder.rfind(kind)) : "";
}

class FolderReader {
 public:
  FolderReader(const Graph& graph, Path folder)
      : graph_(graph), names_(graph), folder_(std::move(folder)), name_(folder_.filename()) {
    record_.folder = folder_;
    findings_.is_backward = has(name_, "_backward");
  }

  Findings run(const std::vector<Symbol>& symbols, const std::string& named_log) && {
    read_files();
    link_partner(symbols);
    if (!named_log.empty()) {
      read_log(named_log, true);
    } else if (const std::string log = nearest_log(folder_); !log.empty()) {
      noting_failure([&] { read_log(log, false); });
    }
    if (findings_.is_backward && record_.donation_source.empty()) infer_donation();
    match(graph_, sources_, record_);
    record_.memory = plan_memory(graph_, symbols, sources_, record_,
                                 findings_.is_backward ? findings_.saved : std::vector<SavedTensor>());
    return std::move(findings_);
  }

 private:
  void note(std::string sentence) { record_.notes.push_back(std::move(sentence)); }

  void noting_failure(const std::function<void()>& read) {
    try {
      read();
    } catch (const UserError& error) {
      note(fmt::format("Left out: {}.", error.what()));
    } catch (const nlohmann::json::exception&) {
      note("The provenance file is left out: it is not the JSON that PyTorch writes.");
    }
  }

  void read_files() {
    noting_failure([&] {
      sources_.wrapper = parse_wrapper(read_text(folder_ / "output_code.py"));
      if (!sources_.wrapper.has_call)
        note(
            "output_code.py has no call() in Python, so its kernels are unknown. A C++ wrapper is not read.");
    });
    if (sources_.wrapper.subgraphs > 0) note("The kernels of subgraphs, as for torch.cond, are not listed.");
    noting_failure([&] { sources_.ir = parse_scheduler_ir(read_text(folder_ / "ir_post_fusion.txt")); });
    for (const char* name : {"inductor_provenance_tracking_node_mappings.json",
                             "inductor_generated_kernel_to_post_grad_nodes.json",
                             "inductor_triton_kernel_to_post_grad_nodes.json"}) {
      if (!sources_.provenance.empty() || !is_file(folder_ / name)) continue;
      noting_failure([&] { sources_.provenance = read_provenance_file(folder_ / name); });
    }
    if (Path(graph_.file).filename() != "fx_graph_transformed.py") {
      note(
          "Inductor scheduled fx_graph_transformed.py, whose nodes may differ from this file's. Open the "
          "folder to see that graph.");
    }
  }

  void link_partner(const std::vector<Symbol>& symbols) {
    const std::string_view own_kind = findings_.is_backward ? "_backward" : "_forward";
    const std::string_view other_kind = findings_.is_backward ? "_forward" : "_backward";
    if (!has(name_, own_kind)) return;
    std::error_code unreadable;
    for (const auto& entry : std::filesystem::directory_iterator(folder_.parent_path(), unreadable)) {
      const std::string other = entry.path().filename();
      if (has(other, other_kind) && pair_name(other, other_kind) == pair_name(name_, own_kind))
        findings_.partner = std::max(findings_.partner, entry.path().string());
    }
    if (findings_.partner.empty()) {
      return note(fmt::format("Its {}'s folder is not beside it, so the saved tensors are not listed.",
                              other_kind.substr(1)));
    }
    noting_failure([&] {
      const Graph partner = load_partner(symbols);
      findings_.saved =
          findings_.is_backward ? saved_tensors(partner, graph_) : saved_tensors(graph_, partner);
    });
  }

  // The sizes that the two graphs share must agree.
  Graph load_partner(const std::vector<Symbol>& symbols) const {
    Imported partner = import_file(findings_.partner);
    ImportOptions options;
    for (const Symbol& theirs : partner.report.symbols) {
      const auto ours = std::ranges::find(symbols, theirs.name, &Symbol::name);
      if (ours != symbols.end() && ours->value != theirs.value) options.dims[ours->name] = ours->value;
    }
    return options.dims.empty() ? std::move(partner.graph) : import_file(findings_.partner, options).graph;
  }

  // 2 for this very folder, 1 for one of its name in another run, and 0 when the log names none.
  int likeness(const std::string& logged) const {
    if (logged.empty()) return 0;
    const auto run_of = [](const Path& folder) { return folder.parent_path().parent_path().filename(); };
    return Path(logged).filename() != name_ ? -1 : run_of(logged) == run_of(folder_) ? 2 : 1;
  }

  template <typename Entry, typename Fits>
  const Entry* best_of(const std::vector<Entry>& entries, const Fits& fits) const {
    const Entry* best = nullptr;
    for (const Entry& entry : entries) {
      if (likeness(entry.folder) >= (best != nullptr ? likeness(best->folder) : 0) && fits(entry))
        best = &entry;
    }
    return best;
  }

  // Every graph has an op0, so a log is this graph's only if it has the same ops, made of this graph's nodes.
  bool is_ours(const FusionLog& log) const {
    std::size_t ops = 0;
    for (const IrGroup& group : sources_.ir.groups) {
      for (const std::string& op : group.ops) ops += log.origins.contains(op) ? 1 : 0;
    }
    if (likeness(log.folder) > 0 && (ops == log.origins.size() || likeness(log.folder) == 2)) return true;
    return ops > 0 && ops == log.origins.size() && std::ranges::all_of(log.origins, [&](const auto& entry) {
             return entry.second.empty() || !names_.computed_by(entry.second).empty();
           });
  }

  void read_log(const std::string& file, bool is_named) {
    const Log log = parse_log(fx::plain_text(read_content(file), file));
    if (const FusionLog* fusion = best_of(log.graphs, [&](const FusionLog& each) { return is_ours(each); })) {
      sources_.log = *fusion;
      record_.log = file;
      record_.refusals = fusion->refusals;
    } else if (is_named) {
      note(file + " has no TORCH_LOGS=fusion lines for this graph.");
    }
    if (!findings_.is_backward) return;
    const int id = trailing_number(pair_name(name_, "_backward"));
    const Names& inputs = sources_.wrapper.inputs;
    const LoggedDonation* donation = best_of(log.donations, [&](const LoggedDonation& each) {
      return each.graph == id && std::ranges::all_of(each.inputs, [&](int input) {
               return input >= 0 && input < std::ssize(inputs);
             });
    });
    if (donation == nullptr) return;
    record_.donation_source = "the log's bw_donated_idxs";
    record_.donation_is_logged = true;
    for (const int input : donation->inputs) {
      if (const std::optional<NodeId> node = names_.value_of(inputs[input])) record_.donated.push_back(*node);
    }
  }

  void infer_donation() {
    if (findings_.saved.empty()) return;
    record_.donation_source = "the forward graph, by autograd's rule since PyTorch 2.6";
    for (const SavedTensor& tensor : findings_.saved) {
      if (!tensor.is_shared) record_.donated.push_back(tensor.in_backward);
    }
    std::ranges::sort(record_.donated);
  }

  const Graph& graph_;
  const NodeLookup names_;
  const Path folder_;
  const std::string name_;
  Sources sources_;
  Findings findings_;
  Record& record_ = findings_.record;
};

}  // namespace

std::optional<Findings> read_debug_folder(const Graph& graph, const std::vector<Symbol>& symbols,
                                          const std::string& log) {
  std::error_code unknown;
  const Path file = std::filesystem::absolute(graph.file, unknown).lexically_normal();
  const bool is_graph_of_folder = file.filename().string().starts_with("fx_graph_");
  const Path folder = file.parent_path();
  if (!is_graph_of_folder || !(is_file(folder / "output_code.py") || is_file(folder / "ir_post_fusion.txt")))
    return std::nullopt;
  return FolderReader(graph, folder).run(symbols, log);
}

void apply_donations(const Findings& findings, Imported& imported) {
  Graph& graph = imported.graph;
  if (!findings.record.donation_is_logged || graph.donated) return;
  std::vector<NodeId> donated = findings.record.donated;
  std::ranges::sort(donated);
  imported.own_text.insert(0, fmt::format("# donated: {}\n", join(names_of(graph, donated), ", ")));
  graph.donated = std::move(donated);
}

}  // namespace fusescope::inductor

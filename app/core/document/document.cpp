#include "app/core/document/document.h"

#include "app/core/document/call_origins.h"
#include "app/core/document/schedule_file.h"
#include "engine/cut/cut_out.h"
#include "engine/graph/batch_splits.h"
#include "engine/import/import.h"
#include "engine/inductor/folder.h"
#include "engine/inductor/follow.h"
#include "engine/layers/like.h"
#include "engine/support/error.h"
#include "engine/support/read_content.h"
#include "engine/support/text.h"
#include "profiler/store/sweep.h"
#include "profiler/support/hash.h"
#include "profiler/support/safetensors.h"

namespace fusescope {
namespace {

ImportOptions import_options(const OpenOptions& options) {
  ImportOptions result{.graph = options.graph_index};
  const auto add_each = [&](const char* flag, const std::vector<std::string>& texts, const auto& add) {
    for (const std::string& text : texts) {
      try {
        add(result, text);
      } catch (const UserError& error) {
        throw UserError(fmt::format("{} {}: {}", flag, text, error.what()));
      }
    }
  };
  add_each("--dim", options.dims, add_dims);
  add_each("--input", options.inputs, add_input);
  add_each("--group", options.groups, add_groups);
  return result;
}

/// No device is started yet, so the kernel is the one that the default target gives.
void keep_only(const std::string& node, const Program& whole, std::string& identity, Document& document) {
  CutOut cut = cut_out(whole, node);
  const auto graph = std::make_shared<const Graph>(std::move(cut.graph));
  Planner planner(*graph, {});
  RemappedSchedule remapped = without_refused(planner, {.schedule = cut.schedule});
  cut.rest.decisions.merge(remapped.dropped.refused.decisions);
  for (const std::string& change : remapped.changes) document.warnings.push_back("--only " + change);
  remapped = with_legal_again(planner, {.schedule = remapped.schedule, .dropped = document.dropped});
  document.whole = std::make_shared<const WholeGraph>(WholeGraph{document.graph, std::move(cut.rest)});
  document.graph = graph;
  const std::string comment = fmt::format("\n# only: {}\n", hash_of({cut.key}));
  identity += comment;
  document.graph_content += comment;
  document.schedule = std::move(remapped.schedule);
  document.dropped = std::move(remapped.dropped);
  document.debug = nullptr;  // it speaks of the whole graph's nodes
}

/// A kernel that is cut out has no layers, so it takes each "like:" under its own nodes' names.
void add_own_repeats(const Graph& whole, const Graph& part, Schedule& schedule) {
  for (const auto& [key, value] : with_repeats_named(whole, schedule).decisions) {
    if (carries_over(whole, part, {key, value})) schedule.decisions.emplace(key, value);
  }
}

void take_decisions(const OpenOptions& options, Planner& planner, Document& document) {
  RemappedSchedule remapped;
  if (options.from_inductor) {
    inductor::Followed followed = follow_inductor(document, {});
    if (!options.only.empty() && followed.gaps.size() > 1) {
      followed.gaps = {fmt::format(
          "{} of Inductor's choices for the whole graph are not followed; they are listed without --only",
          followed.gaps.size())};
    }
    remapped = {std::move(followed.schedule), std::move(followed.gaps)};
  } else if (!options.schedule.empty()) {
    remapped = load_schedule(options.schedule, *document.graph);
    if (remapped.is_from_other_version) remapped = without_refused(planner, std::move(remapped));
  }
  for (const std::string& text : options.decisions) {
    const Decision decision = parse_decision(text);
    remapped.schedule = with_decision(std::move(remapped.schedule), decision);
    if (decision.value == kAuto) forget_dropped(remapped.dropped, decision.key);
  }
  remapped = with_legal_again(planner, std::move(remapped));
  document.schedule = std::move(remapped.schedule);
  document.dropped = std::move(remapped.dropped);
  document.warnings.insert(document.warnings.end(), remapped.changes.begin(), remapped.changes.end());
}

}  // namespace

inductor::Followed follow_inductor(const Document& document, const Target& target) {
  if (!document.debug || document.debug->record.steps.empty()) {
    throw UserError(document.graph->file +
                    ": Inductor's schedule is known only for a TORCH_COMPILE_DEBUG folder with an "
                    "output_code.py; `fusescope capture` makes one");
  }
  return inductor::follow(*document.graph, document.debug->record, target);
}

std::string read_data_option(const std::string& path) {
  if (path.empty()) return {};
  std::string data = read_content(path, limits::kDataBytes);
  if (data.empty()) throw UserError(path + ": the data file is empty");
  return data;
}

Document open_document(const OpenOptions& options) {
  Document document{.data_file = options.data, .data = read_data_option(options.data)};
  ImportOptions importing = import_options(options);
  if (!document.data.empty()) importing.data = view_safetensors(document.data, options.data);
  Imported imported = import_file(options.graph, importing);
  if (auto findings = inductor::read_debug_folder(imported.graph, imported.report.symbols, options.log)) {
    const bool had_donations = imported.graph.donated.has_value();
    const std::size_t nodes = imported.graph.nodes.size();
    inductor::apply_donations(*findings, imported);
    // The import does this for a file that names them itself.
    if (!had_donations) imported.graph = with_batch_splits(std::move(imported.graph));
    if (imported.graph.nodes.size() != nodes)
      findings = inductor::read_debug_folder(imported.graph, imported.report.symbols, options.log).value();
    read_call_origins(imported.graph, findings->record);
    document.debug = std::make_shared<const inductor::Findings>(std::move(*findings));
  } else if (!options.log.empty()) {
    document.warnings.push_back(options.log +
                                " is not used: the graph is not from a TORCH_COMPILE_DEBUG folder");
  }
  document.graph = std::make_shared<const Graph>(std::move(imported.graph));
  document.graph_content = std::move(imported.own_text);
  document.report = std::move(imported.report);
  Planner planner(*document.graph, {});
  take_decisions(options, planner, document);
  if (!options.only.empty())
    keep_only(options.only, *planner.plan(document.schedule), imported.identity, document);
  document.graph_hash = hash_of_graph(imported.identity);
  return document;
}

RemappedSchedule save_decisions(const std::string& path, const Document& document, const Schedule& schedule,
                                const AnchoredSchedule& dropped) {
  RemappedSchedule saved{.schedule = schedule, .dropped = dropped};
  const Graph& graph = document.whole_graph();
  if (document.whole) {
    saved.schedule.decisions.insert(document.whole->rest.decisions.begin(),
                                    document.whole->rest.decisions.end());
    Planner planner(graph, {});
    saved = without_refused(planner, std::move(saved));
  }
  save_schedule(path, graph, saved.schedule, saved.dropped);
  return saved;
}

std::string describe_save(const RemappedSchedule& saved, const std::string& path) {
  const std::size_t dropped =
      saved.dropped.schedule.decisions.size() + saved.dropped.refused.decisions.size();
  return fmt::format("Saved {} to {}{}", counted(saved.schedule.decisions.size(), "decision"), path,
                     dropped > 0 ? fmt::format(", and {} more that this graph does not use", dropped) : "");
}

RemappedSchedule load_decisions(const std::string& path, const Document& document) {
  RemappedSchedule remapped = load_schedule(path, document.whole_graph());
  if (document.whole) add_own_repeats(*document.whole->graph, *document.graph, remapped.schedule);
  std::erase_if(remapped.schedule.decisions, [&](const auto& entry) {
    if (!document.whole || carries_over(*document.whole->graph, *document.graph, {entry.first, entry.second}))
      return false;
    remapped.dropped.schedule.decisions.insert(entry);
    return true;
  });
  Planner planner(*document.graph, {});
  return with_legal_again(planner, std::move(remapped));
}

}  // namespace fusescope

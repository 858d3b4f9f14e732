#include "app/workspace/parts/documents.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "app/workspace/shared/python_program.h"
#include "engine/import/debug_folders.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope {

namespace {

/// The options' graph and data, with no decisions.
Document open_without_decisions(OpenOptions options) {
  if (options.only.empty()) {  // or else they say which kernel is cut out
    options.schedule.clear();
    options.decisions.clear();
    options.from_inductor = false;
  }
  Document document = open_document(options);
  document.schedule = {};
  return document;
}

/// Adds the `pending` entries, and the baseline and the newest entries of `before`, to the new history.
/// Returns those that do not fit its graph whole, to be tried on the next version.
std::vector<AnchoredEntry> remap_history(const Snapshot& before, std::vector<AnchoredEntry> pending,
                                         HistoryBuilder& builder) {
  constexpr std::size_t kMostEntriesKept = 32;  // each is planned again, and a reload should stay quick
  const bool baseline_is_pending = std::ranges::any_of(pending, &AnchoredEntry::is_baseline);
  const std::vector<HistoryEntry>& history = before.history->entries();
  for (std::size_t at = 0; at < history.size(); ++at) {
    const HistoryEntry& entry = history[at];
    const bool is_baseline = at == before.baseline.entry && !baseline_is_pending;
    if (!is_baseline && at + kMostEntriesKept < history.size()) continue;
    pending.push_back({anchor_schedule(*before.graph, entry.schedule), entry.label,
                       history[entry.parent.value_or(0)].schedule, is_baseline});
  }

  std::map<decltype(Schedule::decisions), Schedule> renamed;  // the added ones, by their old decisions
  std::erase_if(pending, [&](const AnchoredEntry& entry) {
    const RemappedSchedule remapped = remap_schedule(builder.planner.graph(), entry.decisions);
    if (!remapped.dropped.schedule.decisions.empty()) return false;
    try {
      const std::size_t added = builder.add(entry.label, remapped.schedule, renamed[entry.parent.decisions]);
      if (entry.is_baseline) builder.baseline = added;
    } catch (const UserError&) {
      return false;
    }
    renamed[entry.decisions.schedule.decisions] = remapped.schedule;
    return true;
  });
  return pending;
}

}  // namespace

void Documents::apply(const command::Open& open) {
  OpenOptions options = open.options;
  const auto document = std::make_shared<const Document>(
      steps_.opens_step() ? open_any_of_step(options) : open_or_ask_for_types(options));
  HistoryBuilder builder{{*document->graph, keeps_device(options) ? shared_.current()->target : Target{}}};
  builder.add("Opened", document->schedule);

  const RemappedSchedule kept = files_.autosaved(*document, Autosave::Latest, builder.planner);
  const AnchoredSchedule autosaved = anchor_schedule(*document->graph, kept.schedule, kept.dropped);
  const bool has_own = !options.schedule.empty() || !options.decisions.empty() || options.from_inductor;
  const bool displaces = has_own && !autosaved.schedule.decisions.empty() &&
                         (autosaved.schedule != document->schedule || !autosaved.refused.decisions.empty());
  const Schedule displaced =
      displaces ? kept.schedule : files_.autosaved(*document, Autosave::Displaced, builder.planner).schedule;
  if (!displaced.decisions.empty()) builder.add("Autosaved decisions", displaced);
  replace_graph(options, document, builder, has_own ? RemappedSchedule() : kept, "Restored");

  pending_.clear();
  files_.dropped = options.schedule.empty() ? kept.dropped : document->dropped;
  files_.mark_saved(options.schedule, document->schedule);
  if (displaces) files_.autosave(Autosave::Displaced, autosaved);
  if (displaces && !displaced.decisions.empty())
    shared_.warn({"Your autosaved decisions for this graph are in the History."});
  if (watches_) apply(command::WatchFile{});
}

Document Documents::open_or_ask_for_types(const OpenOptions& options) {
  shared_.publish([](Snapshot& next) { next.untyped = nullptr; });
  try {
    return open_document(options);
  } catch (const MissingTypes& error) {
    if (is_python_program(options.graph)) throw NeedsCapture(options.graph);
    const auto untyped = std::make_shared<const UntypedInputs>(UntypedInputs{options, error.inputs});
    shared_.publish([&](Snapshot& next) { next.untyped = untyped; });
    throw;
  } catch (const UserError&) {
    if (is_python_program(options.graph)) throw NeedsCapture(options.graph);
    throw;
  }
}

Document Documents::open_any_of_step(OpenOptions& options) {
  try {
    return open_or_ask_for_types(options);
  } catch (const UserError&) {
    const auto count = std::ssize(list_graph_folders(options.graph));
    for (int index = 1; index < count; ++index) {
      options.graph_index = index;
      try {
        return open_document(options);
      } catch (const UserError&) {
        continue;  // the report's notes say why
      }
    }
    throw;
  }
}

void Documents::apply(const command::Reload&) {
  const auto state = shared_.opened();
  shared_.publish([](Snapshot& next) { remove_messages(next, Message::Topic::File); });
  if (reload(state->options)) return;
  for (const auto& kernel : state->own_kernels) kernels_.reread(kernel->file.name);
}

void Documents::apply(const command::SetData& set) {
  const auto state = shared_.opened();
  OpenOptions options = state->options;
  options.data = set.path;
  const ImportReport& report = state->document->report;
  const bool may_resize = !report.symbols.empty() || !report.numbers.empty();  // the data gives their values
  if (may_resize && reload(options)) return;
  const auto document = std::make_shared<Document>(*state->document);
  document->data_file = set.path;
  document->data = read_data_option(set.path);
  shared_.change(Change::Conditions, [&](Snapshot& next) {
    next.options = options;
    next.document = document;
  });
}

void Documents::apply(const command::WatchFile&) {
  constexpr int kQuietPolls = 3;  // a program may take a while to write a graph
  watches_ = true;
  const auto graph = shared_.current()->graph;
  if (!graph) return;
  const auto changed = [this] { shared_.post([this] { apply(command::Reload{}); }, Message::Topic::File); };
  shared_.poller.add("graph", file_watch(graph->file, kQuietPolls, changed));
}

void Documents::apply(const command::PinBaseline&) {
  for (AnchoredEntry& entry : pending_) entry.is_baseline = false;
}

bool Documents::reload(const OpenOptions& options) {
  const auto state = shared_.current();
  const auto document = std::make_shared<const Document>(open_without_decisions(options));
  if (document->graph_hash == state->document->graph_hash && document->data == state->document->data)
    return false;
  HistoryBuilder builder{{*document->graph, state->target}};
  builder.add("Reloaded", {});
  std::vector<AnchoredEntry> pending = remap_history(*state, pending_, builder);
  const RemappedSchedule kept =
      without_refused(builder.planner, remap_schedule(*document->graph, files_.anchored()));
  replace_graph(options, document, builder, kept, "Kept");

  pending_ = std::move(pending);
  files_.dropped = kept.dropped;
  shared_.say({.text = "Reloaded " + state->graph->file, .topic = Message::Topic::File});
  return true;
}

bool Documents::keeps_device(const OpenOptions& options) const {
  const auto runner_of = [](const OpenOptions& each) {
    return std::tie(each.device, each.ranks, each.workers, each.store);
  };
  return shared_.device && runner_of(shared_.current()->options) == runner_of(options);
}

void Documents::replace_graph(const OpenOptions& options, const std::shared_ptr<const Document>& document,
                              HistoryBuilder& builder, const RemappedSchedule& kept, std::string_view verb) {
  const std::size_t count = kept.schedule.decisions.size();
  const bool adds_entry = count > 0 && !builder.find(kept.schedule);
  const std::string label = fmt::format("{} {}", verb, counted(count, "decision"));
  History& history = builder.history;
  history.go_to(count > 0 ? builder.add(label, kept.schedule) : 0);
  const auto program = builder.planner.plan(history.now().schedule);
  const std::size_t pinned = builder.baseline.value_or(history.current());
  const Schedule& pinned_schedule = history.entries()[pinned].schedule;
  const Baseline baseline{pinned, pinned_schedule, builder.planner.plan(pinned_schedule)};
  const auto kernels = read_own_kernels(options);
  const bool keep_device = keeps_device(options);
  if (!keep_device) shared_.device = std::make_shared<SharedRunner>(options);

  shared_.change(Change::Graph, [&](Snapshot& next) {
    next = Snapshot{.options = options,
                    .document = document,
                    .graph = document->graph,
                    .schedule = history.now().schedule,
                    .program = program,
                    .target = builder.planner.target(),
                    .device = keep_device ? next.device : std::nullopt,
                    .step = next.step,
                    .schedule_file = next.schedule_file,
                    .baseline = baseline,
                    .own_kernels = kernels,
                    .auto_run = next.auto_run,
                    .planning = next.planning};
    change_history(next, [&](History& empty) { empty = history; });
    if (adds_entry) add_message(next, {.text = label + ". Undo takes them away."});
    add_warning(next, document->warnings);
    add_warning(next, kept.changes);
  });
}

std::optional<std::size_t> HistoryBuilder::find(const Schedule& schedule) const {
  const auto found = std::ranges::find(history.entries(), schedule, &HistoryEntry::schedule);
  if (found == history.entries().end()) return std::nullopt;
  return static_cast<std::size_t>(found - history.entries().begin());
}

std::size_t HistoryBuilder::add(const std::string& label, const Schedule& schedule, const Schedule& parent) {
  if (const auto found = find(schedule)) return *found;
  const auto program = planner.plan(schedule);
  if (!history.entries().empty()) history.go_to(find(parent).value_or(0));
  history.add(label, schedule, *program);
  return history.current();
}

}  // namespace fusescope

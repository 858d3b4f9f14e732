#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>

#include "app/cli/commands.h"
#include "app/cli/json.h"
#include "app/cli/terminal.h"
#include "app/core/files/bundled.h"
#include "app/core/files/sweep_files.h"
#include "app/core/run/stored_best.h"
#include "app/core/run/sweep_view.h"
#include "engine/explain/shape_space.h"
#include "engine/support/text.h"
#include "profiler/store/store.h"
#include "profiler/store/sweep_file.h"

namespace fusescope::cli {
namespace {

constexpr std::size_t kTrialsShown = 8;
constexpr std::size_t kFailuresShown = 4;

std::string kind_of(const SweepSetup& setup) {
  if (!setup.measured) return "estimate";
  return setup.recorded ? "recorded" : "measured";
}

std::string time_cell(std::optional<double> time) { return time ? format_time(*time) : ""; }

std::string change_from(std::optional<double> baseline, std::optional<double> time) {
  return time && baseline ? format_change(*time, *baseline) : "";
}

bool has_failed(const SweepTrial& trial) {
  using enum TrialStatus;
  return trial.status == Wrong || trial.status == CompileError || trial.status == Fault ||
         trial.status == Hang;
}

std::string title_of(const TrialSet& set) {
  std::map<TrialStatus, std::size_t> counts;
  for (const TrialView& view : set.trials) ++counts[view.trial->status];
  std::vector<std::string> parts;
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, name_of(status)));
  const SweepTrial& first = *set.trials[0].trial;
  if (!first.kernel) return "The whole graph: " + join(parts, ", ");
  return fmt::format("{} ({}, {}): {}", first.name, first.kernel->family,
                     fmt::join(first.kernel->sizes, " x "), join(parts, ", "));
}

Table trial_table(bool measured) {
  std::vector<Table::Column> columns{
      {"#", kRight}, {"stage"}, {measured ? "time" : "estimate", kRight}, {"status"}};
  for (const Knob knob : launch_knobs()) columns.push_back({std::string(name_of(knob)), kRight});
  columns.insert(columns.end(), {{"registers", kRight}, {"peak memory", kRight}, {"trial"}});
  return Table(std::move(columns));
}

void add_trial_row(Table& table, const TrialView& view) {
  const SweepTrial& trial = *view.trial;
  std::vector<std::string> cells{std::to_string(view.number), trial.stage, time_cell(view.time),
                                 std::string(name_of(trial.status))};
  for (const Knob knob : launch_knobs())
    cells.push_back(trial.knobs.contains(knob) ? spell_knob(knob, trial.knobs.at(knob)) : "");
  const std::string change = trial.name.empty() ? describe_schedule(trial.schedule) : trial.name;
  cells.insert(cells.end(), {trial.registers ? std::to_string(*trial.registers) : "",
                             trial.peak_bytes && !trial.kernel ? format_bytes(*trial.peak_bytes) : "",
                             trial.kernel ? "" : change});
  table.add_row(std::move(cells));
  if (!trial.reason.empty()) table.add_detail(trial.reason.substr(0, trial.reason.find('\n')));
}

/// Ranked, with the failures last. Returns how many trials it left out.
std::size_t print_trials(const Sweep& sweep, TrialSet set, bool every_trial) {
  const std::string title = title_of(set);
  std::ranges::stable_sort(set.trials, {}, [](const TrialView& view) {
    return std::pair(has_failed(*view.trial), view.time.value_or(HUGE_VAL));
  });
  Table table = trial_table(sweep.setup.measured);
  std::size_t ranked = 0;
  std::size_t failures = 0;
  std::size_t left_out = 0;
  for (const TrialView& view : set.trials) {
    if (every_trial || (has_failed(*view.trial) ? ++failures <= kFailuresShown : ++ranked <= kTrialsShown)) {
      add_trial_row(table, view);
    } else {
      ++left_out;
    }
  }
  print();
  print(title);
  table.print();
  return left_out;
}

void print_best(const SweepBest& best, bool measured) {
  std::vector<std::string> facts;
  if (best.best_us) facts.push_back(format_time(*best.best_us) + (measured ? "" : " (estimate)"));
  if (const std::string change = change_from(best.baseline_us, best.best_us); !change.empty()) {
    facts.push_back(
        fmt::format("{} from {}{}", change, measured ? "" : "an estimated ", format_time(*best.baseline_us)));
  }
  if (best.peak_bytes) facts.push_back("peak memory " + format_bytes(*best.peak_bytes));
  facts.emplace_back(name_of(best.status));
  print((measured ? "Best:      " : "Estimate:  ") + join(facts, ", "));
  print("           " + describe_schedule(best.schedule));
  if (best.status == TrialStatus::Partial)
    print(
        "           If it is partial for an opaque op, whose time is not known, each total is a lower "
        "bound.");
}

void print_setup(const Sweep& sweep) {
  const SweepSetup& setup = sweep.setup;
  std::vector<std::string> device{setup.device, setup.driver.empty() ? "" : "driver " + setup.driver,
                                  setup.compiler, setup.ranks > 1 ? counted(setup.ranks, "rank") : ""};
  std::erase(device, "");
  print("Graph:     " + setup.graph_file);
  print("Device:    " + join(device, ", "));
  print(fmt::format("Search:    {}, seed {}: {}", setup.strategy, setup.seed,
                    counted(sweep.trials.size(), "trial")));
  print(fmt::format("Started:   {} ({})", sweep.started_at, sweep.finished_at ? "finished" : "not finished"));
  if (!setup.measured) {
    print("Times:     the cost model's estimates. Nothing was measured.");
  } else {
    print(fmt::format("Times:     {} with a {} cache",
                      setup.recorded ? "recorded on that device" : "measured", name_of(setup.cache)));
  }
}

void print_sweep_list(const std::vector<StoredSweep>& sweeps) {
  Table table({{"id", kRight},
               {"started"},
               {"device"},
               {"strategy"},
               {"trials", kRight},
               {"best", kRight},
               {"change", kRight},
               {"kind"},
               {"state"},
               {"check"},
               {"graph"}});
  for (const StoredSweep& stored : sweeps) {
    const Sweep& sweep = stored.sweep;
    const SweepBest best = sweep.best.value_or(SweepBest{});
    table.add_row({std::to_string(std::int64_t(stored.id)),
                   sweep.started_at.substr(0, sweep.started_at.find('T')), sweep.setup.device,
                   sweep.setup.strategy, std::to_string(stored.trial_ids.size()),
                   (best.best_us && !sweep.setup.measured ? "~" : "") + time_cell(best.best_us),
                   change_from(best.baseline_us, best.best_us), kind_of(sweep.setup),
                   sweep.finished_at ? "finished" : "unfinished",
                   sweep.best ? std::string(name_of(best.status)) : "", sweep.setup.graph_file});
  }
  table.print();
}

/// What it is of, its answer, and each kernel's trials, fastest first: all, or the first few and the
/// failures.
void print_sweep(const Sweep& sweep, bool every_trial) {
  print_setup(sweep);
  if (sweep.best) print_best(*sweep.best, sweep.setup.measured);
  std::size_t left_out = 0;
  for (const TrialSet& set : trial_sets(sweep)) left_out += print_trials(sweep, set, every_trial);
  if (left_out > 0) print(fmt::format("\n--all shows {}.", counted(left_out, "more trial")));
}

namespace fs = std::filesystem;

/// So that a command that is suggested works on the same store.
std::string store_option(const Arguments& arguments) {
  return arguments.open.store.empty() ? "" : " --store " + shell_quoted(arguments.open.store);
}

void print_first_steps(const Arguments& arguments) {
  const std::optional<fs::path> folder = bundled_folder("sweeps");
  print(fmt::format("There are no sweeps in {}.", store_path(arguments.open.store)));
  print("`fusescope tune GRAPH` makes one. To explore sweeps recorded on an H100, which needs no GPU:");
  print(fmt::format("  fusescope sweeps import {}/*.json{}{}", shell_quoted(folder.value_or("assets/sweeps")),
                    store_option(arguments), folder ? "" : "    # in Fusescope's source folder"));
}

struct NamedSweep {
  std::optional<SweepId> id;  ///< Empty for a file's.
  Sweep sweep;
};

NamedSweep find_named_sweep(const Arguments& arguments) {
  const std::string& name = arguments.sweeps.name;
  if (name.find_first_not_of("0123456789") != std::string::npos) return {std::nullopt, read_sweep_file(name)};
  std::int64_t id = 0;  // no sweep has it, so it also stands for a number that is too large
  std::from_chars(name.data(), name.data() + name.size(), id);
  const std::string path = store_path(arguments.open.store);
  std::optional<Store> store = open_store_if_any(path);
  std::optional<StoredSweep> stored = store ? store->find_sweep(SweepId{id}) : std::nullopt;
  if (!stored)
    throw StoreError(path, fmt::format("has no sweep '{}'; `fusescope sweeps list` lists them", name));
  return {stored->id, std::move(stored->sweep)};
}

Json encode_listed_sweep(const StoredSweep& stored) {
  const Sweep& sweep = stored.sweep;
  const SweepBest best = sweep.best.value_or(SweepBest{});
  return {{"id", stored.id},
          {"graph", sweep.setup.graph_file},
          {"device", sweep.setup.device},
          {"measured", sweep.setup.measured},
          {"recorded", sweep.setup.recorded},
          {"imported", stored.imported},
          {"strategy", sweep.setup.strategy},
          {"cache", name_of(sweep.setup.cache)},
          {"started_at", sweep.started_at},
          {"trials", stored.trial_ids.size()},
          {"finished", sweep.finished_at.has_value()},
          {"check", sweep.best ? Json(name_of(best.status)) : Json()},
          {"best_us", nullable(best.best_us)},
          {"baseline_us", nullable(best.baseline_us)}};
}

}  // namespace

ExitStatus sweeps_list_command(const Arguments& arguments) {
  std::optional<Store> store = open_store_if_any(arguments.open.store);
  const std::vector<StoredSweep> sweeps = store ? store->list_sweeps() : std::vector<StoredSweep>{};
  if (arguments.json) {
    print_document({{"sweeps", list(sweeps, encode_listed_sweep)}});
  } else if (sweeps.empty()) {
    print_first_steps(arguments);
  } else {
    print_sweep_list(sweeps);
  }
  return ExitStatus::Fine;
}

ExitStatus sweeps_show_command(const Arguments& arguments) {
  const NamedSweep named = find_named_sweep(arguments);
  if (arguments.json) {
    Json document{{"id", nullable(named.id)}, {"finished", named.sweep.finished_at.has_value()}};
    document.update(Json::parse(sweep_to_json(named.sweep)));
    print_document(document);
  } else {
    print_sweep(named.sweep, arguments.sweeps.every_trial);
  }
  return ExitStatus::Fine;
}

ExitStatus sweeps_export_command(const Arguments& arguments) {
  const std::string& output = arguments.output;
  const OutputKind kind = sweep_file_kind(arguments.format, output);
  if (arguments.json && kind == OutputKind::SweepCsv && output.empty()) {
    throw UserError("CSV and --json cannot share standard output; name a file with -o");
  }
  const NamedSweep named = find_named_sweep(arguments);
  if (output.empty()) {
    const std::string text = sweep_text(named.sweep, kind);
    print(std::string_view(text).substr(0, text.size() - 1));  // it adds the last newline
    return ExitStatus::Fine;
  }
  Outputs outputs(arguments.open, nullptr, arguments.force);
  if (!named.id) outputs.protect(arguments.sweeps.name, "the sweep");
  print_note(write_sweep_file(outputs, output, kind, named.sweep));
  if (arguments.json) print_document({{"exported", output}, {"trials", named.sweep.trials.size()}});
  return ExitStatus::Fine;
}

ExitStatus sweeps_import_command(const Arguments& arguments) {
  const std::vector<std::string>& files = arguments.sweeps.files;
  std::vector<Sweep> sweeps;
  for (const std::string& file : files) sweeps.push_back(read_sweep_file(file));
  const std::vector<Store::Imported> imported = Store(store_path(arguments.open.store)).import_sweeps(sweeps);
  if (arguments.json) {
    Json entries = Json::array();
    for (std::size_t i = 0; i < files.size(); ++i)
      entries.push_back({{"file", files[i]}, {"id", imported[i].id}, {"changed", imported[i].changed}});
    print_document({{"sweeps", entries}});
    return ExitStatus::Fine;
  }
  for (std::size_t i = 0; i < files.size(); ++i) {
    const auto id = std::int64_t(imported[i].id);
    print(imported[i].changed ? fmt::format("Imported {} as sweep {} ({})", files[i], id,
                                            counted(sweeps[i].trials.size(), "trial"))
                              : fmt::format("{} is in the store already, as sweep {}", files[i], id));
  }
  print(fmt::format("Next: fusescope sweeps show {}{}", std::int64_t(imported.front().id),
                    store_option(arguments)));
  return ExitStatus::Fine;
}

ExitStatus sweeps_delete_command(const Arguments& arguments) {
  const std::string path = store_path(arguments.open.store);
  std::optional<Store> store = open_store_if_any(path);
  if (!store) throw StoreError(path, "has no sweeps");
  std::vector<SweepId> ids;
  for (const std::int64_t id : arguments.sweeps.ids) ids.push_back(SweepId{id});
  const Store::Deleted deleted = store->delete_sweeps(ids);
  if (arguments.json) {
    print_document({{"deleted", deleted.sweeps}, {"graphs_deleted", deleted.graphs}});
  } else {
    print(fmt::format("Deleted {}, and {} that nothing else used.", counted(deleted.sweeps.size(), "sweep"),
                      counted(deleted.graphs, "graph")));
  }
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli

#include "app/gui/model/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "engine/explain/work.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

bool same_code(const Launch& a, const Launch& b) { return code_key(a.work) == code_key(b.work); }

/// For each launch of `now`, the launch of `then` that does the same work.
std::vector<std::optional<std::size_t>> match_launches(const Program& now, const Program& then) {
  std::vector<std::optional<std::size_t>> matches(now.launches.size());
  std::multimap<std::vector<NodeId>, std::size_t> by_nodes;
  for (std::size_t i = 0; i < then.launches.size(); ++i) by_nodes.emplace(then.launches[i].nodes, i);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Launch& launch = now.launches[i];
    for (auto [at, end] = by_nodes.equal_range(launch.nodes); at != end && !matches[i]; ++at) {
      if (same_code(launch, then.launches[at->second])) matches[i] = at->second;
    }
  }
  return matches;
}

void add_results(const Snapshot& snapshot, Figures& figures) {
  const Outcome& outcome = *snapshot.latest;
  const std::vector<Launch>& launches = snapshot.program->launches;
  const auto matches = snapshot.stale() ? match_launches(*snapshot.program, *outcome.program)
                                        : std::vector<std::optional<std::size_t>>();
  for (std::size_t i = 0; i < launches.size(); ++i) {
    const std::optional<std::size_t> match = snapshot.stale() ? matches[i] : i;
    if (!match) continue;
    LaunchFigures& row = figures.launches[i];
    if (*match < outcome.result.kernels.size()) {
      row.registers = outcome.result.kernels[*match].registers;
      row.spill_bytes = outcome.result.kernels[*match].spill_bytes;
      row.fallback = outcome.result.kernels[*match].fallback;
    }
    if (!outcome.measured() || !launches[i].facts.runs) continue;
    const double time = outcome.launch_time_us(*match);
    row.time_us = time;
    if (time > 0 && launches[i].facts.bound_by_memory)
      row.limit_share = limit_us(launches[i].facts.bytes, snapshot.target) / time;
  }
  if (snapshot.stale()) return;
  for (const Comparison& comparison : outcome.result.check.comparisons)
    if (!comparison.passed && comparison.launch) figures.launches[*comparison.launch].wrong = true;
}

/// `time_then` gives a baseline launch's time on the figures' basis, or 0 when there is none.
void add_changes(const Program& now, const Program& then, const std::function<double(std::size_t)>& time_then,
                 Figures& figures) {
  std::map<std::vector<NodeId>, std::vector<int>> old;
  for (LaunchGroup& group : launch_groups(then)) old[std::move(group.nodes)] = std::move(group.launches);
  for (const LaunchGroup& group : launch_groups(now)) {
    const std::vector<int>& launches = group.launches;
    const auto match = old.find(group.nodes);
    if (match == old.end()) {
      for (const int i : launches) figures.launches[i].is_new = true;
      continue;
    }
    const auto same = [&](int a, int b) { return same_code(now.launches[a], then.launches[b]); };
    if (std::ranges::equal(launches, match->second, same)) continue;
    double before = 0;
    double after = 0;
    for (const int i : match->second) before += time_then(i);
    for (const int i : launches) after += figures.launches[i].time_us.value_or(0);
    if (before <= 0 || after <= 0) continue;
    for (const int i : launches) figures.launches[i].ratio = after / before;
  }
}

void add_estimates(const Program& program, Figures& figures) {
  figures.total_us = estimate_us(program);
  for (std::size_t i = 0; i < program.launches.size(); ++i) {
    if (program.launches[i].facts.runs) figures.launches[i].time_us = program.launches[i].facts.estimate_us;
  }
}

}  // namespace

Figures figures_of(const Snapshot& snapshot, const Program* baseline) {
  const Program& program = *snapshot.program;
  const bool compares = baseline != nullptr && baseline != &program;
  Figures figures;
  figures.launches.resize(program.launches.size());
  if (snapshot.latest) add_results(snapshot, figures);

  if (!snapshot.latest || !snapshot.latest->measured()) {
    add_estimates(program, figures);
    if (!compares) return figures;
    figures.before_us = estimate_us(*baseline);
    figures.verdict = compare_estimates(figures.total_us, *figures.before_us);
    add_changes(
        program, *baseline, [&](std::size_t i) { return baseline->launches[i].facts.estimate_us; }, figures);
    return figures;
  }
  figures.basis = snapshot.stale() ? Basis::Stale : Basis::Measured;
  figures.total_us = snapshot.latest->time_us();
  if (!compares) return figures;
  const RunResult& result = snapshot.latest->result;
  const bool paired = result.baseline && !snapshot.stale() && snapshot.latest->against.get() == baseline;
  if (paired) {
    figures.before_us = result.baseline->time.median;
    figures.verdict = result.verdict;
  }
  add_changes(
      program, *baseline, [&](std::size_t i) { return paired ? result.baseline->launches.at(i).median : 0; },
      figures);
  return figures;
}

std::string format_time(double us, Basis basis) {
  const bool milliseconds = us >= 999.5;
  const double value = milliseconds ? us / 1000 : us;
  const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
  const bool estimate = basis == Basis::Estimate;
  return fmt::format("{}{:.{}f} {}", estimate ? "~" : "", value, estimate && decimals == 2 ? 1 : decimals,
                     milliseconds ? "ms" : "µs");
}

std::string format_size(std::int64_t bytes) {
  std::string text = format_bytes(bytes);
  if (const std::size_t at = text.find(".0 "); at != std::string::npos) text.erase(at, 2);
  return text;
}

std::string format_share(double share) { return fmt::format("{:.0f}%", 100 * share); }

std::string describe_runs(const Measurement& measurement) {
  return fmt::format("The median of {} runs, from {}", measurement.samples_us.size(),
                     measurement.method == "cupti" ? "CUPTI" : "CUDA events");
}

}  // namespace fusescope::gui

#include "app/gui/model/figures.h"

#include <fmt/core.h>

#include <map>

#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

/// For each launch of `now`, the launch of `then` that does the same work.
std::vector<std::optional<std::size_t>> match_launches(const Program& now, const Program& then) {
  std::vector<std::optional<std::size_t>> matches(now.launches.size());
  std::multimap<std::vector<NodeId>, std::size_t> by_nodes;
  for (std::size_t i = 0; i < then.launches.size(); ++i) by_nodes.emplace(then.launches[i].nodes, i);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const Launch& launch = now.launches[i];
    for (auto [at, end] = by_nodes.equal_range(launch.nodes); at != end && !matches[i]; ++at) {
      const Launch& old = then.launches[at->second];
      if (old.kernel.source != launch.kernel.source || old.algorithm != launch.algorithm) continue;
      matches[i] = at->second;
    }
  }
  return matches;
}

void add_results(const Snapshot& snapshot, Figures& figures) {
  const Outcome& outcome = *snapshot.latest;
  const auto matches = match_launches(*snapshot.program, *outcome.program);
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const std::optional<std::size_t> match = snapshot.stale() ? matches[i] : i;
    if (!match) continue;
    LaunchFigures& row = figures.launches[i];
    if (*match < outcome.result.kernels.size()) {
      row.registers = outcome.result.kernels[*match].registers;
      row.spill_bytes = outcome.result.kernels[*match].spill_bytes;
    }
    if (!outcome.measured()) continue;
    const double time = outcome.launch_time_us(*match);
    row.time_us = time;
    if (time > 0) row.limit_share = limit_us(snapshot.program->launches[i].bytes, snapshot.target) / time;
  }
  if (snapshot.stale()) return;
  for (const Comparison& comparison : outcome.result.check.comparisons)
    if (!comparison.passed && comparison.launch) figures.launches[*comparison.launch].wrong = true;
}

}  // namespace

Figures figures_of(const Snapshot& snapshot, const Program* before) {
  const Program& program = *snapshot.program;
  Figures figures;
  figures.launches.resize(program.launches.size());
  if (snapshot.latest) add_results(snapshot, figures);

  if (!snapshot.latest || !snapshot.latest->measured()) {
    figures.total_us = estimate_us(program);
    if (before != nullptr) figures.before_us = estimate_us(*before);
    for (std::size_t i = 0; i < program.launches.size(); ++i)
      figures.launches[i].time_us = program.launches[i].estimate_us;
    return figures;
  }
  figures.basis = snapshot.stale() ? Basis::Stale : Basis::Measured;
  figures.total_us = snapshot.latest->time_us();
  if (const auto& baseline = snapshot.latest->result.baseline; baseline && !snapshot.stale()) {
    figures.before_us = baseline->time.median;
    figures.verdict = snapshot.latest->result.verdict;
  }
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

}  // namespace fusescope::gui

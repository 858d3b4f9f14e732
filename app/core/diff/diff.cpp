#include "app/core/diff/diff.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "app/core/apply/comparison.h"
#include "app/core/diff/matching.h"
#include "app/core/diff/notes.h"
#include "app/core/diff/signature.h"

namespace fusescope::diff {
namespace {

// Sums of equal terms differ by this much when their order does.
constexpr double kRoundingError = 1e-9;

// A generated kernel's description has no type, so two sizes of it would read the same.
std::string description_of(const step::Report& report, const step::Work& work) {
  const step::Origin& origin = work.origin;
  if (work.kind != step::WorkKind::Generated || origin.nodes.empty()) return work.what;
  const step::StepGraph& owner = report.graphs[origin.graph.value()];
  if (!owner.sizes_are_known) return work.what;
  const Graph& graph = *owner.document->graph;
  const NodeId largest = std::ranges::max(origin.nodes, {}, [&](NodeId node) {
    return std::pair(!is_view(graph[node].op), element_count(graph[node].type));
  });
  return (work.what.empty() ? "copy" : work.what) + ' ' + to_string(graph[largest].type);
}

KernelTotal total_of(const step::Report& report, const std::vector<const SignedWork*>& repeats) {
  if (repeats.empty()) return {};
  const SignedWork& slowest =
      *std::ranges::max(repeats, {}, [](const SignedWork* each) { return each->work.time_us; });
  const step::Work& work = slowest.work;
  KernelTotal total{.name = work.name,
                    .what = description_of(report, work),
                    .origin = work.origin,
                    .module = work.origin.module};
  if (report.figures == step::Figures::PyTorch && work.kind == step::WorkKind::Library &&
      !work.kernels.empty())
    total.library = work.kernels[0].name;
  for (const SignedWork* each : repeats) {
    total.count += each->work.count;
    if (each->work.origin.module != work.origin.module) total.module = slowest.signature.module;
    if (!each->position) total.time_us.reset();
    if (each->position) total.work.push_back(*each->position);
    if (total.time_us) *total.time_us += each->work.time_us;
  }
  return total;
}

std::set<std::string> structures_of(const std::vector<const SignedWork*>& repeats) {
  std::set<std::string> structures;
  for (const SignedWork* each : repeats) structures.insert(each->signature.types);
  return structures;
}

double noise_us(const KernelTotal& before, step::Figures figures) {
  const double time = before.time_us.value();
  return figures == step::Figures::Estimate ? kRoundingError * time
                                            : std::max(kNoiseShare * time, kNoiseUsPerRun * before.count);
}

/// Empty if the kernel did not change.
std::optional<ChangeKind> kind_of(const Match& match, const Change& change, step::Figures figures) {
  const auto& [a, b] = change.sides;
  if (match[0].empty()) return ChangeKind::Added;
  if (match[1].empty()) return ChangeKind::Removed;
  if (structures_of(match[0]) != structures_of(match[1])) return ChangeKind::Edited;
  if (std::abs(b.count - a.count) > kRoundingError) return ChangeKind::Count;
  if (!change.change_us || std::abs(*change.change_us) <= noise_us(a, figures)) return std::nullopt;
  return *change.change_us > 0 ? ChangeKind::Slower : ChangeKind::Faster;
}

void add_match(const Match& match, Diff& diff) {
  Change change{.sides = {total_of(*diff.reports[0], match[0]), total_of(*diff.reports[1], match[1])}};
  const auto& [a, b] = change.sides;
  if (diff.same_figures && a.time_us && b.time_us) change.change_us = *b.time_us - *a.time_us;
  if (const std::optional<ChangeKind> kind = kind_of(match, change, diff.reports[0]->figures)) {
    change.kind = *kind;
    diff.changes.push_back(std::move(change));
    return;
  }
  ++diff.unchanged;
  for (const int side : {0, 1}) diff.unchanged_us[side] += change.sides[side].time_us.value_or(0);
}

// A change of unknown size may be the largest, so it comes first.
auto rank_of(const Change& change) {
  return std::pair(!change.change_us,
                   std::abs(change.change_us.value_or(change.latest().time_us.value_or(0))));
}

// A trace has the kernels of a graph that cannot be opened, but we cannot plan them.
bool lacks_a_graph(const step::Report& report) {
  return report.figures != step::Figures::PyTorch &&
         std::ranges::any_of(report.graphs, [](const step::StepGraph& graph) { return !graph.document; });
}

void compare_totals(const Both<std::vector<SignedWork>>& work, Diff& diff) {
  const step::Report& a = *diff.reports[0];
  const step::Report& b = *diff.reports[1];
  for (const int side : {0, 1}) {
    diff.is_lower_bound[side] =
        lacks_a_graph(*diff.reports[side]) || work[side].size() > diff.reports[side]->work.size();
  }
  const bool all_known =
      std::ranges::all_of(diff.changes, [](const Change& change) { return change.change_us.has_value(); });
  if (lacks_a_graph(a) || lacks_a_graph(b)) return;
  if (diff.same_figures && all_known) diff.change_us = b.kernels_us - a.kernels_us;
  diff.peaks_are_comparable = a.memory && b.memory && a.on_gpu == b.on_gpu &&
                              (a.figures == step::Figures::PyTorch) == (b.figures == step::Figures::PyTorch);
}

}  // namespace

std::string_view name_of(ChangeKind kind) {
  constexpr std::array kNames{"added", "removed", "edited", "count", "slower", "faster"};
  return kNames.at(static_cast<std::size_t>(kind));
}

Diff diff_reports(Both<std::shared_ptr<const step::Report>> reports) {
  Diff diff{.reports = std::move(reports)};
  const step::Report& a = *diff.reports[0];
  const step::Report& b = *diff.reports[1];
  diff.same_figures = a.figures == b.figures;
  diff.same_devices = step::devices_of(a) == step::devices_of(b);
  const Both<std::vector<SignedWork>> work{signed_work(a), signed_work(b)};
  for (const Match& match : match_work(work)) add_match(match, diff);
  std::ranges::stable_sort(diff.changes, std::greater(), rank_of);
  compare_totals(work, diff);
  diff.notes = notes_on(diff);
  return diff;
}

}  // namespace fusescope::diff

#include "app/gui/model/roofline.h"

#include <algorithm>
#include <map>

#include "engine/explain/work.h"

namespace fusescope::gui {
namespace {

/// What is known of one program's launches.
struct LaunchData {
  const Program& program;
  const Measurement* times = nullptr;       ///< Null for estimates.
  const CounterReport* counters = nullptr;  ///< Null for compulsory bytes.
};

const CounterReport* counters_of(const Profiles& profiles, const std::shared_ptr<const Program>& program) {
  for (const Outcome* outcome : {profiles.last.get(), profiles.of_baseline.get()}) {
    if (outcome == nullptr || outcome->program != program) continue;
    const std::optional<CounterReport>& counters = outcome->result.counters;
    if (!counters || counters->launches.size() != program->launches.size()) continue;
    const auto lacks_dram = [](const std::optional<Counters>& each) { return each && !each->has_dram; };
    if (std::ranges::none_of(counters->launches, lacks_dram)) return &*counters;
  }
  return nullptr;
}

/// Those that were taken in turns with the latest run's are the fairest.
const Measurement* baseline_times(const Snapshot& snapshot) {
  const Outcome& latest = *snapshot.latest;
  if (latest.result.baseline && latest.against == snapshot.baseline.program) return &*latest.result.baseline;
  const Outcome* own = snapshot.baseline.outcome.get();
  return own != nullptr && own->measured() ? &*own->result.measurement : nullptr;
}

double bytes_moved(const LaunchData& data, int launch) {
  if (data.counters == nullptr) return static_cast<double>(data.program.launches[launch].facts.bytes);
  const std::optional<Counters>& counters = data.counters->launches[launch];
  return counters ? counters->dram_read_bytes + counters->dram_written_bytes : 0;
}

std::vector<RoofPoint> roof_points(const LaunchData& data) {
  const Program& program = data.program;
  std::vector<RoofPoint> points;
  for (const LaunchGroup& group : launch_groups(program)) {
    const Launch& first = program.launches[group.launches[0]];
    if (first.facts.communicates || !first.facts.runs) continue;
    RoofPoint point{.launch = group.launches[0], .operations = operations_of(program, group)};
    point.pipe = pipe_of(program, first);
    for (const int launch : group.launches) {
      point.bytes += bytes_moved(data, launch);
      point.time_us += data.times != nullptr ? data.times->launches.at(launch).median
                                             : program.launches[launch].facts.estimate_us;
    }
    if (point.time_us > 0) points.push_back(std::move(point));
  }
  return points;
}

/// For each group of the program, its place among the points.
std::map<int, int> points_by_group(const Program& program, const std::vector<RoofPoint>& points) {
  std::map<int, int> places;
  for (int i = 0; i < std::ssize(points); ++i) places[program.launches[points[i].launch].group] = i;
  return places;
}

void join_to_baseline(const Graph& graph, Roofline& roofline) {
  const Program& now = *roofline.program;
  const Program& then = *roofline.baseline;
  const std::map<int, int> points_now = points_by_group(now, roofline.points);
  const std::map<int, int> points_then = points_by_group(then, roofline.baseline_points);
  for (const NodeId node : graph.nodes.ids()) {
    // A view or a constant is repeated wherever it is read, so its home says little.
    if (is_view(graph[node].op) || graph[node].inputs.empty() || !now.home[node] || !then.home[node])
      continue;
    const auto point = points_now.find(now.launches[*now.home[node]].group);
    const auto earlier = points_then.find(then.launches[*then.home[node]].group);
    if (point == points_now.end() || earlier == points_then.end()) continue;
    std::vector<int>& before = roofline.points[point->second].before;
    if (std::ranges::find(before, earlier->second) == before.end()) before.push_back(earlier->second);
  }
}

void add_baseline_points(const Snapshot& snapshot, const Profiles& profiles, Roofline& roofline) {
  roofline.baseline = snapshot.baseline.program;
  LaunchData data{*roofline.baseline};
  if (roofline.basis != Basis::Estimate) {
    data.times = baseline_times(snapshot);
    if (data.times == nullptr) return;
  }
  if (roofline.bytes == ByteCount::Counted) {
    data.counters = counters_of(profiles, roofline.baseline);
    if (data.counters == nullptr) return;
  }
  roofline.baseline_points = roof_points(data);
  join_to_baseline(*snapshot.graph, roofline);
}

}  // namespace

double RoofPoint::share_of(const Roofs& roofs) const {
  return roofs.least_us(operations, bytes, pipe) / time_us;
}

bool has_counted_bytes(const Snapshot& snapshot, const Profiles& profiles) {
  return snapshot.latest && snapshot.latest->measured() &&
         counters_of(profiles, snapshot.latest->program) != nullptr;
}

Roofline roofline_of(const Snapshot& snapshot, const Profiles& profiles, ByteCount wanted) {
  const bool measured = snapshot.latest && snapshot.latest->measured();
  Roofline roofline{.roofs = roofs_of(snapshot.target, snapshot.device ? snapshot.device->clock_mhz : 0),
                    .program = measured ? snapshot.latest->program : snapshot.program};
  LaunchData data{*roofline.program};
  if (measured) {
    roofline.basis = snapshot.stale() ? Basis::Stale : Basis::Measured;
    data.times = &*snapshot.latest->result.measurement;
  }
  if (wanted == ByteCount::Counted && has_counted_bytes(snapshot, profiles)) {
    roofline.bytes = ByteCount::Counted;
    data.counters = counters_of(profiles, roofline.program);
  }
  roofline.points = roof_points(data);
  if (snapshot.baseline.program && snapshot.baseline.program != roofline.program)
    add_baseline_points(snapshot, profiles, roofline);
  return roofline;
}

}  // namespace fusescope::gui

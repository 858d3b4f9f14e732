// Kernels that could be fewer.
#include <algorithm>

#include "app/core/findings/search.h"
#include "engine/support/scan.h"

namespace fusescope::step {
namespace {

constexpr double kLeastFusionShare = 0.03;
constexpr std::size_t kFewestEagerOps = 3;

bool is_eager_pointwise(const Work& work) {
  if (work.kind != WorkKind::Eager) return false;
  const auto streams = [](const KernelTime& kernel) {
    return has(kernel.name, "elementwise") || has(kernel.name, "reduce_kernel") ||
           kernel.name.starts_with("Memset");
  };
  std::string_view op = after(work.name, "aten::");
  if (op.ends_with('_')) op.remove_suffix(1);
  // On the CPU there are no kernels' names to go by.
  return op.starts_with("_foreach_") ||
         is_among(op, "add sub mul div sqrt pow lerp addcmul addcdiv maximum") ||
         std::ranges::all_of(work.kernels, streams);
}

std::size_t ops_in(const Search& search, const WorkSet& work) {
  std::set<std::string_view> ops;
  for (const int index : work) ops.insert(search.report.work[index].name);
  return ops.size();
}

// A closure runs the model inside the optimizer's step too, but only the update works on lists or in place.
bool is_unfused_update(const Search& search, const WorkSet& work) {
  const std::string& region = search.report.work[*work.begin()].region;
  const auto is_fused = [&](const Work& each) { return each.region == region && has(each.name, "_fused_"); };
  const auto updates = [&](int index) {
    const std::string& op = search.report.work[index].name;
    return has(op, "_foreach_") || op.ends_with('_');
  };
  return region.starts_with("Optimizer.step#") && std::ranges::none_of(search.report.work, is_fused) &&
         std::ranges::any_of(work, updates);
}

// An optimizer's separate ops move about three times the bytes of one fused pass.
Finding optimizer_finding(std::string_view region, double time_us) {
  const std::string_view name = before(after(region, "#"), ".");
  const bool has_fused = is_among(name, "Adam AdamW SGD Adagrad");
  return {.title = fmt::format("{} updates the weights in many passes", name),
          .remedy = has_fused ? fmt::format("torch.optim.{}(model.parameters(), fused=True)", name)
                              : "step = torch.compile(optimizer.step)",
          .advice = has_fused ? "Add fused=True where the optimizer is made."
                              : "Call step() in place of optimizer.step().",
          .gain_us = time_us * 2 / 3};
}

void find_eager_runs(Search& search) {
  for (const auto& [line, work] : search.by_line(is_eager_pointwise)) {
    if (ops_in(search, work) < kFewestEagerOps) continue;
    const std::string& region = search.report.work[*work.begin()].region;
    Finding finding = is_unfused_update(search, work)
                          ? optimizer_finding(region, search.time_of(work))
                          : Finding{.title = "Ops outside the compiled graphs each run a kernel of their own",
                                    .remedy = "@torch.compile",
                                    .advice = "Compile a function that has this line.",
                                    .gain_us = search.time_of(work) / 2};
    finding.kind = "missed-fusion";
    finding.evidence = search.describe_time(work) + ".";
    if (search.matters(finding.gain_us.value(), kLeastFusionShare)) search.add(std::move(finding), work);
  }
}

struct MergeGroup {
  const Merge* first = nullptr;
  WorkSet work;
  double ours_us = 0;
  bool is_measured = true;
};

void find_merges(Search& search) {
  WorkSet open;
  for (auto& [line, work] : search.by_line([](const Work&) { return true; })) open.merge(work);
  std::map<std::string, MergeGroup> groups;
  for (const Merge& merge : search.report.merges) {
    if (!std::ranges::all_of(merge.work, [&](int index) { return open.contains(index); })) continue;
    std::string key;
    for (const int index : merge.work) key += kernel_key(search.report.work[index]);
    MergeGroup& group = groups[key];
    if (group.first == nullptr) group.first = &merge;
    group.work.insert(merge.work.begin(), merge.work.end());
    group.ours_us += merge.time_us;
    group.is_measured = group.is_measured && merge.is_measured;
  }
  for (const auto& [key, group] : groups) {
    const double gain = search.time_of(group.work) - group.ours_us;
    if (!search.matters(gain, kLeastFusionShare)) continue;
    const int graph = search.report.work[group.first->work.back()].origin.graph.value();
    search.add({.kind = "missed-fusion",
                .title = fmt::format("{} of Inductor's kernels could be one", group.first->kernels),
                .evidence = fmt::format("{}. Fused, our kernels {} {}.", search.describe_time(group.work),
                                        group.is_measured ? "take" : "would take about",
                                        format_duration(group.ours_us)),
                .remedy = search.export_command(graph, group.first->node, false),
                .advice = "It writes our fused kernel as a PyTorch op. `fusescope why` says what kept "
                          "Inductor from fusing them.",
                .gain_us = gain,
                .gain_is_measured = group.is_measured},
               group.work);
  }
}

}  // namespace

void find_missed_fusions(Search& search) {
  find_eager_runs(search);
  find_merges(search);
}

}  // namespace fusescope::step

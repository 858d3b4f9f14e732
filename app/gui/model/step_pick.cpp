#include "app/gui/model/step_pick.h"

#include <algorithm>
#include <utility>

namespace fusescope::gui {

StepPick turned_to(StepPick pick, const step::Report& report, int at) {
  pick.at = at;
  pick.is_first = false;
  pick.origin = report.work[pick.work[at]].origin;
  return pick;
}

StepPick pick_of_work(const step::Report& report, std::string title, std::vector<int> work) {
  return turned_to({.title = std::move(title), .work = std::move(work)}, report, 0);
}

StepPick pick_of_finding(const step::Report& report, int index) {
  const step::Finding& finding = report.findings[index];
  StepPick pick{.title = finding.title, .work = finding.work, .origin = finding.origin, .finding = index};
  const auto holds_its_nodes = [&](int work) {
    const step::Origin& origin = report.work[work].origin;
    return origin.graph == finding.origin.graph &&
           std::ranges::find_first_of(origin.nodes, finding.origin.nodes) != origin.nodes.end();
  };
  for (int at = 0; at < std::ssize(pick.work); ++at) {
    if (!holds_its_nodes(pick.work[at])) continue;
    const std::string& module = report.work[pick.work[at]].origin.module;
    if (pick.at && module != finding.origin.module) continue;
    pick.at = at;
    pick.origin.module = module;
    if (module == finding.origin.module) break;
  }
  return pick;
}

std::optional<StepPick> first_pick(const step::Report& report) {
  for (int index = 0; index < std::ssize(report.findings); ++index)
    if (!report.findings[index].origin.nodes.empty()) return pick_of_finding(report, index);
  for (const step::Row& row : step::rows_of(report, step::Grouping::Kernel))
    if (!report.work[row.work.front()].origin.nodes.empty()) return pick_of_work(report, row.name, row.work);
  return std::nullopt;
}

}  // namespace fusescope::gui

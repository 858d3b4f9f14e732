#include "app/core/diff/notes.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/core/apply/comparison.h"

namespace fusescope::diff {
namespace {

void add_limits(const Diff& diff, std::vector<std::string>& notes) {
  const step::Report& a = *diff.reports[0];
  const step::Report& b = *diff.reports[1];
  if (!diff.same_figures) {
    notes.emplace_back(
        "A's and B's times are of different kinds, so they are not compared. Only the kernels themselves "
        "are.");
    return;
  }
  if (!diff.same_devices)
    notes.push_back(fmt::format("The devices differ, {} and {}, which changes the times too.",
                                step::devices_of(a), step::devices_of(b)));
  if (!diff.change_us) notes.emplace_back("The totals leave out different work, so they are not compared.");
  if (a.torch != b.torch && !a.torch.empty() && !b.torch.empty())
    notes.push_back(fmt::format("The runs used PyTorch {} and {}.", a.torch, b.torch));
  if (a.step_is_profiled != b.step_is_profiled)
    notes.emplace_back("Only one wall time includes the profiler, which slows the host.");
  else if ((a.timed_us.size() < step::kFewestForMedian) != (b.timed_us.size() < step::kFewestForMedian))
    notes.emplace_back("One wall time is a median, and the other the fastest of a few steps.");
  if (a.rank != b.rank)
    notes.push_back(
        fmt::format("A is rank {} and B is rank {}. --rank chooses one for both.", a.rank, b.rank));
}

// A schedule's decision that was set aside would otherwise look like one with no effect.
std::vector<std::string> own_notes(const step::Report& report) {
  std::vector<std::string> notes = report.notes;
  for (const step::StepGraph& graph : report.graphs) {
    if (graph.document)
      notes.insert(notes.end(), graph.document->warnings.begin(), graph.document->warnings.end());
  }
  return notes;
}

}  // namespace

std::vector<std::string> notes_on(const Diff& diff) {
  std::vector<std::string> notes;
  add_limits(diff, notes);
  const std::vector<std::string> of_a = own_notes(*diff.reports[0]);
  const std::vector<std::string> of_b = own_notes(*diff.reports[1]);
  for (const std::string& note : of_a)
    notes.push_back(std::ranges::count(of_b, note) > 0 ? note : "A: " + note);
  for (const std::string& note : of_b) {
    if (std::ranges::count(of_a, note) == 0) notes.push_back("B: " + note);
  }
  return notes;
}

}  // namespace fusescope::diff

#include "app/gui/workbench/step_selection.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "app/workspace/shared/step_graphs.h"

namespace fusescope::gui {
namespace {

/// A matmul or the like if there is one, and else the last that a launch of ours computes.
std::optional<NodeId> main_node(const Snapshot& snapshot, const std::vector<NodeId>& nodes) {
  if (nodes.empty()) return std::nullopt;
  return std::ranges::max(nodes, {}, [&](NodeId node) {
    const Op op = (*snapshot.graph)[node].op;
    return std::tuple(snapshot.program->home[node].has_value(), is_barrier(op), !is_view(op), node);
  });
}

}  // namespace

bool StepSelection::follow(const Snapshot& snapshot) {
  const std::shared_ptr<const step::Report> report = snapshot.step ? snapshot.step->report : nullptr;
  const bool is_new = std::exchange(report_, report) != report;
  if (is_new) {  // even our times change the findings, and with no trace the work too
    pick_.reset();
    stage_ = Stage::Shown;
  }
  if (std::exchange(document_, snapshot.document) == snapshot.document && !is_new) return false;
  times_ = document_ ? PyTorchTimes::of(report_, *document_) : std::nullopt;
  nodes_.clear();
  if (stage_ == Stage::Shown) pick_.reset();
  return is_new && report_;
}

void StepSelection::select(StepPick pick) {
  pick_ = std::move(pick);
  stage_ = Stage::Picked;
}

void StepSelection::follow_node(std::optional<NodeId> node) {
  if (node && std::ranges::binary_search(nodes_, *node)) return;
  stage_ = Stage::Shown;
  pick_.reset();
  nodes_.clear();
  if (!node || !times_) return;
  if (std::vector<int> work = times_->work_of({&*node, 1}); !work.empty())
    pick_ = pick_of_work(*report_, (*document_->graph)[*node].name, std::move(work));
}

StepSelection::Move StepSelection::next_move(const Snapshot& snapshot) {
  const Stage stage = std::exchange(stage_, Stage::Shown);
  if (stage == Stage::Shown || !pick_) return {};
  const step::Origin& origin = pick_->origin;
  nodes_.clear();
  if (!origin.graph || origin.nodes.empty()) return {.nodes = nodes_};
  const bool is_open = position_in(*report_, *snapshot.document) == origin.graph;
  // A graph that was opened at guessed sizes is opened again at the step's.
  const bool is_at_other_sizes =
      is_open && snapshot.options.dims.empty() && !report_->graphs[*origin.graph].open.dims.empty();
  if (stage == Stage::Picked && (!is_open || is_at_other_sizes)) {
    stage_ = Stage::Opening;
    return {.open = open_step_graph(snapshot, *origin.graph)};
  }
  if (!is_open) return {.nodes = nodes_};
  nodes_ = nodes_in(*snapshot.graph, *report_, origin);
  // A finding may have the nodes of many launches, of which one is on show.
  std::vector<NodeId> shown;
  if (const std::optional<int> work = pick_->current())
    std::ranges::set_intersection(nodes_, nodes_in(*snapshot.graph, *report_, report_->work[*work].origin),
                                  std::back_inserter(shown));
  return {.nodes = nodes_, .main = main_node(snapshot, shown.empty() ? nodes_ : shown)};
}

command::Open open_step_graph(const Snapshot& snapshot, int graph) {
  return {on_device_of(snapshot.step->report->graphs[graph].open, snapshot.options)};
}

}  // namespace fusescope::gui

#include "app/workspace/parts/queries.h"

#include "app/workspace/parts/editor.h"
#include "app/workspace/shared/own_kernel.h"
#include "engine/explain/edges.h"

namespace fusescope {
namespace {

std::int64_t traffic_of(const Program& program) {
  std::int64_t bytes = 0;
  for (const Launch& launch : program.launches) bytes += launch.facts.bytes;
  return bytes;
}

EdgePreview preview_of(const Snapshot& state, const command::Preview& edge) {
  const Program& now = *state.program;
  EdgePreview preview{edge.producer, edge.consumer};
  try {
    Toggled next = toggle_edge(now, edge.producer, edge.consumer);
    preview.schedule = std::move(next.schedule);
    preview.program = std::make_shared<const Program>(std::move(next.program));
  } catch (const Refused& error) {
    preview.refusal = error.refusal();
    return preview;
  }
  const Program& next = *preview.program;
  preview.bytes_change = traffic_of(next) - traffic_of(now);
  preview.peak_change = next.peak_bytes - now.peak_bytes;
  preview.launches_change = static_cast<int>(std::ssize(next.launches) - std::ssize(now.launches));
  return preview;
}

bool replaces_program(Change change) {
  return change == Change::Graph || change == Change::Target || change == Change::Schedule;
}

}  // namespace

void Queries::apply(const command::Select& select) {
  if (!select.node.empty()) shared_.opened();
  selected_ = select;
  selections_.cancel();
  shared_.publish([](Snapshot& next) { next.selection = nullptr; });
  explain_selection();
}

void Queries::apply(const command::Preview& edge) {
  const JobContext context = shared_.context();
  require_edge(*context.state->graph, edge.producer, edge.consumer);
  previews_.cancel();
  start_job(previews_, Message::Topic::General, [this, context, edge](const std::stop_token& stop) {
    const auto preview = std::make_shared<const EdgePreview>(preview_of(*context.state, edge));
    const auto show = [&](Snapshot& next) {
      next.preview = preview;
      // Inside the update, so that it cannot start after the change that should cancel it.
      if (preview->program && context.state->device) compile_ahead(context, preview->program);
    };
    shared_.publish(show, stop);
  });
}

void Queries::apply(const command::ShowPtx& show) {
  const JobContext context = shared_.context();
  if (show.launch < 0 || show.launch >= std::ssize(context.state->program->launches))
    return;  // of an earlier program
  listings_.cancel();
  listings_.post([this, context, show](const std::stop_token& stop) {
    const auto listing = std::make_shared<PtxListing>(PtxListing{context.state->program, show.launch});
    try {
      listing->ptx = ptx_of(context, show.launch, stop);
    } catch (const std::exception& error) {
      listing->error = error.what();
    }
    shared_.publish([&](Snapshot& next) { next.ptx = listing; }, stop);
  });
}

void Queries::invalidate(Change change, Snapshot& next) {
  if (change == Change::Kernels) next.ptx = nullptr;
  if (!replaces_program(change)) return;
  for (JobQueue* queue : {&selections_, &previews_, &builds_}) queue->cancel();
  next.preview = nullptr;
  if (change != Change::Graph) return;
  listings_.cancel();
  selected_ = {};
}

void Queries::resume(Change change) {
  if (replaces_program(change)) explain_selection();
}

void Queries::explain_selection() {
  if (selected_.node.empty()) return;
  const auto answer = [this, state = shared_.current(), select = selected_](const std::stop_token& stop) {
    const auto selection = std::make_shared<Selection>(Selection{select.node, select.other, state->program});
    selection->decisions = list_decisions(*state->program, select.node);
    for (const DecisionInfo& info : selection->decisions) {
      if (info.key.knob == Knob::Rewrite)
        selection->rewrites[info.key.node] = explain_rewrites(*state->program, {info.key.node});
    }
    if (!select.other.empty() && !stop.stop_requested())
      selection->explanation = explain(*state->program, select.node, select.other);
    shared_.publish([&](Snapshot& next) { next.selection = selection; }, stop);
  };
  start_job(selections_, Message::Topic::General, answer);
}

void Queries::compile_ahead(const JobContext& context, const std::shared_ptr<const Program>& program) {
  builds_.cancel();
  builds_.post([this, context, program](const std::stop_token& stop) {
    try {
      if (!context.state->options.workers.empty()) {
        return context.device->use(Priority::Background, stop,
                                   [&](Runner& runner, const std::stop_token& turn) {
                                     runner.client().compile_ahead(*program, turn);
                                   });
      }
      if (!ahead_compiler_) ahead_compiler_.emplace();
      ahead_compiler_->compile_ahead(*program, *context.state->device, stop);
    } catch (const std::exception&) {
      return;  // nobody asked for this, and a run will report whatever is wrong
    }
  });
}

Ptx Queries::ptx_of(const JobContext& context, int index, const std::stop_token& stop) {
  const Snapshot& state = *context.state;
  const auto own = own_kernel_of(state, index);
  const Launch launch = own ? launch_with(own->file, *state.graph, *state.program, index, state.target)
                            : state.program->launches[index];
  if (state.options.workers.empty()) {
    if (!ptx_compiler_) ptx_compiler_.emplace();
    return ptx_compiler_->ptx(launch, state.target, stop);
  }
  return context.device->use(Priority::User, stop, [&](Runner& runner, const std::stop_token& turn) {
    return runner.client().ptx(launch, state.target, turn);
  });
}

}  // namespace fusescope

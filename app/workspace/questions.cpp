#include "app/workspace/questions.h"

#include "app/workspace/own_kernel.h"
#include "app/workspace/runner.h"
#include "engine/explain/edges.h"

namespace fusescope {
namespace {

std::int64_t traffic_of(const Program& program) {
  std::int64_t bytes = 0;
  for (const Launch& launch : program.launches) bytes += launch.bytes;
  return bytes;
}

EdgePreview preview_of(const Snapshot& state, const command::Preview& edge) {
  const Graph& graph = *state.graph;
  const Program& now = *state.program;
  EdgePreview preview{edge.producer, edge.consumer, is_fused(graph, now, edge.producer, edge.consumer)};
  try {
    Toggled next = toggle_edge(graph, state.schedule, state.target, now, edge.producer, edge.consumer);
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

}  // namespace

CompilerClient& Questions::Compiler::client_for(const OpenOptions& options) {
  if (!client_ || workers_ != options.workers) client_.emplace(worker_options(options));
  workers_ = options.workers;
  return *client_;
}

void Questions::explain(const State& state, const command::Select& select) {
  selections_.cancel();
  if (select.node.empty()) return;
  selections_.post([this, state, select](const std::stop_token& stop) {
    const auto answer = [&] {
      const auto selection =
          std::make_shared<Selection>(Selection{select.node, select.other, state->program});
      selection->decisions = list_decisions(*state->graph, state->schedule, state->target, select.node);
      if (!select.other.empty() && !stop.stop_requested()) {
        selection->explanation =
            fusescope::explain(*state->graph, state->schedule, state->target, select.node, select.other);
      }
      publisher_.publish([&](Snapshot& next) { next.selection = selection; }, stop);
    };
    publisher_.attempt(answer, stop);
  });
}

void Questions::forget_selection() {
  selections_.cancel();
  publisher_.publish([](Snapshot& next) { next.selection = nullptr; });
}

void Questions::preview(const State& state, const command::Preview& edge) {
  previews_.cancel();
  previews_.post([this, state, edge](const std::stop_token& stop) {
    const auto answer = [&] {
      const auto preview = std::make_shared<const EdgePreview>(preview_of(*state, edge));
      publisher_.publish([&](Snapshot& next) { next.preview = preview; }, stop);
      if (preview->program && !stop.stop_requested()) build(*state, preview->program);
    };
    publisher_.attempt(answer, stop);
  });
}

void Questions::build(const Snapshot& state, const std::shared_ptr<const Program>& program) {
  if (!state.device) return;
  builds_.cancel();
  builds_.post([this, program, device = *state.device, options = state.options](const std::stop_token& stop) {
    try {
      ahead_compiler_.client_for(options).compile_ahead(*program, device, stop);
    } catch (const std::exception&) {
      return;  // nobody asked for this, and a run will report whatever is wrong
    }
  });
}

void Questions::show_ptx(const State& state, int launch) {
  listings_.cancel();
  listings_.post([this, state, launch](const std::stop_token& stop) {
    const auto listing = std::make_shared<PtxListing>(PtxListing{state->program, launch});
    try {
      const auto own = own_kernel_of(*state, launch);
      const Launch shown = own ? launch_with(own->file, *state->graph, *state->program, launch, state->target)
                               : state->program->launches[launch];
      Ptx ptx = ptx_compiler_.client_for(state->options).ptx(shown, state->target, stop);
      listing->text = std::move(ptx.text);
      listing->listing_lines = std::move(ptx.listing_lines);
    } catch (const std::exception& error) {
      listing->error = error.what();
    }
    publisher_.publish([&](Snapshot& next) { next.ptx = listing; }, stop);
  });
}

void Questions::cancel() {
  for (JobThread* thread : {&selections_, &previews_, &builds_}) thread->cancel();
}

void Questions::finish() {
  for (JobThread* thread : {&selections_, &previews_, &builds_, &listings_}) {
    thread->cancel();
    thread->finish();
  }
}

}  // namespace fusescope

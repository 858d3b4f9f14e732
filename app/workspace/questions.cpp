#include "app/workspace/questions.h"

#include <set>

#include "engine/compile.h"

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
    preview.schedule = toggle_edge(graph, state.schedule, state.target, edge.producer, edge.consumer);
    preview.program = std::make_shared<const Program>(compile(graph, preview.schedule, state.target));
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

std::vector<std::string> new_sources(const Program& next, const Program& now) {
  std::set<std::string_view> known{""};
  for (const Launch& launch : now.launches) known.insert(launch.kernel.source);
  std::vector<std::string> sources;
  for (const Launch& launch : next.launches) {
    if (known.insert(launch.kernel.source).second) sources.push_back(launch.kernel.source);
  }
  return sources;
}

}  // namespace

void Questions::explain(const JobContext& context, const command::Select& select) {
  selections_.cancel();
  if (select.node.empty()) return;
  selections_.post([this, state = context.state, select](const std::stop_token& stop) {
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

void Questions::preview(const JobContext& context, const command::Preview& edge) {
  previews_.cancel();
  previews_.post([this, context, edge](const std::stop_token& stop) {
    const auto answer = [&] {
      const auto preview = std::make_shared<const EdgePreview>(preview_of(*context.state, edge));
      publisher_.publish([&](Snapshot& next) { next.preview = preview; }, stop);
      if (preview->program && !stop.stop_requested()) build(context, preview->program);
    };
    publisher_.attempt(answer, stop);
  });
}

void Questions::build(const JobContext& context, const std::shared_ptr<const Program>& program) {
  const Snapshot& state = *context.state;
  if (!state.device || !state.device->is_gpu || state.tuning) return;
  builds_.cancel();
  builds_.post([device = context.device,
                sources = new_sources(*program, *state.program)](const std::stop_token& stop) {
    try {
      device->lend(SharedRunner::Urgency::Preview, stop, [&](Runner& runner, const std::stop_token& turn) {
        runner.client().build(sources, turn);
      });
    } catch (const std::exception&) {
      return;  // nobody asked for this, and a run will report whatever is wrong
    }
  });
}

void Questions::show_ptx(const JobContext& context, const std::string& source) {
  listings_.cancel();
  listings_.post([this, device = context.device, source](const std::stop_token& stop) {
    const auto ptx = std::make_shared<Ptx>(Ptx{.source = source});
    try {
      device->lend(SharedRunner::Urgency::User, stop, [&](Runner& runner, const std::stop_token& turn) {
        ptx->text = runner.client().ptx(source, turn);
      });
    } catch (const std::exception& error) {
      ptx->error = error.what();
    }
    publisher_.publish([&](Snapshot& next) { next.ptx = ptx; }, stop);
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

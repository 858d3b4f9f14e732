#include "app/python/native/part.h"

#include "app/core/document/remap.h"
#include "engine/compile.h"
#include "engine/import/import.h"
#include "engine/support/error.h"
#include "engine/support/text.h"
#include "profiler/protocol/protocol.h"
#include "profiler/support/hash.h"

namespace fusescope::backend {
namespace {

void require_runnable(const Graph& graph) {
  if (const std::vector<std::string> opaque = opaque_ops(graph); !opaque.empty())
    throw Unsupported("Fusescope cannot run " + join(opaque, ", ") + " here");
  if (!graph.windows.empty())
    throw Unsupported(fmt::format("a view of '{}' reaches outside it", graph.windows[0].name));
}

/// All at once if it can, as trying each alone takes a plan for each.
void follow_decisions(Part& part, Schedule wanted, const Target& target) {
  Planner planner(*part.graph, target);
  try {
    part.program = planner.plan(wanted);
  } catch (const UserError&) {
    Schedule legal;
    part.refusals = take_legal(planner, wanted, legal);
    part.program = planner.plan(legal);
  }
}

}  // namespace

std::unique_ptr<Part> plan_part(std::string_view text, Schedule wanted, const HostGpu& gpu) {
  auto part = std::make_unique<Part>();
  part->graph = std::make_shared<const Graph>(import_content(text, "graph").graph);
  require_runnable(*part->graph);
  follow_decisions(*part, std::move(wanted), gpu.target);
  part->key = hash_of({FUSESCOPE_VERSION, gpu.target.name, gpu.software, device_prelude(), text,
                       protocol::encode(*part->program)});
  return part;
}

}  // namespace fusescope::backend

#include "app/python/native/replies.h"

#include <algorithm>

namespace fusescope::backend {
namespace {

using nlohmann::json;

json output_reply(const Program& program, const TensorRef& output) {
  return {{"allocation", first_in_place(program, output.buffer)},
          {"offset", output.offset},
          {"strides", output.type.strides}};
}

/// The file's names, not those of the steps that its calls became.
std::vector<std::string> call_names(const Graph& graph, const Launch& launch) {
  std::vector<std::string> names;
  for (const NodeId id : launch.nodes) {
    const std::optional<CallId> call = graph[id].call;
    if (call && std::ranges::count(names, graph.calls[*call].name) == 0)
      names.push_back(graph.calls[*call].name);
  }
  return names;
}

json launch_reply(const Graph& graph, const Launch& launch, const KernelFacts& kernel) {
  const bool fell_back = !kernel.fallback.empty();
  return {{"name", launch.name},
          {"by", launch.facts.library.empty() || fell_back ? "fusescope" : "library"},
          {"nodes", call_names(graph, launch)},
          {"what", fell_back ? "generated kernels, as " + kernel.fallback : launch.facts.summary}};
}

}  // namespace

json plan_reply(const Part& part) {
  const Program& program = *part.program;
  json reply{
      {"key", part.key}, {"inputs", json::array()}, {"outputs", json::array()}, {"refusals", json::object()}};
  for (const NodeId input : part.graph->inputs) reply["inputs"].push_back((*part.graph)[input].name);
  for (const std::optional<TensorRef>& output : program.outputs)
    reply["outputs"].push_back(output_reply(program, output.value()));
  for (const auto& [key, why] : part.refusals) reply["refusals"][to_string(key)] = why;
  return reply;
}

json load_reply(const Part& part) {
  const Program& program = *part.program;
  const HostedProgram& loaded = part.loaded.value();
  json reply{{"runs", json::array()}, {"launches", json::array()}};
  for (const LaunchRun& run : loaded.runs()) {
    reply["runs"].push_back(
        {{"tensors", run.tensors}, {"written", run.written}, {"scratch_bytes", loaded.scratch_bytes(run)}});
  }
  for (std::size_t i = 0; i < program.launches.size(); ++i)
    reply["launches"].push_back(launch_reply(*part.graph, program.launches[i], loaded.kernels()[i].facts));
  std::vector<std::int64_t> bytes(program.buffers.size());
  for (const BufferId id : program.buffers.ids()) {
    std::int64_t& most = bytes[static_cast<std::size_t>(first_in_place(program, id))];
    most = std::max(most, program.buffers[id].bytes);
  }
  reply["bytes"] = bytes;
  return reply;
}

}  // namespace fusescope::backend

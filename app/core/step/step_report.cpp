#include "app/core/step/step_report.h"

#include <array>

#include "engine/inductor/record.h"
#include "engine/inductor/saved.h"
#include "profiler/measure/time_text.h"

namespace fusescope::step {

std::string_view name_of(Figures figures) {
  constexpr std::array<std::string_view, 3> kNames{"pytorch", "fusescope", "estimate"};
  return kNames[static_cast<std::size_t>(figures)];
}

std::string_view name_of(WorkKind kind) {
  constexpr std::array<std::string_view, 6> kNames{"generated", "library", "collective",
                                                   "copy",      "eager",   "unattributed"};
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view name_of(IdleCause cause) {
  constexpr std::array<std::string_view, 6> kNames{"graph-launches", "eager-launches",  "synchronise",
                                                   "data-loading",   "between-kernels", "unexplained"};
  return kNames[static_cast<std::size_t>(cause)];
}

std::string_view describe(IdleCause cause) {
  constexpr std::array<std::string_view, 6> kPhrases{
      "the host launches the graphs' kernels too slowly",
      "the host runs Python and ops outside the graphs",
      "the host waited for the GPU, and then had nothing queued",
      "the host waits for data",
      "gaps between kernels that were already queued",
      "not seen in the profiled steps, which were faster"};
  return kPhrases[static_cast<std::size_t>(cause)];
}

std::vector<std::string> node_names(const Report& report, const Origin& origin) {
  if (!origin.graph || origin.nodes.empty()) return {};
  return inductor::names_of(*report.graphs[*origin.graph].document->graph, origin.nodes);
}

std::string place_of(const SourceLine& source) { return inductor::place_of(source); }

std::string format_duration(double microseconds) {
  if (microseconds < 1e3) return format_time(microseconds);
  return microseconds < 1e6 ? fmt::format("{:.2f} ms", microseconds / 1e3)
                            : fmt::format("{:.2f} s", microseconds / 1e6);
}

}  // namespace fusescope::step

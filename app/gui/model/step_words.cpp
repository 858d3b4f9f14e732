#include "app/gui/model/step_words.h"

#include <fmt/core.h>

#include <cmath>

#include "engine/support/text.h"

namespace fusescope::gui {

Basis basis_of(const step::Report& report) {
  return report.figures == step::Figures::Estimate ? Basis::Estimate : Basis::Measured;
}

std::string step_time(const step::Report& report, double us) { return format_time(us, basis_of(report)); }

std::string_view whose_figures(const step::Report& report) {
  if (report.figures == step::Figures::PyTorch) return "PyTorch's, measured";
  return report.figures == step::Figures::Ours ? "ours, measured" : "ours, estimated";
}

std::string_view title_of(step::WorkKind kind) {
  switch (kind) {
    case step::WorkKind::Generated: return "Generated kernels";
    case step::WorkKind::Library: return "Library calls";
    case step::WorkKind::Collective: return "Collectives";
    case step::WorkKind::Copy: return "Copies";
    case step::WorkKind::Eager: return "Eager ops";
    case step::WorkKind::Unattributed: break;
  }
  return "Unattributed";
}

std::string_view brief_cause(step::IdleCause cause) {
  switch (cause) {
    case step::IdleCause::GraphLaunches: return "launching the graphs";
    case step::IdleCause::EagerLaunches: return "Python and eager ops";
    case step::IdleCause::Synchronise: return "after synchronising";
    case step::IdleCause::DataLoading: return "loading data";
    case step::IdleCause::Unexplained: return "not in the profiled steps";
    case step::IdleCause::BetweenKernels: break;
  }
  return "between queued kernels";
}

std::string brief_kernel_name(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(std::string_view("void ").size());
  std::string brief(name);
  for (const std::string_view scope : {"at::native::", "(anonymous namespace)::"})
    for (std::size_t at = 0; (at = brief.find(scope, at)) != std::string::npos;)
      brief.erase(at, scope.size());
  return brief;
}

std::string module_and_line(const step::Origin& origin) {
  const std::string line = step::place_of(origin.source);
  return origin.module + (origin.module.empty() || line.empty() ? "" : ", ") + line;
}

std::string format_calls(double count) {
  return fmt::format("{:.{}f}", count, std::abs(count - std::round(count)) < 0.05 ? 0 : 1);
}

std::string format_fine_share(double share) {
  return share < 0.0995 ? fmt::format("{:.1f}%", 100 * share) : format_share(share);
}

std::string format_gain(const step::Finding& finding) {
  std::vector<std::string> parts;
  if (finding.gain_us)
    parts.push_back(
        format_time(*finding.gain_us, finding.gain_is_measured ? Basis::Measured : Basis::Estimate));
  if (finding.gain_bytes)
    parts.push_back((finding.gain_is_measured ? "" : "~") + format_size(*finding.gain_bytes));
  return join(parts, ", ");
}

std::string broken_at_spaces(std::string text, std::size_t columns) {
  std::size_t start = 0;
  std::size_t space = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') start = at + 1;
    if (text[at] == ' ') space = at;
    if (at < start + columns || space <= start) continue;
    text[space] = '\n';
    start = space + 1;
  }
  return text;
}

std::string_view first_line_of(std::string_view text) { return text.substr(0, text.find('\n')); }

}  // namespace fusescope::gui

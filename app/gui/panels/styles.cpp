#include "app/gui/panels/styles.h"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "app/gui/model/step_words.h"
#include "app/gui/widgets/controls.h"

namespace fusescope::gui {

const MarkStyle& style_of(Mark mark) {
  static constexpr std::array<MarkStyle, kMarkCount> kStyles{{
      {Icon::Output, palette.text, "output", "The graph returns it."},
      {Icon::InPlace, palette.warning, "in-place", "It overwrites another buffer."},
      {Icon::Donated, palette.donated, "donated", "This input may be overwritten, and its storage reused."},
      {Icon::Recomputed, palette.good, "recomputed", "Each kernel that needs it computes it again."},
      {Icon::Global, palette.accent, "global", "An intermediate with a buffer of its own, to be inspected."},
      {Icon::Library, palette.library, "library", "A library runs it: cuBLASLt or cuDNN."},
      {Icon::Collective, palette.accent, "collective", "NCCL runs it across the ranks."},
      {Icon::Opaque, palette.bad, "opaque", "An unknown op: it is planned, but not run, timed or checked."},
  }};
  return kStyles[static_cast<std::size_t>(mark)];
}

Colour colour_of(Basis basis) {
  if (basis == Basis::Estimate) return palette.estimate;
  return basis == Basis::Measured ? palette.text : palette.faint;
}

Colour tint_of(step::WorkKind kind) {
  switch (kind) {
    case step::WorkKind::Generated: return tint(2);
    case step::WorkKind::Library: return tint(0);
    case step::WorkKind::Collective: return tint(4);
    case step::WorkKind::Copy: return tint(1);
    case step::WorkKind::Eager: return tint(3);
    case step::WorkKind::Unattributed: break;
  }
  return palette.faint;
}

float paint_kernel_name(Rect area, std::string_view name, Font font, Colour colour) {
  if (name.find_first_of("<(") == std::string_view::npos) return paint_name(area, name, font, colour);
  return paint_text(area, brief_kernel_name(name), font, colour);
}

Label time_change_label(double ratio, Verdict verdict, Basis basis) {
  const double percent = 100 * (ratio - 1);
  const bool estimate = basis == Basis::Estimate;
  const std::string figure = ratio >= 10
                                 ? fmt::format("{:.0f}x", ratio)
                                 : fmt::format("{:+.{}f}%", percent, std::abs(percent) < 9.95 ? 1 : 0);
  Label label{std::abs(percent) < 0.05 ? "0%" : figure};
  if (basis == Basis::Stale) {
    label.colour = palette.faint;
  } else if (verdict != Verdict::Same) {
    label.colour = estimate ? palette.estimate : verdict == Verdict::Faster ? palette.good : palette.bad;
  }
  return label;
}

Label size_change_label(std::int64_t bytes) {
  if (bytes == 0) return {};
  return {(bytes < 0 ? "-" : "+") + format_size(std::abs(bytes)), bytes < 0 ? palette.good : palette.bad};
}

Label check_label(CheckStatus status) {
  if (status == CheckStatus::Passed) return {with_icon(Icon::Passed, "passed"), palette.good};
  if (status == CheckStatus::Partial) return {with_icon(Icon::Warning, "partial"), palette.warning};
  if (status == CheckStatus::Unchecked) return {"unchecked", palette.warning};
  return {with_icon(Icon::Warning, "FAILED"), palette.bad};
}

}  // namespace fusescope::gui

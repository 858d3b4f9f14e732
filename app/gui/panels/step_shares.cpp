#include "app/gui/panels/step_shares.h"

#include <fmt/core.h>

#include <map>

#include "app/gui/model/step_words.h"
#include "app/gui/panels/styles.h"

namespace fusescope::gui {
namespace {

/// A smaller part has no line, only its tooltip in the bar.
constexpr double kLeastListedShare = 0.005;

struct StepShare {
  std::string name;
  std::string brief_name;  ///< For where `name` has no room.
  std::string details;
  double time_us = 0;
  double elapsed_us = 0;  ///< Its room in the bar, which is less where kernels overlap.
  Colour colour = kNoColour;
};

std::vector<StepShare> shares_of(const step::Report& report) {
  std::map<step::WorkKind, double> by_kind;
  for (const step::Work& work : report.work) by_kind[work.kind] += work.time_us;
  const bool overlaps = report.step_us && report.kernels_us > report.busy_us;
  std::vector<StepShare> shares;
  for (const auto& [kind, time_us] : by_kind)
    shares.push_back({.name = std::string(title_of(kind)),
                      .time_us = time_us,
                      .elapsed_us = overlaps ? time_us * report.busy_us / report.kernels_us : time_us,
                      .colour = tint_of(kind)});
  std::ranges::sort(shares, std::greater(), &StepShare::time_us);
  for (bool is_even = true; const step::Idle& idle : report.idle) {
    const std::string line = step::place_of(idle.source);
    shares.push_back(
        {.name = fmt::format("Idle: {}", describe(idle.cause)),
         .brief_name = fmt::format("Idle: {}", brief_cause(idle.cause)),
         .details = line.empty() ? "" : fmt::format("Most of it at {}\n{}", line, idle.source.code),
         .time_us = idle.time_us,
         .elapsed_us = idle.time_us,
         .colour = mix(palette.panel, palette.faint, is_even ? 0.55F : 0.3F)});
    is_even = !is_even;
  }
  return shares;
}

void explain_share(const step::Report& report, const StepShare& share) {
  explain_on_hover(fmt::format("{}, {}", share.name, step_time(report, share.time_us)), share.details);
}

void draw_share_bar(const step::Report& report, const std::vector<StepShare>& shares, double whole_us) {
  const Rect whole = next_line(16);
  double before_us = 0;
  const auto x = [&](double us) { return whole.min.x + whole.size().x * static_cast<float>(us / whole_us); };
  for (const StepShare& share : shares) {
    const float left = x(before_us);
    before_us += share.elapsed_us;
    const Rect part{{left, whole.min.y}, {std::max(x(before_us) - 1, left + 1), whole.max.y}};
    labelled_hotspot(part, share.name);
    explain_share(report, share);
    if (basis_of(report) == Basis::Estimate) {
      outline(part, share.colour, px(2), 1);
    } else {
      fill(part, share.colour, px(2));
    }
  }
  move_cursor(whole.min);
  ImGui::Dummy(to_imgui(whole.size() + Point{0, px(2)}));
}

void draw_share_line(const step::Report& report, const StepShare& share, double whole_us) {
  Rect row = next_line(16);
  const ScopedId id(share.name);
  hotspot("share", row);
  explain_share(report, share);
  const Point swatch = take_left(row, px(18)).centre() - Point{px(4), 0};
  fill(Rect{swatch, swatch}.grown(px(5)), share.colour, px(2));
  paint_text(take_right(row, px(44)), format_fine_share(share.time_us / whole_us), font::kSmall, palette.dim,
             Align::Right);
  paint_text(take_right(row, px(66)), step_time(report, share.time_us), font::kSmall,
             colour_of(basis_of(report)), Align::Right);
  const bool is_brief = !share.brief_name.empty() && width_of(share.name, font::kSmall) > row.size().x;
  paint_text(row, is_brief ? share.brief_name : share.name, font::kSmall, palette.text);
}

}  // namespace

void draw_step_shares(const step::Report& report) {
  const std::vector<StepShare> shares = shares_of(report);
  double whole_us = 0;
  for (const StepShare& share : shares) whole_us += share.elapsed_us;
  if (whole_us <= 0) return paragraph("No kernel ran.", font::kSmall, palette.dim);
  draw_share_bar(report, shares, whole_us);
  for (const StepShare& share : shares)
    if (share.time_us >= kLeastListedShare * whole_us) draw_share_line(report, share, whole_us);
  if (const double overlap_us = report.kernels_us - report.busy_us;
      report.step_us && overlap_us >= kLeastListedShare * whole_us)
    paragraph(fmt::format("Kernels overlap by {}, so these add up to more than the step.",
                          step_time(report, overlap_us)),
              font::kFine, palette.dim);
}

}  // namespace fusescope::gui

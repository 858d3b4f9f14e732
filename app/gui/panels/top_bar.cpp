#include "app/gui/panels/top_bar.h"

#include <fmt/core.h>

#include <cmath>

#include "app/gui/panels/styles.h"
#include "app/gui/widgets/controls.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

/// A figure under its caption.
struct Readout {
  std::string caption;
  std::string value;
  Colour colour = colour::kText;
  std::string change;
  Colour change_colour = colour::kDim;
  std::string details;
  float usual_width = 0;  ///< Where there is room, so that its neighbours stay put when it changes.
};

constexpr Font kValueFont{Face::Bold, 20};
constexpr Font kCaptionFont{Face::Regular, 13};

Colour less_is_better(double change) { return change < 0 ? colour::kGood : colour::kBad; }

Readout file_readout(const Frame& frame) {
  return {.caption = counted(frame.graph.calls.size(), "op") + (frame.snapshot.unsaved ? ", unsaved" : ""),
          .value = std::string(file_name(frame.graph.file)),
          .details = frame.graph.file};
}

Readout device_readout(const Snapshot& snapshot) {
  if (!snapshot.device) return {.caption = "Device", .value = "none yet", .colour = colour::kFaint};
  const DeviceInfo& device = *snapshot.device;
  const std::string ranks =
      snapshot.options.ranks > 1 ? fmt::format(", {} ranks", snapshot.options.ranks) : "";
  if (!device.is_gpu)
    return {
        .caption = "Device" + ranks,
        .value = "Emulator",
        .details = "It runs and checks the kernels on the CPU, and gives no times.\n" + device.why_no_gpu};
  std::string_view name = device.name;
  if (name.starts_with("NVIDIA ")) name.remove_prefix(name.find(' ') + 1);
  return {.caption = fmt::format("Device, {:.2f} TB/s{}", device.target.copy_bytes_per_us / 1e6, ranks),
          .value = std::string(name),
          .details = fmt::format("{}\nDriver {}\n{}", device.name, device.driver, device.compiler)};
}

Readout time_readout(const Frame& frame) {
  const Figures& figures = frame.figures;
  Readout readout{.caption = "Time, estimated",
                  .value = format_time(figures.total_us, figures.basis),
                  .colour = colour_of(figures.basis),
                  .details = fmt::format("The cost model's estimate for {}. Nothing was timed.",
                                         frame.snapshot.target.name),
                  .usual_width = 170};
  if (figures.basis == Basis::Stale) {
    readout.caption = "Time, stale";
    readout.details = "Measured before the last change.";
  } else if (const auto& latest = frame.snapshot.latest; latest && latest->result.measurement) {
    const Measurement& measured = *latest->result.measurement;
    readout.caption = fmt::format("Time, measured {}", measured.cache == CacheMode::Cold ? "cold" : "warm");
    readout.details = fmt::format(
        "The median of {} runs, from {}.\nQuartiles {} to {}; span {}.", measured.samples_us.size(),
        measured.method == "cupti" ? "CUPTI" : "CUDA events", format_time(measured.time.low, Basis::Measured),
        format_time(measured.time.high, Basis::Measured), format_time(measured.span.median, Basis::Measured));
  }
  if (const std::vector<std::string> opaque = opaque_ops(frame.graph); !opaque.empty()) {
    readout.caption += ", without opaque ops";
    readout.details += "\nIt leaves out " + join(opaque, ", ") + ".";
  }
  if (!figures.before_us || *figures.before_us <= 0) return readout;
  const double percent = 100 * (figures.total_us / *figures.before_us - 1);
  if (figures.verdict == Verdict::Same || std::abs(percent) < 0.05) {
    readout.change = "no change";
  } else {
    readout.change = fmt::format("{:+.{}f}%", percent, std::abs(percent) < 10 ? 1 : 0);
    readout.change_colour = figures.basis == Basis::Estimate ? colour::kEstimate : less_is_better(percent);
  }
  return readout;
}

Readout memory_readout(const Frame& frame) {
  Readout readout{.caption = "Peak memory",
                  .value = format_size(frame.program.peak_bytes),
                  .details = "All that a run needs beyond the graph's inputs and library workspace.",
                  .usual_width = 180};
  const std::int64_t change =
      frame.before != nullptr ? frame.program.peak_bytes - frame.before->peak_bytes : 0;
  if (change != 0) readout.change = (change < 0 ? "-" : "+") + format_size(std::abs(change));
  readout.change_colour = less_is_better(static_cast<double>(change));
  return readout;
}

Readout launches_readout(const Frame& frame) {
  Readout readout{
      .caption = "Launches", .value = std::to_string(frame.program.launches.size()), .usual_width = 96};
  if (frame.before != nullptr && frame.before->launches.size() != frame.program.launches.size())
    readout.change =
        fmt::format("{:+}", std::ssize(frame.program.launches) - std::ssize(frame.before->launches));
  return readout;
}

Readout check_readout(const Snapshot& snapshot) {
  Readout readout{.caption = "Check", .value = "not checked", .colour = colour::kFaint};
  if (snapshot.planning || snapshot.running) {
    readout.caption = "Working";
    readout.value = (snapshot.planning        ? "planning"
                     : snapshot.stage.empty() ? "running"
                                              : snapshot.stage) +
                    "...";
    readout.colour = colour::kAccent;
  }
  if (snapshot.planning || snapshot.running || !snapshot.latest || snapshot.stale()) return readout;

  const CheckReport& report = snapshot.latest->result.check;
  std::vector<std::string> lines{counted(report.comparisons.size(), "tensor") + " compared."};
  const auto wrong = std::ranges::find(report.comparisons, false, &Comparison::passed);
  if (wrong != report.comparisons.end()) lines.push_back(fmt::format("{}: {}", wrong->name, wrong->detail));
  lines.insert(lines.end(), report.notes.begin(), report.notes.end());
  readout.details = join(lines, "\n");
  const bool passed = report.status == CheckStatus::Passed;
  const bool failed = report.status == CheckStatus::Failed;
  readout.value = with_icon(passed ? Icon::Passed : Icon::Warning, passed   ? "passed"
                                                                   : failed ? "FAILED"
                                                                            : "partial");
  readout.colour = passed ? colour::kGood : failed ? colour::kBad : colour::kWarning;
  return readout;
}

float natural_width(const Readout& readout, Font value_font) {
  const float change = readout.change.empty() ? 0 : px(8) + width_of(readout.change, font::kSmall);
  const float needed =
      std::max(width_of(readout.caption, kCaptionFont), width_of(readout.value, value_font) + change) +
      px(32);
  return value_font.size == kValueFont.size ? std::max(needed, px(readout.usual_width)) : needed;
}

void draw_readout(const Readout& readout, Rect area, Font value_font) {
  hotspot("readout", area);
  if (!readout.details.empty()) explain_on_hover(readout.caption, trim(readout.details));
  take_top(area, px(8));
  take_bottom(area, px(7));
  fill(take_right(area, 1), colour::kLine);
  take_left(area, px(15));
  take_right(area, px(10));
  paint_text(take_top(area, px(14)), readout.caption, kCaptionFont, colour::kDim);
  take_left(area, paint_text(area, readout.value, value_font, readout.colour) + px(8));
  paint_text(area, readout.change, font::kSmall, readout.change_colour);
}

void draw_buttons(const Frame& frame, Rect& bar) {
  const Snapshot& snapshot = frame.snapshot;
  const auto offer = [&](std::string_view label, float width, Look look, std::string_view help,
                         Command request) {
    Rect area = take_right(bar, px(width));
    take_right(bar, px(5));
    take_top(area, px(12));
    take_bottom(area, px(12));
    const ScopedId id(static_cast<int>(request.index()));
    if (button(area, label, look)) frame.commands.push_back(std::move(request));
    explain_on_hover(help);
  };
  const auto when = [](bool possible) { return possible ? Look::Plain : Look::Disabled; };
  take_right(bar, px(12));
  if (snapshot.running) {
    offer(with_icon(Icon::Stop, "Stop"), 68, Look::Plain, "Stop this run", command::CancelRun{});
  } else {
    offer(with_icon(Icon::Run, "Run"), 68, Look::Chosen, "Check and time again (Ctrl+R)", command::Run{});
  }
  offer("Live", 46, snapshot.auto_run ? Look::Current : Look::Plain,
        snapshot.auto_run ? "Live is on: every change starts a run" : "Live is off: only Run starts a run",
        command::SetAutoRun{!snapshot.auto_run});
  take_right(bar, px(8));
  offer(glyph(Icon::Save), 30, when(snapshot.unsaved),
        fmt::format("Save the decisions to {} (Ctrl+S)", snapshot.schedule_file), command::SaveSchedule{});
  offer(glyph(Icon::Redo), 30, when(snapshot.can_redo), "Redo (Ctrl+Shift+Z)", command::Redo{});
  offer(glyph(Icon::Undo), 30, when(snapshot.can_undo), "Undo (Ctrl+Z)", command::Undo{});
}

}  // namespace

std::string_view file_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

void draw_top_bar(const Frame& frame, Rect area) {
  const Pane pane("top bar", area, colour::kBar, kNoScrolling);
  draw_buttons(frame, area);
  const std::vector readouts{file_readout(frame),     device_readout(frame.snapshot),
                             time_readout(frame),     memory_readout(frame),
                             launches_readout(frame), check_readout(frame.snapshot)};
  const auto total_width = [&](Font font) {
    float total = 0;
    for (const Readout& readout : readouts) total += natural_width(readout, font);
    return total;
  };
  const Font font = total_width(kValueFont) <= area.size().x ? kValueFont : font::kStrong;
  // The names give way before the figures do.
  float excess = std::max(total_width(font) - area.size().x, 0.0F);
  for (int i = 0; i < std::ssize(readouts); ++i) {
    const float natural = natural_width(readouts[i], font);
    const float cut = i < 2 ? std::clamp(natural - px(130), 0.0F, excess) : 0;
    excess -= cut;
    const ScopedId id(i);
    draw_readout(readouts[i], take_left(area, natural - cut), font);
  }
}

}  // namespace fusescope::gui

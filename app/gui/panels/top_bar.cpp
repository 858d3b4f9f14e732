#include "app/gui/panels/top_bar.h"

#include <fmt/core.h>

#include "app/core/run/caveats.h"
#include "app/gui/model/names.h"
#include "app/gui/panels/readouts.h"
#include "app/gui/panels/run_menus.h"
#include "app/gui/panels/step_bar.h"
#include "app/gui/widgets/controls.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

/// From Pin to Apply. They take their room from the right of `bar`.
void draw_top_buttons(const Frame& frame, Rect& bar) {
  const Snapshot& snapshot = frame.snapshot;
  int count = 0;
  const auto pressed = [&](std::string_view label, float width, Look look, std::string_view help) {
    Rect area = take_right(bar, px(width));
    take_right(bar, px(4));
    take_top(area, px(12));
    take_bottom(area, px(12));
    const ScopedId id(count++);
    const bool clicked = button(area, label, look);
    explain_on_hover(help);
    return clicked;
  };
  const auto offer = [&](std::string_view label, float width, Look look, std::string_view help,
                         Command request) {
    if (pressed(label, width, look, help)) frame.commands.push_back(std::move(request));
  };
  const auto when = [](bool possible) { return possible ? Look::Plain : Look::Disabled; };
  take_right(bar, px(10));
  draw_apply_button(frame, "Apply", bar);
  if (snapshot.tuning) {
    offer(with_icon(Icon::Stop, "Tuning"), 72, Look::Current, "Stop the sweep", command::StopTuning{});
  } else if (pressed(with_icon(Icon::Tune, "Tune"), 72, Look::Plain,
                     "Search for the fastest schedule that keeps your decisions (Ctrl+T)")) {
    frame.requests.tune = true;
  }
  if (snapshot.running) {
    offer(with_icon(Icon::Stop, "Stop"), 62, Look::Plain, "Stop this run", command::CancelRun{});
  } else {
    offer(with_icon(Icon::Run, "Run"), 62, Look::Chosen, "Check and time again (Ctrl+R)", command::Run{});
  }
  offer("Live", 42, snapshot.auto_run ? Look::Current : Look::Flat,
        snapshot.auto_run ? "Live is on: every change starts a run (L)"
                          : "Live is off: only Run starts a run (L)",
        command::SetAutoRun{!snapshot.auto_run});
  take_right(bar, px(6));
  offer(glyph(Icon::Save), 28, when(snapshot.unsaved),
        fmt::format("Save the decisions to {} (Ctrl+S)", snapshot.schedule_file), command::SaveSchedule{});
  offer(glyph(Icon::Redo), 28, when(snapshot.can_redo()), "Redo (Ctrl+Shift+Z)", command::Redo{});
  offer(glyph(Icon::Undo), 28, when(snapshot.can_undo()), "Undo (Ctrl+Z)", command::Undo{});
  const bool pinned = snapshot.baseline.schedule == snapshot.schedule;
  offer(glyph(Icon::Pin), 28, pinned ? Look::Current : Look::Plain,
        pinned ? "This is the baseline, which changes are compared with"
               : "Pin this schedule as the baseline (B)",
        command::PinBaseline{});
}

bool has_failed_at(const Snapshot& snapshot, Message::Topic topic) {
  return std::ranges::any_of(snapshot.messages, [&](const Message& message) {
    return message.topic == topic && message.kind >= Message::Kind::Refusal;
  });
}

Readout file_readout(const Frame& frame) {
  const Snapshot& snapshot = frame.snapshot;
  const std::string& only = snapshot.options.only;
  const bool is_old = has_failed_at(snapshot, Message::Topic::File);
  const std::string size = counted(frame.graph.calls.size(), "op") + (only.empty() ? "" : ", only " + only);
  return {.caption = is_old ? "Changed, and not reloaded" : size + (snapshot.unsaved ? ", unsaved" : ""),
          .value = graph_name(snapshot),
          .colour = is_old ? palette.warning : palette.text,
          .details = frame.graph.file,
          .menu = has_other_graphs(snapshot) ? draw_graphs_menu : nullptr};
}

Readout device_readout(const Snapshot& snapshot) {
  if (!snapshot.device && has_failed_at(snapshot, Message::Topic::Run))
    return {.caption = "Device", .value = "failed", .colour = palette.bad};
  if (!snapshot.device && snapshot.running)
    return {.caption = "Device", .value = "connecting", .colour = palette.faint, .details = snapshot.stage};
  if (!snapshot.device) return {.caption = "Device", .value = "none yet", .colour = palette.faint};
  const DeviceInfo& device = *snapshot.device;
  const std::string place = device.hosts.empty() ? "Device" : "On " + abridged(device.hosts, 1);
  const std::string ranks = device.ranks > 1 ? fmt::format(", {} ranks", device.ranks) : "";
  if (!device.is_gpu)
    return {
        .caption = place + ranks,
        .value = "Emulator",
        .details = "It runs and checks the kernels on the CPU, and gives no times.\n" + device.why_no_gpu};
  return {.caption = fmt::format("{}, {:.2f} TB/s{}", place, device.target.copy_bytes_per_us / 1e6, ranks),
          .value = std::string(gpu_name(device.name)),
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
    readout.caption = fmt::format("Time, measured {}", name_of(measured.cache));
    readout.details = fmt::format("{}.\nQuartiles {} to {}; span {}.", describe_runs(measured),
                                  format_time(measured.time.low, Basis::Measured),
                                  format_time(measured.time.high, Basis::Measured),
                                  format_time(measured.span.median, Basis::Measured));
  }
  if (has_opaque_launch(frame.program)) {
    readout.caption = fmt::format("{}, a lower bound", figures.basis == Basis::Estimate ? "Estimated"
                                                       : figures.basis == Basis::Stale  ? "Stale"
                                                                                        : "Measured");
    readout.value = "> " + readout.value;
    readout.details += "\n" + describe_opaque_work(frame.graph, frame.program);
  }
  if (!figures.before_us || *figures.before_us <= 0) return readout;
  if (const auto& latest = frame.snapshot.latest; latest && !frame.snapshot.stale() && latest->failed())
    return readout;  // a wrong answer is not faster
  readout.details +=
      fmt::format("\nThe baseline takes {}{}.", format_time(*figures.before_us, figures.basis),
                  figures.basis == Basis::Measured ? ", in runs that alternated with these" : "");
  const Verdict verdict = figures.verdict.value_or(Verdict::Same);
  readout.change = verdict == Verdict::Same
                       ? Label{"same"}
                       : time_change_label(figures.total_us / *figures.before_us, verdict, figures.basis);
  return readout;
}

Readout memory_readout(const Frame& frame) {
  const std::int64_t baseline = frame.snapshot.baseline.program->peak_bytes;
  return {.caption = "Peak memory",
          .value = format_size(frame.program.peak_bytes),
          .change = size_change_label(frame.program.peak_bytes - baseline),
          .details = fmt::format("All that a run needs beyond the graph's inputs and library workspace. With "
                                 "those it is {}.\nThe baseline needs {}.",
                                 format_size(frame.program.total_peak_bytes), format_size(baseline)),
          .usual_width = 170};
}

Readout launches_readout(const Frame& frame) {
  const auto change =
      std::ssize(frame.program.launches) - std::ssize(frame.snapshot.baseline.program->launches);
  return {.caption = "Launches",
          .value = std::to_string(frame.program.launches.size()),
          .change = {change != 0 ? fmt::format("{:+}", change) : ""},
          .usual_width = 86};
}

Readout check_readout(const Snapshot& snapshot) {
  constexpr float kWidth = 140;
  if (snapshot.planning || snapshot.running) {
    return {.caption = "Working",
            .value = (snapshot.planning ? "planning" : snapshot.stage) + "...",
            .colour = palette.accent,
            .usual_width = kWidth};
  }
  Readout readout{.caption = snapshot.options.data.empty() ? "Check" : "Check, with data",
                  .value = "not checked",
                  .colour = palette.faint,
                  .usual_width = kWidth};
  if (has_failed_at(snapshot, Message::Topic::Run)) {
    readout.value = with_icon(Icon::Warning, "no result");
    readout.colour = palette.bad;
  } else if (snapshot.latest && !snapshot.stale()) {
    const CheckReport& report = snapshot.latest->result.check;
    const Label status = check_label(report.status);
    readout.value = status.text;
    readout.colour = status.colour;
    readout.details = snapshot.latest->unchecked()
                          ? join(report.notes, "\n")
                          : counted(report.comparisons.size(), "tensor") + " compared. Click for the list.";
  }
  return readout;
}

/// Beside a capture, a figure that names no owner would be taken for PyTorch's.
void name_as_ours(const Frame& frame, Readout& time, Readout& memory, Readout& launches) {
  time.caption = has_opaque_launch(frame.program) ? "Ours: " + time.caption
                                                  : "Ours" + time.caption.substr(time.caption.find(','));
  memory.caption = "Our peak";
  launches.caption = "Our launches";
  memory.usual_width = time.usual_width = 100;
  memory.optional = launches.optional = true;
}

Readout pytorch_readout(const PyTorchTimes& times) {
  return {.caption = "PyTorch, measured",
          .value = format_time(times.call_us.value_or(0), Basis::Measured),
          .details = fmt::format("PyTorch's kernels in one call of this graph, in your run on {}.",
                                 times.report().device),
          .usual_width = 100};
}

}  // namespace

void draw_top_bar(const Frame& frame, Rect area) {
  const Pane pane("top bar", area, palette.bar, kNoScrolling);
  if (frame.snapshot.step) draw_page_switch(frame, false, area);
  draw_top_buttons(frame, area);
  Readout device = device_readout(frame.snapshot);
  device.menu = draw_device_menu;
  device.opens_menu = frame.requests.device_menu;
  Readout check = check_readout(frame.snapshot);
  check.menu = draw_check_menu;
  std::vector readouts{file_readout(frame),     device, time_readout(frame), memory_readout(frame),
                       launches_readout(frame), check};
  if (frame.snapshot.step) {
    name_as_ours(frame, readouts[2], readouts[3], readouts[4]);
    if (frame.pytorch != nullptr && frame.pytorch->call_us)
      readouts.insert(readouts.begin() + 1, pytorch_readout(*frame.pytorch));
  }
  draw_readouts(frame, std::move(readouts), area);
}

}  // namespace fusescope::gui

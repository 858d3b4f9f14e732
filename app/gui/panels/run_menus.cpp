#include "app/gui/panels/run_menus.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/gui/panels/top_bar.h"
#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/dropdown.h"
#include "app/gui/widgets/table.h"
#include "app/gui/widgets/text_field.h"
#include "engine/support/text.h"

namespace fusescope::gui {
namespace {

constexpr std::size_t kHostsInView = 4;

/// Another machine numbers its GPUs in its own way, and the new commands decide the ranks.
void use_workers(const Frame& frame, std::vector<std::string> commands) {
  const std::string& device = frame.snapshot.options.device;
  frame.commands.emplace_back(
      command::SetDevice{device == "emulator" ? device : "auto", 1, std::move(commands)});
}

void add_worker(const Frame& frame, const std::string& command) {
  std::vector<std::string> commands = frame.snapshot.options.workers;
  commands.push_back(command);
  use_workers(frame, std::move(commands));
}

/// Returns whether it was clicked.
bool trailing_button(Rect& row, std::string_view label, Look look = Look::Plain) {
  const bool clicked = button(take_right(row, button_width(label)), label, look);
  take_right(row, px(4));
  return clicked;
}

/// Returns whether it was clicked.
bool command_row(Rect row, const std::string& command, bool chosen) {
  const bool clicked = hotspot("command", row);
  if (chosen || ImGui::IsItemHovered()) fill(row, chosen ? palette.chosen : palette.control, px(4));
  take_left(row, px(8));
  take_right(row, px(8));
  if (width_of(command, font::kSmall) > row.size().x) explain_on_hover("Worker command", command);
  paint_text(row, command, font::kSmall, palette.text);
  return clicked;
}

void draw_commands_in_use(const Frame& frame) {
  const std::vector<std::string>& commands = frame.snapshot.options.workers;
  for (int i = 0; i < std::ssize(commands); ++i) {
    const ScopedId id(i);
    Rect row = next_line(22);
    if (commands.size() > 1 && trailing_button(row, "Remove", Look::Flat)) {
      std::vector<std::string> others = commands;
      others.erase(others.begin() + i);
      use_workers(frame, std::move(others));
    }
    command_row(row, commands[i], true);
  }
}

void draw_recent_commands(const Frame& frame) {
  const std::vector<std::string>& in_use = frame.snapshot.options.workers;
  for (int number = 0; const std::string& command : frame.recent_workers) {
    if (std::ranges::find(in_use, command) != in_use.end()) continue;
    const ScopedId id(--number);
    Rect row = next_line(22);
    if (!in_use.empty()) {
      if (trailing_button(row, "Add", Look::Flat)) add_worker(frame, command);
      explain_on_hover("Start it too, as another rank");
    }
    if (command_row(row, command, false)) use_workers(frame, {command});
  }
}

void draw_command_field(const Frame& frame) {
  std::string& typed = frame.typed_worker;
  const std::string command(trim(typed));
  const Look look = command.empty() ? Look::Disabled : Look::Plain;
  Rect row = next_line(24);
  if (!frame.snapshot.options.workers.empty()) {
    if (trailing_button(row, "Add", look)) add_worker(frame, command);
    explain_on_hover("Start it too, as another rank");
  }
  const bool clicked = trailing_button(row, "Connect", look);
  const bool entered = text_field("worker", row, typed, "ssh HOST fusescope-worker") == Edit::Entered;
  if ((clicked || entered) && !trim(typed).empty()) use_workers(frame, {std::string(trim(typed))});
}

void draw_link_state(const Frame& frame) {
  const Snapshot& snapshot = frame.snapshot;
  const OpenOptions& options = snapshot.options;
  if (options.workers.empty()) return;
  Rect row = next_line(22);
  if (trailing_button(row, "Reconnect"))
    frame.commands.emplace_back(command::SetDevice{options.device, options.ranks, options.workers});
  explain_on_hover("Start the commands again",
                   "Your decisions and history stay, and the times are taken afresh.");

  const auto is_failure = [](const Message& message) { return message.kind == Message::Kind::DeviceError; };
  std::string state = snapshot.running ? snapshot.stage : "Not connected";
  Colour ink = snapshot.running ? palette.dim : palette.bad;
  if (snapshot.device) {
    const bool failed = !snapshot.running && std::ranges::any_of(snapshot.messages, is_failure);
    state = fmt::format("{} {}", failed ? "The last run failed on" : "Runs on",
                        abridged(snapshot.device->hosts, kHostsInView));
    ink = failed ? palette.warning : palette.dim;
  }
  hotspot("state", row);
  take_left(row, px(8));
  if (width_of(state, font::kSmall) > row.size().x) explain_on_hover("Worker", state);
  paint_text(row, state, font::kSmall, ink);
}

/// The part of the device menu that says where the workers run, and takes commands that start them elsewhere.
void draw_worker_choices(const Frame& frame) {
  const bool is_local = frame.snapshot.options.workers.empty();
  if (dropdown_item("This machine", {}, is_local) && !is_local) use_workers(frame, {});
  draw_commands_in_use(frame);
  draw_recent_commands(frame);
  draw_command_field(frame);
  draw_link_state(frame);
}

constexpr int kComparisonsInView = 10;

/// The workers' commands may start more than the options ask for.
int ranks_in_use(const Snapshot& snapshot) {
  return snapshot.device ? snapshot.device->ranks : snapshot.options.ranks;
}

void draw_device_choices(const Frame& frame) {
  const Snapshot& snapshot = frame.snapshot;
  const std::string current = snapshot.options.device.empty() ? "auto" : snapshot.options.device;
  const auto offer = [&](const std::string& name, std::string_view detail) {
    if (dropdown_item(name, detail, name == current) && (name != current || !snapshot.device))
      frame.commands.emplace_back(command::SetDevice{name, snapshot.options.ranks, snapshot.options.workers});
  };
  offer("auto", "a GPU if there is one");
  const std::vector<std::string> gpus = snapshot.device ? snapshot.device->gpus : std::vector<std::string>();
  for (std::size_t i = 0; i < gpus.size(); ++i) offer(fmt::format("cuda:{}", i), gpus[i]);
  if (gpus.empty()) offer("cuda:0", "the first GPU");
  offer("emulator", "checks on the CPU; no times");
  if (snapshot.device && !snapshot.device->why_no_gpu.empty())
    paragraph("No GPU: " + snapshot.device->why_no_gpu, font::kSmall, palette.dim);
}

void draw_comparisons(const Frame& frame, const CheckReport& report) {
  std::vector<const Comparison*> rows;
  for (const Comparison& comparison : report.comparisons) rows.push_back(&comparison);
  std::ranges::stable_sort(
      rows, {}, [](const Comparison* each) { return std::pair(each->passed, each->unjudged == 0); });
  if (rows.empty()) return;
  if (!rows[0]->passed)
    paragraph(fmt::format("{}: {}", rows[0]->name, rows[0]->detail), font::kSmall, palette.bad);

  const int count = static_cast<int>(rows.size());
  const TableSpec spec{
      {{"tensor", 0, Align::Left},
       {"against", 62, Align::Left},
       {"wrong", 110},
       {"error", 56, Align::Right, "The difference's L2 norm, over the expected values'"},
       {"NaN", 36, Align::Right,
        "The share of the expected values on the first inputs. Those elements are judged on other inputs."}},
      count};
  const Rect area =
      next_line(kTableRowHeight * static_cast<float>(std::min(count, kComparisonsInView) + 1) + 2);
  draw_table("comparisons", area, spec, [&](int index, const TableRow& row) {
    const Comparison& each = *rows[index];
    if (row.hotspot(false) && each.launch) frame.next_focus = focus_on_launch(frame.program, *each.launch);
    if (!each.passed) explain_on_hover(each.name, each.detail);
    const Colour ink = each.passed ? palette.text : palette.bad;
    row.text(0,
             ranks_in_use(frame.snapshot) > 1 ? fmt::format("{}, rank {}", each.name, each.rank) : each.name,
             ink);
    row.text(1, each.against, palette.dim);
    if (each.passed && each.unjudged > 0) {
      row.text(2, fmt::format("{} unjudged", each.unjudged), palette.warning);
    } else {
      row.text(2, fmt::format("{} of {}", each.wrong, each.elements), ink);
    }
    row.text(3, fmt::format("{:.1e}", each.relative_l2), ink);
    row.text(4, format_share(each.nan_share), each.nan_share > 0 ? palette.warning : palette.dim);
  });
}

void draw_data_choices(const Frame& frame) {
  const std::string& data = frame.snapshot.options.data;
  if (dropdown_item("Check against a data file...", file_name(data), false))
    frame.requests.shortcut = Shortcut::LoadData;
  if (!data.empty() && dropdown_item("Use seeded inputs", {}, false))
    frame.commands.emplace_back(command::SetData{});
  if (dropdown_item("Save the inputs and results...", {}, false))
    frame.requests.shortcut = Shortcut::SaveResults;
}

}  // namespace

void draw_device_menu(const Frame& frame, bool open, Rect anchor) {
  const Dropdown menu("device menu", open, anchor, 400);
  if (!menu) return;
  const OpenOptions& options = frame.snapshot.options;
  draw_worker_choices(frame);
  ImGui::Separator();
  draw_device_choices(frame);
  ImGui::Separator();
  chips_name("Ranks");
  for (const int ranks : {1, 2, 4, 8}) {
    const bool chosen = ranks == ranks_in_use(frame.snapshot);
    if (chip(std::to_string(ranks), chosen ? Look::Chosen : Look::Plain, ranks == 1) && !chosen)
      frame.commands.emplace_back(command::SetDevice{options.device, ranks, options.workers});
  }
  chips_name("Cache");
  for (const CacheMode cache : {CacheMode::Cold, CacheMode::Warm}) {
    const bool cold = cache == CacheMode::Cold;
    if (chip(name_of(cache), cache == options.cache ? Look::Chosen : Look::Plain, cold))
      frame.commands.emplace_back(command::SetCache{cache});
    explain_on_hover(cold ? "Empty the L2 cache before each run"
                          : "Leave the last run's data in the L2 cache");
  }
}

void draw_check_menu(const Frame& frame, bool open, Rect anchor) {
  const Dropdown menu("check menu", open, anchor, 520);
  if (!menu) return;
  if (const Snapshot& snapshot = frame.snapshot; snapshot.latest && !snapshot.stale()) {
    const CheckReport& report = snapshot.latest->result.check;
    if (!snapshot.latest->unchecked()) draw_comparisons(frame, report);
    if (report.carried_over > 0) {
      paragraph(fmt::format("An earlier check covers {} that did not change.",
                            counted(report.carried_over, "launch", "launches")),
                font::kSmall, palette.dim);
    }
    if (!report.notes.empty())
      paragraph(fmt::format("{:.800}", join(report.notes, "\n")), font::kSmall, palette.warning);
  } else {
    paragraph("This schedule has not been checked yet.", font::kSmall, palette.dim);
  }
  ImGui::Separator();
  draw_data_choices(frame);
}

}  // namespace fusescope::gui

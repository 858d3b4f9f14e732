#include "app/gui/panels/worker_choices.h"

#include <fmt/core.h>

#include <algorithm>

#include "app/gui/widgets/controls.h"
#include "app/gui/widgets/dropdown.h"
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
  if (chosen || ImGui::IsItemHovered()) fill(row, chosen ? colour::kChosen : colour::kControl, px(4));
  take_left(row, px(8));
  take_right(row, px(8));
  if (width_of(command, font::kSmall) > row.size().x) explain_on_hover("Worker command", command);
  paint_text(row, command, font::kSmall, colour::kText);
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
  Colour ink = snapshot.running ? colour::kDim : colour::kBad;
  if (snapshot.device) {
    const bool failed = !snapshot.running && std::ranges::any_of(snapshot.messages, is_failure);
    state = fmt::format("{} {}", failed ? "The last run failed on" : "Runs on",
                        abridged(snapshot.device->hosts, kHostsInView));
    ink = failed ? colour::kWarning : colour::kDim;
  }
  hotspot("state", row);
  take_left(row, px(8));
  if (width_of(state, font::kSmall) > row.size().x) explain_on_hover("Worker", state);
  paint_text(row, state, font::kSmall, ink);
}

}  // namespace

void draw_worker_choices(const Frame& frame) {
  const bool is_local = frame.snapshot.options.workers.empty();
  if (dropdown_item("This machine", {}, is_local) && !is_local) use_workers(frame, {});
  draw_commands_in_use(frame);
  draw_recent_commands(frame);
  draw_command_field(frame);
  draw_link_state(frame);
}

}  // namespace fusescope::gui

#include "app/gui/platform/screenshot.h"

#include <imgui.h>
#include <stb_image_write.h>

#include <chrono>
#include <cmath>
#include <new>

#include "app/core/files/outputs.h"
#include "app/gui/platform/offscreen.h"
#include "app/gui/platform/renderer.h"
#include "app/gui/widgets/context.h"
#include "app/gui/workbench/workbench.h"
#include "app/workspace/shared/own_kernel.h"

namespace fusescope::gui {
namespace {

using namespace std::chrono_literals;

constexpr int kDefaultWidth = 1600;
constexpr int kDefaultHeight = 1000;
constexpr auto kEmulatorTimeout = 8s;
/// A large graph has thousands of decisions to try.
constexpr auto kSuggestionTimeout = 10s;
/// ImGui sizes and scrolls a window from what it held in the frames before.
constexpr int kSettlingFrames = 4;

void build_frame(Workbench& workbench) {
  ImGui::NewFrame();
  workbench.draw();
  ImGui::Render();
}

void settle(Workbench& workbench) {
  for (build_frame(workbench); !workbench.is_settled(); build_frame(workbench))
    std::this_thread::sleep_for(10ms);
}

/// A GPU is waited for. The emulator can take minutes, so its work is cut short.
void wait_for_device(Workspace& workspace) {
  const auto start = std::chrono::steady_clock::now();
  for (auto now = workspace.snapshot();
       now->running || now->planning || now->suggesting || now->tuning || now->profiling;
       now = workspace.snapshot()) {
    const auto waited = std::chrono::steady_clock::now() - start;
    if (now->suggesting && waited > kSuggestionTimeout) workspace.post(command::StopSuggesting{});
    if (now->device && !now->device->is_gpu && waited > kEmulatorTimeout) {
      workspace.post(command::StopSuggesting{});
      workspace.post(command::StopTuning{});
      workspace.post(command::CancelRun{});
      break;
    }
    std::this_thread::sleep_for(10ms);
  }
  workspace.wait_until_idle();
}

/// These panels are about changes, so --set is applied a step at a time after the graph has run.
bool shows_steps(const std::string& panel) {
  return panel == "history" || panel == "diff" || panel == "roofline";
}

/// Does what the panel needs in order to have something to show.
void fill_panel(Workbench& workbench, const GuiOptions& options) {
  Workspace& workspace = workbench.workspace();
  if (workbench.shows_step()) {  // no run of ours is in the picture
    workspace.post(command::SetAutoRun{false});
    workspace.post(command::CancelRun{});
  }
  wait_for_device(workspace);
  if (shows_steps(options.panel)) {
    for (const std::string& decision : options.open.decisions) {
      workspace.post(command::SetDecision{parse_decision(decision)});
      wait_for_device(workspace);
    }
  }
  settle(workbench);
  if (options.panel == "sweeps" && workbench.presenter().snapshot().sweeps.empty())
    workbench.press(Shortcut::Tune);
  if (options.panel == "profile") workbench.press(Shortcut::ReadCounters);
  build_frame(workbench);  // a panel asks for what it lacks when it is drawn
  wait_for_device(workspace);
}

/// In a picture an offer cannot be taken, and only hides the graph.
void dismiss_offers(Workspace& workspace) {
  const auto now = workspace.snapshot();
  for (const Message& message : now->messages) {
    if (message.kind == Message::Kind::Offer) workspace.post(command::DismissMessage{message.id});
  }
  workspace.wait_until_idle();
}

void throw_failures(const Snapshot& snapshot) {
  for (const Message& message : snapshot.messages) {
    if (message.kind == Message::Kind::BadInput || message.kind == Message::Kind::Refusal)
      throw UserError(message.text);
    if (message.kind == Message::Kind::DeviceError) throw DeviceError(message.text);
    if (message.kind == Message::Kind::Bug) throw InternalError(message.text);
  }
}

bool has_failed(const std::shared_ptr<const Outcome>& outcome) { return outcome && outcome->failed(); }

std::string png_of(int width, int height, const std::vector<std::uint8_t>& pixels) {
  std::string png;
  const auto append = [](void* text, void* data, int size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(data), size);
  };
  if (stbi_write_png_to_func(append, &png, width, height, 3, pixels.data(), 3 * width) == 0)
    throw std::bad_alloc();
  return png;
}

}  // namespace

bool save_screenshot(const GuiOptions& options) {
  const int width = options.width > 0 ? options.width : kDefaultWidth;
  const int height = options.height > 0 ? options.height : kDefaultHeight;
  const ImVec2 size{static_cast<float>(width), static_cast<float>(height)};
  // A large picture stands for a dense screen, in steps of a quarter.
  const float dense = std::floor(4 * std::min(size.x / 1600, size.y / 900)) / 4;
  const Context context(chosen_scale(options.scale).value_or(std::clamp(dense, 1.0F, 4.0F)));
  ImGui::GetIO().DisplaySize = size;

  GuiOptions at_first = options;
  if (shows_steps(options.panel)) at_first.open.decisions.clear();
  Workbench workbench(at_first, {});
  settle(workbench);
  if (!workbench.presenter().snapshot().graph) throw_failures(workbench.presenter().snapshot());
  if (!workbench.selection_error().empty()) throw UserError(workbench.selection_error());
  const Outputs outputs(options.open, workbench.presenter().snapshot().document.get(), options.force);
  outputs.require(options.screenshot, OutputKind::Screenshot);

  const Offscreen offscreen(width, height);
  Renderer renderer;
  fill_panel(workbench, options);
  dismiss_offers(workbench.workspace());
  settle(workbench);
  for (int frame = 0; frame < kSettlingFrames; ++frame) build_frame(workbench);
  renderer.draw();
  outputs.write(options.screenshot, OutputKind::Screenshot, png_of(width, height, offscreen.pixels()));
  const Snapshot& shown = workbench.presenter().snapshot();
  throw_failures(shown);
  if (workbench.shows_step() && !shown.step->error.empty()) throw UserError(shown.step->error);
  return !has_failed(shown.latest) &&
         std::ranges::none_of(shown.own_kernels, has_failed, &OwnKernel::outcome);
}

}  // namespace fusescope::gui

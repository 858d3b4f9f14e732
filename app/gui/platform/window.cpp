#include "app/gui/platform/window.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <imgui.h>
#include <imgui_impl_glfw.h>

#include <utility>

#include "app/gui/platform/renderer.h"
#include "app/gui/widgets/context.h"
#include "app/gui/workbench.h"

namespace fusescope::gui {
namespace {

/// ImGui needs a few frames to show all that follows from one event.
constexpr int kFramesAfterEvent = 3;

[[noreturn]] void fail(std::string_view what) {
  const char* reason = nullptr;
  glfwGetError(&reason);
  throw GraphicsError(fmt::format("{}: {}", what, reason != nullptr ? reason : "GLFW gave no reason"));
}

/// Owns GLFW, and with it the window.
class Glfw {
 public:
  Glfw() {
    if (glfwInit() == GLFW_FALSE) fail("cannot open a window (--screenshot needs none)");
  }
  ~Glfw() { glfwTerminate(); }
  Glfw(const Glfw&) = delete;
  Glfw& operator=(const Glfw&) = delete;
};

/// Feeds the window's input to ImGui, which passes it on to the callbacks that were set before.
class Input {
 public:
  explicit Input(GLFWwindow* window) { ImGui_ImplGlfw_InitForOpenGL(window, true); }
  ~Input() { ImGui_ImplGlfw_Shutdown(); }
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;
};

GLFWwindow* create_window(const GuiOptions& options) {
  int width = options.width;
  int height = options.height;
  if (width == 0) {
    if (GLFWmonitor* monitor = glfwGetPrimaryMonitor())
      glfwGetMonitorWorkarea(monitor, nullptr, nullptr, &width, &height);
    width = width > 0 ? width * 9 / 10 : 1280;
    height = height > 0 ? height * 9 / 10 : 720;
  }
  glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
  glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 2);
  glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
  glfwWindowHintString(GLFW_X11_CLASS_NAME, "fusescope");
  GLFWwindow* window = glfwCreateWindow(width, height, "Fusescope", nullptr, nullptr);
  if (window == nullptr) fail("cannot open a window with OpenGL 3.2");
  glfwSetWindowSizeLimits(window, 640, 400, GLFW_DONT_CARE, GLFW_DONT_CARE);
  glfwMakeContextCurrent(window);
  glfwSwapInterval(1);
  return window;
}

/// X11 counts a window in pixels, and Wayland in larger units; the monitor's scale covers both.
bool follow_monitor(GLFWwindow* window, std::optional<float> chosen, Context& context) {
  float content = 1;
  int units = 0;
  int pixels = 0;
  glfwGetWindowContentScale(window, &content, nullptr);
  glfwGetWindowSize(window, &units, nullptr);
  glfwGetFramebufferSize(window, &pixels, nullptr);
  if (units == 0 || pixels == 0) return false;
  const float density = static_cast<float>(pixels) / static_cast<float>(units);
  return context.rescale(chosen.value_or(std::clamp(content / density, 1.0F, 4.0F)), density);
}

std::optional<Shortcut> shortcut_for(int key, int scancode, int mods) {
  if (key == GLFW_KEY_ESCAPE) return Shortcut::Deselect;
  const char* name = glfwGetKeyName(key, scancode);  // by the keyboard's layout, which `key` is not
  const std::string_view letter = name != nullptr ? name : "";
  if ((mods & GLFW_MOD_CONTROL) == 0) return letter == "f" ? std::optional(Shortcut::Fit) : std::nullopt;
  if (letter == "z") return (mods & GLFW_MOD_SHIFT) != 0 ? Shortcut::Redo : Shortcut::Undo;
  if (letter == "y") return Shortcut::Redo;
  if (letter == "r") return Shortcut::Run;
  if (letter == "s") return Shortcut::Save;
  return std::nullopt;
}

bool mouse_is_active() {
  const ImGuiIO& io = ImGui::GetIO();
  return io.MouseDelta.x != 0 || io.MouseDelta.y != 0 || io.MouseWheel != 0 ||
         ImGui::IsMouseClicked(ImGuiMouseButton_Left) || ImGui::IsMouseReleased(ImGuiMouseButton_Left);
}

Workbench& workbench_of(GLFWwindow* window) {
  return *static_cast<Workbench*>(glfwGetWindowUserPointer(window));
}

void route_events(GLFWwindow* window, Workbench& workbench) {
  glfwSetWindowUserPointer(window, &workbench);
  glfwSetDropCallback(window, [](GLFWwindow* target, int count, const char** paths) {
    if (count > 0) workbench_of(target).open(paths[0]);
  });
  glfwSetKeyCallback(window, [](GLFWwindow* target, int key, int scancode, int action, int mods) {
    if (action != GLFW_PRESS || ImGui::GetIO().WantTextInput) return;
    if (const std::optional<Shortcut> shortcut = shortcut_for(key, scancode, mods))
      workbench_of(target).press(*shortcut);
  });
}

}  // namespace

void run_window(const GuiOptions& options) {
  const std::optional<float> scale = chosen_scale();
  const Glfw glfw;
  Workbench workbench(options, glfwPostEmptyEvent);
  GLFWwindow* window = create_window(options);
  Context context(scale.value_or(1));
  Renderer renderer;
  route_events(window, workbench);
  const Input input(window);

  std::string title;
  std::uint64_t revision = 0;
  for (int quiet_frames = 0; glfwWindowShouldClose(window) == GLFW_FALSE; ++quiet_frames) {
    if (follow_monitor(window, scale, context)) renderer.reload_fonts();
    ImGui_ImplGlfw_NewFrame();
    ImGui::NewFrame();
    workbench.draw();
    const std::uint64_t shown = workbench.stage().snapshot().revision;
    if (std::exchange(revision, shown) != shown || mouse_is_active()) quiet_frames = 0;
    ImGui::Render();
    renderer.draw();
    glfwSwapBuffers(window);

    if (workbench.title() != title) {
      title = workbench.title();
      glfwSetWindowTitle(window, title.c_str());
    }
    if (!workbench.selection_error().empty()) throw UserError(workbench.selection_error());
    if (quiet_frames < kFramesAfterEvent) {
      glfwPollEvents();
    } else {
      glfwWaitEvents();
      quiet_frames = 0;
    }
  }
}

}  // namespace fusescope::gui

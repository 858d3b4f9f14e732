#include "app/gui/platform/offscreen.h"

#define EGL_NO_X11
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>

#include <algorithm>
#include <array>

#include "app/gui/platform/renderer.h"

namespace fusescope::gui {
namespace {

std::vector<EGLDisplay> candidate_displays() {
  const auto query_devices =
      reinterpret_cast<PFNEGLQUERYDEVICESEXTPROC>(eglGetProcAddress("eglQueryDevicesEXT"));
  const auto get_display =
      reinterpret_cast<PFNEGLGETPLATFORMDISPLAYEXTPROC>(eglGetProcAddress("eglGetPlatformDisplayEXT"));
  if (get_display == nullptr) return {};
  std::array<EGLDeviceEXT, 32> devices{};
  EGLint count = 0;
  if (query_devices != nullptr) query_devices(devices.size(), devices.data(), &count);
  std::vector<EGLDisplay> displays(count);
  for (EGLint i = 0; i < count; ++i) displays[i] = get_display(EGL_PLATFORM_DEVICE_EXT, devices[i], nullptr);
  displays.push_back(get_display(EGL_PLATFORM_SURFACELESS_MESA, nullptr, nullptr));
  return displays;
}

bool make_current(EGLDisplay display, int width, int height) {
  constexpr std::array kConfig{EGL_SURFACE_TYPE,
                               EGL_PBUFFER_BIT,
                               EGL_RENDERABLE_TYPE,
                               EGL_OPENGL_BIT,
                               EGL_RED_SIZE,
                               8,
                               EGL_GREEN_SIZE,
                               8,
                               EGL_BLUE_SIZE,
                               8,
                               EGL_NONE};
  constexpr std::array kVersion{EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 2, EGL_NONE};
  const std::array size{EGL_WIDTH, width, EGL_HEIGHT, height, EGL_NONE};
  EGLConfig config = nullptr;
  EGLint count = 0;
  if (eglBindAPI(EGL_OPENGL_API) == EGL_FALSE) return false;
  if (eglChooseConfig(display, kConfig.data(), &config, 1, &count) == EGL_FALSE || count == 0) return false;
  EGLSurface surface = eglCreatePbufferSurface(display, config, size.data());
  EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, kVersion.data());
  return surface != EGL_NO_SURFACE && context != EGL_NO_CONTEXT &&
         eglMakeCurrent(display, surface, surface, context) == EGL_TRUE;
}

}  // namespace

Offscreen::Offscreen(int width, int height) : width_(width), height_(height) {
  for (EGLDisplay display : candidate_displays()) {
    if (display == EGL_NO_DISPLAY || eglInitialize(display, nullptr, nullptr) == EGL_FALSE) continue;
    display_ = display;
    if (make_current(display, width, height)) return;
    eglTerminate(display);
  }
  throw GraphicsError(
      "no EGL device can draw with OpenGL 3.2; on Debian or Ubuntu, install libegl-mesa0 and "
      "libgl1-mesa-dri");
}

Offscreen::~Offscreen() {
  eglMakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  eglTerminate(display_);  // which frees the surface and the context
}

std::vector<std::uint8_t> Offscreen::pixels() const {
  const std::ptrdiff_t row = std::ptrdiff_t{3} * width_;
  std::vector<std::uint8_t> pixels(row * height_);
  glPixelStorei(GL_PACK_ALIGNMENT, 1);
  glReadPixels(0, 0, width_, height_, GL_RGB, GL_UNSIGNED_BYTE, pixels.data());
  // A driver that has lost its context gives no error, and neither theme is all black.
  if (std::ranges::count(pixels, 0) == std::ssize(pixels))
    throw GraphicsError(
        "the graphics driver drew nothing; __EGL_VENDOR_LIBRARY_FILENAMES can name another, such as Mesa's");
  for (auto top = pixels.begin(), bottom = pixels.end() - row; top < bottom; top += row, bottom -= row)
    std::swap_ranges(top, top + row, bottom);
  return pixels;
}

}  // namespace fusescope::gui

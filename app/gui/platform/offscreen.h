#pragma once

#include <cstdint>
#include <vector>

namespace fusescope::gui {

/// An OpenGL context that needs no display, current on this thread while it lives.
class Offscreen {
 public:
  /// Tries each EGL device, and then Mesa's surfaceless platform. Throws GraphicsError.
  Offscreen(int width, int height);
  ~Offscreen();
  Offscreen(const Offscreen&) = delete;
  Offscreen& operator=(const Offscreen&) = delete;

  /// RGB, from the top row down. Throws GraphicsError if nothing was drawn.
  std::vector<std::uint8_t> pixels() const;

 private:
  int width_;
  int height_;
  void* display_ = nullptr;
};

}  // namespace fusescope::gui

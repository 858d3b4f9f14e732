#pragma once

#include <stdexcept>

namespace fusescope::gui {

/// There is no display, or no OpenGL to draw with (exit status 3).
class GraphicsError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Draws ImGui's frames with the current OpenGL context. That and ImGui's context must outlive it.
class Renderer {
 public:
  Renderer();
  ~Renderer();
  Renderer(const Renderer&) = delete;
  Renderer& operator=(const Renderer&) = delete;

  void reload_fonts();
  /// Draws the frame that ImGui::Render last finished.
  void draw();
};

}  // namespace fusescope::gui

#include "app/gui/platform/renderer.h"

#include <GL/gl.h>
#include <imgui.h>
#include <imgui_impl_opengl3.h>

namespace fusescope::gui {

Renderer::Renderer() {
  if (!ImGui_ImplOpenGL3_Init("#version 150")) throw GraphicsError("cannot load OpenGL 3.2");
  ImGui_ImplOpenGL3_NewFrame();  // makes the shaders and the fonts' texture
}

Renderer::~Renderer() { ImGui_ImplOpenGL3_Shutdown(); }

// NOLINTBEGIN(readability-convert-member-functions-to-static): they need a Renderer to be alive.
void Renderer::reload_fonts() {
  ImGui_ImplOpenGL3_DestroyFontsTexture();
  ImGui_ImplOpenGL3_CreateFontsTexture();
}

void Renderer::draw() {
  glClearColor(0, 0, 0, 1);
  glClear(GL_COLOR_BUFFER_BIT);
  ImGui_ImplOpenGL3_RenderDrawData(ImGui::GetDrawData());
}
// NOLINTEND(readability-convert-member-functions-to-static)

}  // namespace fusescope::gui

#include "tests/app/gui/driver.h"

#include <utility>

#include "app/gui/widgets/paint.h"
#include "engine/support/error.h"

namespace fusescope::gui {

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(3);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
  }
  return true;
}

Driver::Driver(const GuiOptions& options, const Profile& profile) : workbench_(options, {}, profile) {
  ImGui::GetIO().DisplaySize = to_imgui(kSize);
  workbench_.workspace().post(command::SetAutoRun{false});
  workbench_.workspace().post(command::CancelRun{});
  settle();
}

void Driver::frame() {
  transcript_.clear();
  const std::string chord = keyboard_.feed();
  ImGui::NewFrame();
  workbench_.draw(chord);
  ImGui::Render();
}

void Driver::settle() {
  while (keyboard_.is_busy()) frame();
  const auto is_done = [&] {
    workbench_.workspace().wait_until_idle();
    frame();
    return workbench_.is_settled();
  };
  ensure(eventually(is_done), "the workbench never settled");
  frame();
  frame();  // ImGui sizes a new window in its second frame
}

void Driver::set_mouse(Point at, bool down) {
  ImGui::GetIO().MousePos = to_imgui(at);
  ImGui::GetIO().MouseDown[ImGuiMouseButton_Left] = down;
  frame();
}

void Driver::click(Point at) { drag(at, at); }

void Driver::shift_click(Point at) {
  keyboard_.hold(false, true);
  click(at);
  keyboard_.hold(false, false);
}

void Driver::double_click(Point at) {
  pause();
  for (const bool down : {false, true, false, true, false}) set_mouse(at, down);
  settle();
}

void Driver::hover(Point at) {
  set_mouse(at, false);
  settle();
}

void Driver::press(const std::string& chord) {
  keyboard_.press(chord);
  settle();
}

void Driver::type(std::string_view text) {
  for (const char character : text) keyboard_.type(static_cast<unsigned char>(character));
  settle();
}

void Driver::drop(const std::string& path) {
  workbench_.open({path});
  settle();
}

std::vector<Rect> Driver::find(std::string_view label) const {
  std::vector<Rect> places;
  for (const auto& [text, area] : transcript_.entries()) {
    const std::size_t gap = text.find("  ");
    const bool has_icon = gap <= 3 && (text[0] & 0x80) != 0;
    if (text == label || (has_icon && text.substr(gap + 2) == label)) places.push_back(area);
  }
  return places;
}

Point Driver::position_of(std::string_view label) const {
  const std::vector<Rect> places = find(label);
  ensure(!places.empty(), "'{}' is not on show, among:\n{}", label, text());
  return places.back().centre();
}

std::string Driver::text() const {
  std::string all;
  for (const Transcript::Entry& entry : transcript_.entries()) all += entry.text + '\n';
  return all;
}

void Driver::pause() {
  const float step = std::exchange(ImGui::GetIO().DeltaTime, 1.0F);
  frame();
  ImGui::GetIO().DeltaTime = step;
}

void Driver::drag(Point from, Point to) {
  pause();
  set_mouse(from, false);
  set_mouse(from, true);
  set_mouse(to, true);
  set_mouse(to, false);
  settle();
}

void Driver::scroll(Point at, float notches) {
  set_mouse(at, false);
  ImGui::GetIO().MouseWheel = notches;
  frame();
}

Point Driver::node_position(std::string_view name) const {
  const Picture& picture = workbench_.stage().picture();
  return workbench_.camera().to_window(picture.layout.boxes[picture.scene.box_of[node(name)]].centre());
}

Point Driver::edge_position(std::string_view producer, std::string_view consumer) const {
  const Picture& picture = workbench_.stage().picture();
  const auto edge = std::ranges::find_if(picture.scene.edges, [&](const Scene::Edge& each) {
    return each.producer == node(producer) && each.consumer == node(consumer);
  });
  ensure(edge != picture.scene.edges.end(), "no edge from {} to {}", producer, consumer);
  const Route& route = picture.layout.edges[edge - picture.scene.edges.begin()];
  const auto clearance = [&](Point p) {
    float least = distance(p, {route.path.front(), route.path.front()});
    least = std::min(least, distance(p, {route.path.back(), route.path.back()}));
    for (const Route& other : picture.layout.edges)
      if (&other != &route) least = std::min(least, distance(p, other.path));
    return least;
  };
  Path middles;
  for (std::size_t i = 1; i < route.path.size(); ++i)
    middles.push_back((route.path[i - 1] + route.path[i]) * 0.5F);
  return workbench_.camera().to_window(std::ranges::max(middles, {}, clearance));
}

}  // namespace fusescope::gui

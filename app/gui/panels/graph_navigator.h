#pragma once

#include "app/gui/panels/graph_picture.h"
#include "app/layout/camera.h"

namespace fusescope::gui {

/// Below this zoom, before px(), names are too small to read.
inline constexpr float kLegibleZoom = 0.42F;

/// What stays at its place in the window when the picture changes.
struct Anchor {
  NodeId node{};
  bool by_group = false;  ///< The corner of the node's group, and not of its box.
};

/// The graph panel's camera, and the rules by which it moves.
class Navigator {
 public:
  /// Call it once a frame, before the rest. Returns whether the picture is a new one.
  bool follow(const std::shared_ptr<const Picture>& picture, Rect viewport);

  /// Shows the whole graph, and keeps doing so until the user moves the camera.
  void fit() { mode_ = Mode::Fitted; }
  /// By so many window units.
  void pan(Point by);
  /// Keeps what is at `about`, a point of the window, where it is.
  void zoom(Point about, float factor);
  /// The same, to where names can be read, if they cannot be now.
  void make_legible(Point about);
  void centre_on(Point point);
  /// Brings `area` into view, or at least `part` of it, at a zoom where names can be read.
  void reveal(const Rect& area, const Rect& part);
  /// Centres on `area` and on as many of the `others` as can be read together with it; or on the whole
  /// graph, if all of it can.
  void close_in_on(Rect area, std::vector<Rect> others);
  /// It holds for as long as it is in sight. Else the box in the middle of the view is the anchor.
  void anchor_at(Anchor anchor) { anchor_ = anchor; }

  bool is_fitted() const { return mode_ != Mode::Free; }
  bool is_legible() const;
  const Camera& camera() const { return camera_; }

 private:
  enum class Mode : std::uint8_t {
    Fitted,
    Whole,  ///< Fitted before a change; it now moves only as far as it must to show everything.
    Free,
  };

  float fitting_zoom() const;
  void start();
  std::optional<Anchor> anchor_in(const Picture& picture) const;
  void carry_over(const Picture& earlier);
  void keep_whole();

  std::shared_ptr<const Picture> picture_;
  Camera camera_;
  Mode mode_ = Mode::Fitted;
  std::optional<Anchor> anchor_;
};

/// The part of the panel's canvas that a fitted graph fills.
Rect fitted_area(Rect viewport);

}  // namespace fusescope::gui

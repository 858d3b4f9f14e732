#pragma once

#include "app/gui/model/code_text.h"
#include "app/gui/panels/frame.h"
#include "app/layout/geometry.h"

namespace fusescope::gui {

/// The selected launch's code, with each line linked to the node that it computes.
class CodePanel {
 public:
  enum class View : std::uint8_t { Cuda, Ptx, Diff };

  /// `strip` is the room beside the tabs, in the current window.
  void draw(const Frame& frame, Rect strip, Rect area);
  void show(View view) { view_ = view; }

 private:
  /// All that the lines are made from.
  struct Subject {
    std::shared_ptr<const Program> program;
    int launch = 0;
    View view = View::Cuda;
    std::shared_ptr<const Program> baseline;  ///< Only for a diff.
    std::shared_ptr<const PtxListing> ptx;    ///< Only for PTX, once it is in.
    std::shared_ptr<const OwnKernel> own;     ///< When the launch's kernel is the user's.

    bool operator==(const Subject&) const = default;
  };

  Subject subject_of(const Frame& frame) const;
  void load(const Frame& frame, const Subject& subject);
  void load_diff(const Launch& launch);
  void load_own(const Launch& launch);
  void draw_strip(const Frame& frame, Rect strip);
  void draw_line(const Frame& frame, const CodeLine& code, Rect row);
  void reveal(std::optional<NodeId> node, float line_height, float height);
  std::optional<int> line_to_reveal(std::optional<NodeId> node);

  View view_ = View::Cuda;
  Subject shown_;
  CodeText lines_;
  std::string caption_;
  std::string why_empty_;
  std::size_t longest_line_ = 0;
  std::optional<NodeId> revealed_;
  bool fault_revealed_ = false;
  int frames_shown_ = 0;
};

}  // namespace fusescope::gui

#include "app/gui/panels/styles.h"

#include <array>

namespace fusescope::gui {

const MarkStyle& style_of(Mark mark) {
  static constexpr std::array<MarkStyle, kMarkCount> kStyles{{
      {Icon::Output, colour::kText, "output", "The graph returns it."},
      {Icon::InPlace, colour::kWarning, "in-place", "It overwrites another buffer."},
      {Icon::Donated, colour::kDonated, "donated", "This input may be overwritten, and its storage reused."},
      {Icon::Recomputed, colour::kGood, "recomputed", "Each kernel that needs it computes it again."},
      {Icon::Global, colour::kAccent, "global", "An intermediate with a buffer of its own, to be inspected."},
      {Icon::Library, colour::kLibrary, "library", "cuBLASLt runs it."},
      {Icon::Collective, colour::kAccent, "collective", "NCCL runs it across the ranks."},
      {Icon::Opaque, colour::kBad, "opaque", "An unknown op: it is planned, but not run, timed or checked."},
  }};
  return kStyles[static_cast<std::size_t>(mark)];
}

Colour colour_of(Basis basis) {
  if (basis == Basis::Estimate) return colour::kEstimate;
  return basis == Basis::Measured ? colour::kText : colour::kFaint;
}

}  // namespace fusescope::gui

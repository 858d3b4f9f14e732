#include "app/gui/model/step_tracks.h"

#include <algorithm>

namespace fusescope::gui {

std::vector<Track> tracks_of(const step::Timeline& timeline) {
  constexpr std::ptrdiff_t kMostTracks = 4;  // of a lane; the last takes all that is deeper
  constexpr double kSlackUs = 2;             // a kernel may start as the one before it drains
  std::vector<Track> tracks;
  std::ptrdiff_t first = 0;
  for (const step::Span& span : timeline.spans) {
    if (!tracks.empty() && tracks.back().lane != span.lane) first = std::ssize(tracks);
    auto track = std::find_if(tracks.begin() + first, tracks.end(), [&](const Track& each) {
      const double end_us = each.spans.back()->end_us;
      return end_us <= span.start_us || (end_us <= span.start_us + kSlackUs && end_us < span.end_us);
    });
    if (track == tracks.end() && std::ssize(tracks) - first < kMostTracks) {
      tracks.push_back({span.lane, {&span}});
    } else {
      (track == tracks.end() ? tracks.back() : *track).spans.push_back(&span);
    }
  }
  return tracks;
}

}  // namespace fusescope::gui

#include "app/gui/model/profiles.h"

namespace fusescope::gui {
namespace {

bool same_conditions(const OpenOptions& a, const OpenOptions& b) {
  return a.device == b.device && a.ranks == b.ranks && a.workers == b.workers && a.cache == b.cache;
}

}  // namespace

void Profiles::follow(const Snapshot& before, const Snapshot& now) {
  if (now.graph != before.graph || !same_conditions(now.options, before.options)) *this = {};
  if (now.profile) last = now.profile;
  stale = last != now.profile;
  if (last && last->program == now.baseline.program) of_baseline = last;
}

}  // namespace fusescope::gui

#pragma once

#include <string>
#include <vector>

namespace fusescope {

/// A rank's line to the others, for small messages and for the emulator's collectives.
class Peers {
 public:
  virtual ~Peers() = default;

  virtual int rank() const = 0;
  virtual int rank_count() const = 0;
  /// Waits until every rank has called this, and returns what each gave, in rank order.
  virtual std::vector<std::string> exchange(std::string mine) = 0;
};

/// The only rank.
Peers& no_peers();

}  // namespace fusescope

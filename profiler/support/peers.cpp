#include "profiler/support/peers.h"

namespace fusescope {
namespace {

class NoPeers final : public Peers {
 public:
  int rank() const override { return 0; }
  int rank_count() const override { return 1; }
  std::vector<std::string> exchange(std::string mine) override { return {std::move(mine)}; }
};

}  // namespace

Peers& no_peers() {
  static NoPeers peers;
  return peers;
}

}  // namespace fusescope

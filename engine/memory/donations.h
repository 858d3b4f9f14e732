#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "engine/memory/occupancy.h"
#include "engine/support/ids.h"

namespace fusescope {

/// The storage of an input, which others may use after launch `last`.
struct Donation {
  BufferId input{};
  std::int64_t bytes = 0;
  int last = 0;
};

/// As in Buffer.
struct Address {
  std::optional<BufferId> storage;
  std::int64_t offset = 0;
};

/// Hands out the storage of donated inputs.
class Donations {
 public:
  Donations(std::vector<Donation> donations, int launches);

  /// Takes the lowest room in the smallest storage that has any.
  std::optional<Address> take(LaunchSpan span, std::int64_t bytes) { return take_under(1, span, bytes); }

 private:
  struct Tenant {
    LaunchSpan span;
    std::int64_t offset = 0;
    std::int64_t end = 0;
  };
  struct Storage {
    BufferId input{};
    std::vector<Tenant> tenants;  // by offset
  };
  /// What no room in some storages exceeds. It lets a search skip those that are still in use, or full of
  /// results.
  struct Bound {
    std::int64_t bytes = 0;
    int opens = std::numeric_limits<int>::max();
    /// From launch `late` on, the tenants that stay to the end leave no gap over `late_bytes`.
    int late = 0;
    std::int64_t late_bytes = 0;

    bool admits(LaunchSpan span, std::int64_t wanted) const {
      return span.first >= opens && wanted <= (span.last >= late ? late_bytes : bytes);
    }
  };

  std::optional<Address> take_in(Storage& storage, Bound& bound, LaunchSpan span, std::int64_t bytes) const;
  void narrow(const Storage& storage, Bound& bound) const;
  std::optional<Address> take_under(std::size_t node, LaunchSpan span, std::int64_t bytes);
  void join_bounds(std::size_t node);

  int last_launch_;
  std::vector<Storage> storages_;  // by size
  std::size_t leaves_;
  std::vector<Bound> bounds_;  // a tree over the storages, in which node i is made of 2i and 2i + 1
};

}  // namespace fusescope

#pragma once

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
  /// Nothing fits in some storages unless it fits in this.
  struct Bound {
    LaunchSpan span;
    std::int64_t bytes = -1;
  };

  static std::optional<Address> take_in(Storage& storage, Bound& bound, LaunchSpan span, std::int64_t bytes);
  std::optional<Address> take_under(std::size_t node, LaunchSpan span, std::int64_t bytes);
  void join_bounds(std::size_t node);

  std::vector<Storage> storages_;  // by size
  std::size_t leaves_;
  std::vector<Bound> bounds_;  // a tree over the storages, in which node i is made of 2i and 2i + 1
};

}  // namespace fusescope

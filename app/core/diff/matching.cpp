#include "app/core/diff/matching.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <utility>

namespace fusescope::diff {
namespace {

/// Which parts of two signatures must be equal.
enum Part : unsigned { kOps = 1, kTypes = 2, kCode = 4, kModule = 8, kDirection = 16, kKind = 32 };

constexpr unsigned kStructure = kOps | kTypes;
constexpr unsigned kSource = kCode | kModule | kDirection;

// Each pass sees only what those before it left, so the surest come first.
constexpr std::array<unsigned, 6> kPasses{
    kStructure | kSource,
    kStructure | kModule | kDirection,  // its line was reworded
    kStructure | kCode | kDirection,    // its module was renamed
    kOps | kSource,                     // its sizes or dtypes changed
    kStructure,                         // it moved, or one side has no source
    kKind | kSource,                    // it gained or lost ops
};

std::vector<std::string> key_of(const SignedWork& each, unsigned parts) {
  const Signature& signature = each.signature;
  std::vector<std::string> key;
  if (parts & kOps) key.push_back(signature.ops);
  if (parts & kTypes) key.push_back(signature.types);
  if (parts & kCode) key.push_back(signature.code);
  if (parts & kModule) key.push_back(signature.module);
  if (parts & kDirection) key.emplace_back(signature.is_backward ? "backward" : "");
  if (parts & kKind) key.emplace_back(name_of(each.work.kind));
  return key;
}

std::vector<Match> grouped(const Match& work, unsigned parts) {
  std::vector<Match> groups;
  std::map<std::vector<std::string>, std::size_t> positions;
  for (const int side : {0, 1}) {
    for (const SignedWork* each : work[side]) {
      const auto [entry, is_new] = positions.try_emplace(key_of(*each, parts), groups.size());
      if (is_new) groups.emplace_back();
      groups[entry->second][side].push_back(each);
    }
  }
  return groups;
}

bool is_one_kernel(const std::vector<const SignedWork*>& work) {
  return std::ranges::all_of(work,
                             [&](const SignedWork* each) { return each->signature == work[0]->signature; });
}

// Kernels that differ in structure are paired only where there is no choice, and some evidence.
bool is_match(const Match& group, unsigned parts) {
  if (group[0].empty() || group[1].empty()) return false;
  if (parts & kTypes) return true;
  const Signature& signature = group[0][0]->signature;
  const bool has_evidence = (parts & kOps) || !signature.code.empty() || !signature.module.empty();
  return has_evidence && std::ranges::all_of(group, is_one_kernel);
}

}  // namespace

std::vector<Match> match_work(const Both<std::vector<SignedWork>>& work) {
  Match left;
  for (const int side : {0, 1}) {
    for (const SignedWork& each : work[side]) left[side].push_back(&each);
  }
  std::vector<Match> matches;
  for (const unsigned parts : kPasses) {
    for (Match& group : grouped(std::exchange(left, {}), parts)) {
      if (is_match(group, parts)) {
        matches.push_back(std::move(group));
        continue;
      }
      for (const int side : {0, 1})
        left[side].insert(left[side].end(), group[side].begin(), group[side].end());
    }
  }
  for (Match& group : grouped(left, kPasses[0])) matches.push_back(std::move(group));
  return matches;
}

}  // namespace fusescope::diff

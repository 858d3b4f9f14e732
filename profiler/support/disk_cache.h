#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fusescope {

/// Results that can be made again, shared between threads and processes. Nothing here fails: an entry that is
/// damaged is a miss, and one that cannot be written is dropped.
class DiskCache {
 public:
  /// In `section` of $FUSESCOPE_CACHE_DIR, or else of OwnFolder::Cache.
  explicit DiskCache(const std::string& section);

  /// A key is a result of hash_of.
  std::optional<std::string> get(const std::string& key) const;
  /// Now and then, this also trims the section to 1 GiB.
  void put(const std::string& key, std::string_view value) const;
  std::string path_of(const std::string& key) const { return folder_ + key; }
  /// Removes the entries that were used longest ago, until the rest fit.
  void trim(std::uintmax_t bytes) const;

 private:
  std::string folder_;  ///< Empty when the environment names no place.
};

}  // namespace fusescope

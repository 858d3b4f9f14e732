#pragma once

#include <string>
#include <string_view>

#include "engine/schedule/schedule.h"
#include "profiler/store/sqlite.h"
#include "profiler/worker/client.h"

namespace fusescope {

/// One run of one schedule, as Store::record reads it. It owns nothing.
struct Trial {
  std::string_view origin;  ///< "run", "try" or "gui".
  std::string_view graph_file;
  std::string_view graph_content;
  const Schedule& schedule;
  const Program& program;
  const DeviceInfo& device;
  int ranks = 1;
  CacheMode cache = CacheMode::Cold;
  const RunResult* result = nullptr;  ///< Null when the device failed, and `error` then says how.
  std::string_view error;
  const Schedule* baseline = nullptr;  ///< The schedule that RunResult::baseline timed.
  double latency_ms = 0;
};

/// The SQLite file that keeps every trial. Several processes may use it at once. It uses the rollback
/// journal, because home folders are often on NFS, where WAL does not work. Every call throws StoreError, and
/// then leaves the file as it was.
class Store {
 public:
  /// Creates the file and its folder when they are missing.
  explicit Store(const std::string& path);

  /// Returns the trial's id, once it is on disk.
  std::int64_t record(const Trial& trial);

 private:
  Database database_;
};

/// fusescope/store.sqlite in $XDG_DATA_HOME, or else in ~/.local/share. Throws UserError with neither.
std::string default_store_path();

}  // namespace fusescope

#include "profiler/store/schema.h"

#include <array>

namespace fusescope {
namespace {

constexpr std::int64_t kApplicationId = 0x46555345;  // "FUSE"

// Entry i takes a store from version i to version i + 1. Append to the list; never edit a released entry.
// docs/files.md describes the tables.
constexpr std::array kMigrations{R"sql(
CREATE TABLE graphs (
  id      INTEGER PRIMARY KEY,
  hash    TEXT NOT NULL UNIQUE,
  file    TEXT NOT NULL,  -- the name that it was first seen under
  content TEXT NOT NULL
);
CREATE TABLE schedules (
  id        INTEGER PRIMARY KEY,
  decisions TEXT NOT NULL UNIQUE  -- sorted, with spaces between; empty for the default schedule
);
CREATE TABLE decisions (
  schedule_id INTEGER NOT NULL REFERENCES schedules,
  node        TEXT NOT NULL,
  name        TEXT NOT NULL,
  value       TEXT NOT NULL,
  PRIMARY KEY (schedule_id, node, name)
) WITHOUT ROWID;
CREATE TABLE devices (
  id       INTEGER PRIMARY KEY,
  name     TEXT NOT NULL,
  driver   TEXT NOT NULL,
  compiler TEXT NOT NULL,
  UNIQUE (name, driver, compiler)
);
CREATE TABLE trials (
  id          INTEGER PRIMARY KEY,
  recorded_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
  origin      TEXT NOT NULL,  -- run, try or gui
  graph_id    INTEGER NOT NULL REFERENCES graphs,
  schedule_id INTEGER NOT NULL REFERENCES schedules,
  device_id   INTEGER NOT NULL REFERENCES devices,
  ranks       INTEGER NOT NULL,
  cache       TEXT NOT NULL,  -- cold or warm
  status      TEXT NOT NULL,  -- passed, failed, partial or error
  error       TEXT,
  peak_bytes  INTEGER NOT NULL,
  estimate_us REAL NOT NULL,  -- the cost model's figure
  time_us     REAL,           -- the measured median; NULL with no GPU, like the next four
  low_us      REAL,
  high_us     REAL,
  span_us     REAL,
  method      TEXT,
  baseline_schedule_id INTEGER REFERENCES schedules,  -- what it was timed against, in alternating runs
  baseline_us REAL,
  verdict     TEXT,
  latency_ms  REAL NOT NULL
);
CREATE INDEX trials_by_graph ON trials (graph_id, device_id, time_us);
CREATE TABLE samples (
  trial_id INTEGER NOT NULL REFERENCES trials ON DELETE CASCADE,
  position INTEGER NOT NULL,
  time_us  REAL NOT NULL,
  PRIMARY KEY (trial_id, position)
) WITHOUT ROWID;
CREATE TABLE launches (
  trial_id    INTEGER NOT NULL REFERENCES trials ON DELETE CASCADE,
  position    INTEGER NOT NULL,
  name        TEXT NOT NULL,
  kind        TEXT NOT NULL,
  bytes       INTEGER NOT NULL,
  estimate_us REAL NOT NULL,
  time_us     REAL,
  registers   INTEGER,
  spill_bytes INTEGER,
  source_hash TEXT,  -- of the canonical source, so equal kernels of any graph share it
  PRIMARY KEY (trial_id, position)
) WITHOUT ROWID;
CREATE VIEW results AS
  SELECT trials.id, recorded_at, origin, graphs.file AS graph, graphs.hash AS graph_hash, schedules.decisions,
         devices.name AS device, ranks, cache, status, time_us IS NOT NULL AS measured, time_us, estimate_us,
         peak_bytes, verdict
  FROM trials
  JOIN graphs ON graphs.id = graph_id
  JOIN schedules ON schedules.id = schedule_id
  JOIN devices ON devices.id = device_id;
)sql"};

constexpr auto kVersion = static_cast<std::int64_t>(kMigrations.size());

/// 0 for an empty database.
std::int64_t version_of(Database& database) {
  const std::int64_t application = *database.run("PRAGMA application_id");
  const std::int64_t version = *database.run("PRAGMA user_version");
  if (application == 0 && version == 0 && database.run("SELECT count(*) FROM sqlite_master") == 0) return 0;
  if (application != kApplicationId || version < 1) {
    throw StoreError(database.path(), "is another program's database");
  }
  if (version > kVersion) {
    throw StoreError(database.path(), fmt::format("is from a newer Fusescope: it has version {}, and this "
                                                  "program knows versions up to {}",
                                                  version, kVersion));
  }
  return version;
}

}  // namespace

void migrate(Database& database) {
  Transaction transaction(database);  // before looking, as several processes may find a new store at once
  const std::int64_t version = version_of(database);
  if (version == kVersion) return;
  for (std::int64_t step = version; step < kVersion; ++step) database.run_script(kMigrations.at(step));
  database.run_script(
      fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", kApplicationId, kVersion));
  transaction.commit();
}

}  // namespace fusescope

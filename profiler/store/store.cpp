#include "profiler/store/store.h"

#include <sys/stat.h>

#include <filesystem>

#include "engine/support/paths.h"
#include "profiler/store/rows.h"
#include "profiler/store/schema.h"
#include "profiler/store/sweep_lock.h"
#include "profiler/support/atomic_write.h"
#include "profiler/support/hash.h"
#include "profiler/support/own_folders.h"

namespace fusescope {
namespace {

namespace fs = std::filesystem;

Database open_database(const std::string& path) {
  std::error_code error = create_private_folder(fs::path(path).parent_path());
  if (error) throw StoreError(path, "cannot be created: " + error.message());
  // SQLite takes a file of one byte for an empty database, and would overwrite it.
  if (fs::file_size(path, error) == 1) throw StoreError(path, "is not an SQLite database");
  // SQLite would give a new file 0644, and reports why one cannot be made. Its journal gets the same mode.
  mknod(destination_of(path).c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0);
  return Database(path);
}

/// A store that its owner has made writable for a group is shared on purpose.
void make_store_private(const std::string& path) {
  std::error_code ignored;
  const bool is_shared =
      (fs::status(path, ignored).permissions() & fs::perms::group_write) != fs::perms::none;
  const fs::perms others = is_shared ? fs::perms::others_all : fs::perms::others_all | fs::perms::group_all;
  for (const std::string& file : files_of_store(path)) {
    if (fs::is_regular_file(fs::symlink_status(file, ignored)))
      fs::permissions(file, others, fs::perm_options::remove, ignored);
  }
}

std::int64_t add_run(Database& database, const Trial& trial) {
  const bool finished = trial.result != nullptr;
  const std::string error = without_absolute_paths(trial.error);
  return *database.run(
      "INSERT INTO trials (origin, graph_id, schedule_id, device_id, ranks, cache, status, error, "
      "peak_bytes, estimate_us, latency_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
      {trial.origin, add_graph(database, trial.graph_file, trial.graph_hash, trial.graph_content),
       add_schedule(database, trial.schedule),
       add_device(database, trial.device.name, trial.device.driver, trial.device.compiler), trial.ranks,
       name_of(trial.cache), finished ? name_of(trial.result->check.status) : "error",
       finished ? SqlValue(nullptr) : SqlValue(error), trial.program.peak_bytes, estimate_us(trial.program),
       trial.latency_ms});
}

void add_measurement(Database& database, std::int64_t id, const Measurement& measurement) {
  const Quartiles& time = measurement.time;
  database.run("UPDATE trials SET time_us = ?, low_us = ?, high_us = ?, span_us = ?, method = ? WHERE id = ?",
               {time.median, time.low, time.high, measurement.span.median, measurement.method, id});
  std::int64_t position = 0;
  for (const double sample : measurement.samples_us) {
    database.run("INSERT INTO samples VALUES (?, ?, ?)", {id, position++, sample});
  }
}

void add_comparison(Database& database, std::int64_t id, const Schedule& baseline, const RunResult& result) {
  if (!result.baseline || !result.verdict) return;
  database.run(
      "UPDATE trials SET baseline_schedule_id = ?, baseline_us = ?, verdict = ? WHERE id = ?",
      {add_schedule(database, baseline), result.baseline->time.median, name_of(*result.verdict), id});
}

void add_launch(Database& database, std::int64_t id, const Trial& trial, std::size_t position) {
  const Launch& launch = trial.program.launches[position];
  std::optional<double> time;
  std::optional<std::int64_t> registers;
  std::optional<std::int64_t> spill_bytes;
  std::optional<std::string> source_hash;
  if (const RunResult* result = trial.result) {
    if (result->measurement && launch.facts.runs) time = result->measurement->launches.at(position).median;
    registers = result->kernels.at(position).registers;
    if (registers) spill_bytes = result->kernels[position].spill_bytes;
  }
  if (!source_of(launch).empty()) source_hash = hash_of({source_of(launch)});
  database.run("INSERT INTO launches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               {id, static_cast<std::int64_t>(position), launch.name, launch.facts.kind, launch.facts.bytes,
                launch.facts.estimate_us, or_null(time), or_null(registers), or_null(spill_bytes),
                or_null(source_hash)});
}

}  // namespace

Store::Store(const std::string& path) : database_(open_database(path)) {
  database_.run("PRAGMA foreign_keys = ON");
  // Deleting the journal is what commits. Below EXTRA, a power cut can bring it back and undo the commit.
  database_.run("PRAGMA synchronous = EXTRA");
  database_.run("PRAGMA secure_delete = ON");
  prepare_store(database_);
  make_store_private(path);         // only now is it known to be a store
  database_.checkpoint_on_close();  // it is ours, and its user may have switched it to WAL
}

std::int64_t Store::record(const Trial& trial) {
  Transaction transaction(database_);
  const std::int64_t id = add_run(database_, trial);
  if (trial.result != nullptr && trial.result->measurement) {
    add_measurement(database_, id, *trial.result->measurement);
    if (trial.baseline != nullptr) add_comparison(database_, id, *trial.baseline, *trial.result);
  }
  for (std::size_t i = 0; i < trial.program.launches.size(); ++i) add_launch(database_, id, trial, i);
  transaction.commit();
  return id;
}

std::string default_store_path() {
  const std::string folder = own_folder(OwnFolder::Data);
  if (folder.empty()) throw UserError("there is no data folder for the store: set HOME or XDG_DATA_HOME");
  return folder + "/store.sqlite";
}

std::vector<std::string> files_of_store(const std::string& path) {
  if (path.empty() && own_folder(OwnFolder::Data).empty()) return {};
  const std::string file = destination_of(path.empty() ? default_store_path() : path);
  return {file, file + "-journal", file + "-wal", file + "-shm", lock_file_of(file)};
}

}  // namespace fusescope

#include "profiler/store/sqlite.h"

#include <sqlite3.h>

#include <system_error>

namespace fusescope {
namespace {

constexpr int kBusyTimeoutMs = 10'000;

struct Finalize {
  void operator()(sqlite3_stmt* statement) const noexcept { sqlite3_finalize(statement); }
};

struct Bind {
  sqlite3_stmt* statement;
  int index;

  int operator()(std::nullptr_t) const { return sqlite3_bind_null(statement, index); }
  int operator()(std::int64_t value) const { return sqlite3_bind_int64(statement, index, value); }
  int operator()(double value) const { return sqlite3_bind_double(statement, index, value); }
  int operator()(std::string_view text) const {
    // A null pointer would bind NULL, not the empty text.
    return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
};

std::string cause_of(int code, sqlite3* handle) {
  switch (code) {
    case SQLITE_NOTADB: return "is not an SQLite database";
    case SQLITE_CORRUPT: return "is corrupt";
    case SQLITE_READONLY: return "is read-only, or its folder is";
    case SQLITE_BUSY: return "is locked by another program";
    case SQLITE_FULL: return "cannot grow: the disk is full";
    case SQLITE_CANTOPEN:
      return "cannot be opened: " + std::generic_category().message(sqlite3_system_errno(handle));
    default: return fmt::format("cannot be used: {}", sqlite3_errmsg(handle));
  }
}

}  // namespace

void Database::Close::operator()(sqlite3* handle) const noexcept { sqlite3_close(handle); }

Database::Database(std::string path) : path_(std::move(path)) {
  // With "./" before them, ":memory:" and "file:x" are file names like any other.
  const std::string name = path_.starts_with('/') ? path_ : "./" + path_;
  sqlite3* raw = nullptr;
  const int code = sqlite3_open_v2(name.c_str(), &raw, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  handle_.reset(raw);
  check(code);
  check(sqlite3_busy_timeout(raw, kBusyTimeoutMs));
  // Otherwise just looking at another program's WAL database would write to it.
  check(sqlite3_db_config(raw, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr));
}

void Database::check(int code) const {
  if (code != SQLITE_OK) throw StoreError(path_, cause_of(code, handle_.get()));
}

void Database::run_script(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

std::optional<std::int64_t> Database::run(const char* sql, std::initializer_list<SqlValue> parameters) {
  sqlite3_stmt* raw = nullptr;
  check(sqlite3_prepare_v2(handle_.get(), sql, -1, &raw, nullptr));
  const std::unique_ptr<sqlite3_stmt, Finalize> statement(raw);
  int index = 0;
  for (const SqlValue& parameter : parameters) check(std::visit(Bind{raw, ++index}, parameter));

  std::optional<std::int64_t> first;
  int code = sqlite3_step(raw);
  if (code == SQLITE_ROW) first = sqlite3_column_int64(raw, 0);
  while (code == SQLITE_ROW) code = sqlite3_step(raw);
  if (code != SQLITE_DONE) check(code);
  return first;
}

// IMMEDIATE, because a transaction that reads first and writes later fails at once when another has the lock.
Transaction::Transaction(Database& database) : database_(database) { database_.run("BEGIN IMMEDIATE"); }

Transaction::~Transaction() {
  sqlite3* handle = database_.handle_.get();
  if (sqlite3_get_autocommit(handle) == 0) sqlite3_exec(handle, "ROLLBACK", nullptr, nullptr, nullptr);
}

void Transaction::commit() { database_.run("COMMIT"); }

}  // namespace fusescope

#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "engine/support/error.h"

struct sqlite3;

namespace fusescope {

/// The store cannot be used. The message names its file and the cause.
class StoreError : public UserError {
 public:
  StoreError(const std::string& path, std::string_view cause)
      : UserError(fmt::format("the store {} {}", path, cause)) {}
};

/// A statement's parameter. Text is borrowed for the length of the call.
using SqlValue = std::variant<std::nullptr_t, std::int64_t, double, std::string_view>;

template <typename T>
SqlValue or_null(const std::optional<T>& value) {
  return value ? SqlValue(*value) : SqlValue(nullptr);
}

/// A connection to an SQLite file, for one thread at a time. Every call throws StoreError.
class Database {
 public:
  /// Creates an empty file if there is none.
  explicit Database(std::string path);

  const std::string& path() const { return path_; }

  /// Runs statements that have no parameters.
  void run_script(const std::string& sql);
  /// Runs one statement to its end. Returns the first column of its first row, if it gave any.
  std::optional<std::int64_t> run(const char* sql, std::initializer_list<SqlValue> parameters = {});

 private:
  friend class Transaction;
  struct Close {
    void operator()(sqlite3* handle) const noexcept;
  };

  void check(int code) const;

  std::string path_;
  std::unique_ptr<sqlite3, Close> handle_;
};

/// Holds the write lock, and rolls back unless it is committed.
class Transaction {
 public:
  explicit Transaction(Database& database);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  void commit();

 private:
  Database& database_;
};

}  // namespace fusescope

#pragma once

#include <sqlite3.h>

#include <stdexcept>
#include <string>

namespace fusescope::testing {

/// Runs SQL on a file as a user would in the sqlite3 shell: "|" between columns, and a newline between rows.
inline std::string query(const std::string& file, const std::string& sql) {
  const auto add_row = [](void* output, int columns, char** values, char**) {
    std::string& text = *static_cast<std::string*>(output);
    if (!text.empty()) text += '\n';
    for (int i = 0; i < columns; ++i)
      text.append(i > 0 ? "|" : "").append(values[i] != nullptr ? values[i] : "NULL");
    return 0;
  };
  sqlite3* database = nullptr;
  std::string text;
  const bool done = sqlite3_open(file.c_str(), &database) == SQLITE_OK &&
                    sqlite3_exec(database, sql.c_str(), add_row, &text, nullptr) == SQLITE_OK;
  const std::string error = sqlite3_errmsg(database);
  sqlite3_close(database);
  if (!done) throw std::runtime_error(sql + ": " + error);
  return text;
}

}  // namespace fusescope::testing

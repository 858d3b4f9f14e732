#pragma once

#include <zip.h>

#include <map>
#include <string>

#include "engine/import/model/archive.h"
#include "engine/support/error.h"

namespace fusescope::testing {

/// A zip archive's contents, by name.
using Members = std::map<std::string, std::string>;

inline Members members_of(const Archive& archive) {
  Members members;
  for (const std::string& member : archive.members())
    members[member] = archive.read(member, 0, archive.size_of(member).value());
  return members;
}

inline void write_zip(const std::string& path, const Members& members, int method = ZIP_CM_DEFLATE) {
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, content] : members) {
    zip_source_t* source = zip_source_buffer(archive, content.data(), content.size(), 0);
    zip_set_file_compression(archive, zip_file_add(archive, name.c_str(), source, 0), method, 1);
  }
  ensure(zip_close(archive) == 0, "cannot write {}", path);
}

}  // namespace fusescope::testing

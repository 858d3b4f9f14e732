#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/workspace/options.h"
#include "engine/import/import.h"
#include "engine/schedule/schedule.h"

namespace fusescope {

/// What the files and decisions of an OpenOptions hold. They are read once, so a file that changes later has
/// no effect on what is run or recorded.
struct Document {
  std::shared_ptr<const Graph> graph;
  std::string graph_content;  ///< The graph's key in a store; see Imported::identity.
  std::string data_file;
  std::string data;
  Schedule schedule;                  ///< The schedule file's decisions, then the --set ones.
  std::vector<std::string> warnings;  ///< The saved decisions that were remapped or dropped.
  ImportReport report;                ///< The file's graphs, the symbols' values, and notes for the user.
};

/// Throws UserError. Whether the decisions can be followed is for compile() to say.
Document open_document(const OpenOptions& options);

}  // namespace fusescope

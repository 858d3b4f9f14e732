#pragma once

#include <memory>
#include <string>
#include <vector>

#include "app/workspace/options.h"
#include "engine/import/import.h"
#include "engine/schedule/schedule.h"

namespace fusescope {

namespace inductor {
struct Findings;  // engine/inductor/folder.h
struct Followed;  // engine/inductor/follow.h
}  // namespace inductor
struct Target;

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
  /// What Inductor did with the graph. Null unless its file is in a debug folder.
  std::shared_ptr<const inductor::Findings> debug;
};

/// Throws UserError. Whether the decisions can be followed is for compile() to say.
Document open_document(const OpenOptions& options);

/// Throws UserError when the document has no kernels of Inductor's.
inductor::Followed follow_inductor(const Document& document, const Target& target);

}  // namespace fusescope

#include "app/workspace/document.h"

#include "app/workspace/files.h"
#include "app/workspace/schedule_file.h"
#include "engine/import/import.h"
#include "engine/support/error.h"

namespace fusescope {

Document open_document(const OpenOptions& options) {
  Document document{.graph_content = read_file(options.graph), .data_file = options.data};
  document.graph = std::make_shared<const Graph>(parse_graph(document.graph_content, options.graph));
  if (!options.data.empty()) {
    document.data = read_file(options.data);
    if (document.data.empty()) throw UserError(options.data + ": the data file is empty");
  }
  if (!options.schedule.empty()) {
    FittedSchedule fitted = load_schedule(options.schedule, *document.graph);
    document.schedule = std::move(fitted.schedule);
    document.warnings = std::move(fitted.changes);
  }
  for (const std::string& text : options.decisions) {
    document.schedule = with_decision(std::move(document.schedule), parse_decision(text));
  }
  return document;
}

}  // namespace fusescope

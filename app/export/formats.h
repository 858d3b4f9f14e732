#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/export/export.h"

// The formats' writers, each in the file of its name, and what they share.
namespace fusescope::exporting {

std::string cuda_program(const ExportSource& source);
std::string torch_module(const ExportSource& source);
std::optional<std::string> why_no_torch_module(const ExportSource& source);
std::string perfetto_trace(const ExportSource& source);
std::string svg_picture(const ExportSource& source);

// What every export says of where it came from. It holds the user's text unquoted, but no absolute path.

/// "NODE.name=value" for each decision.
std::vector<std::string> decision_texts(const Schedule& schedule);
/// What the import assumed, a sentence each.
std::vector<std::string> import_notes(const ExportSource& source);
/// A heading's lines: the graph, the target, the decisions, those notes, and the format's `own_notes`.
std::vector<std::string> provenance(const ExportSource& source,
                                    const std::vector<std::string>& own_notes = {});

/// The launch's listing. For a user's kernel, what the generator would have stated is read from its text, and
/// its comments and #line directives lose their absolute paths.
Listing exported_listing(const Launch& launch);
/// The same for one of the kernels that stand in for a library's call.
Listing exported_listing(const KernelCall& kernel, const std::string& name);

/// Fills in the counters and the reentrant source of a user's kernel `name`, if it has static variables.
/// Throws UserError for one that cannot become a part of the counters.
void add_reentrant_form(Listing& listing, const std::string& name);

/// For each kernel's source and shared bytes, what the export calls it. Equal layers are written once.
using KernelNames = std::map<std::pair<std::string, std::int64_t>, std::string>;

/// Of the kernel with that number among those of a library's call.
inline std::string part_name(const Launch& launch, std::size_t part) {
  return launch.name + "_kernel_" + std::to_string(part);
}

/// Every picture has this line.
inline constexpr std::string_view kSvgLegend =
    "A frame is a kernel or a library call. A solid edge stays inside it, and a dashed one goes through "
    "memory.";

/// The code with a second line, after `comment_mark`, by which format_of_export() sees a later edit.
std::string with_checksum(std::string_view text, std::string_view comment_mark);

}  // namespace fusescope::exporting

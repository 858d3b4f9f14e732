#pragma once

#include "app/cli/session.h"

// The parts of an answer that several commands share.
namespace fusescope::cli {

/// The file's op calls that the launch has a part of, in order and without repeats.
std::vector<std::string> call_names(const Graph& graph, const Launch& launch);
/// Those, and the file's names for the items of their tuple results.
std::vector<std::string> node_names(const Graph& graph, const Launch& launch);

/// The lines of the user's model that the launch computes, in order and without repeats.
std::vector<SourceLine> source_lines(const Graph& graph, const Launch& launch);

/// "intermediate".
std::string_view role_name(BufferRole role);

/// "NVIDIA H100 (sm_90)", and how it was chosen.
std::string describe_target(const Session& session);

/// The graph, the decisions in force, and the device or target.
void print_heading(const Session& session);

/// The program's notes, and the opaque ops that every total leaves out.
void print_notes(const Session& session);

/// The verdict, then each failure, NaN share and omission. With `every_tensor`, the tensors that passed too.
void print_check(const Outcome& outcome, bool every_tensor);

}  // namespace fusescope::cli

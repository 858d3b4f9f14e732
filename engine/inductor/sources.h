#pragma once

#include "engine/inductor/log.h"
#include "engine/inductor/node_lookup.h"
#include "engine/inductor/scheduler_ir.h"
#include "engine/inductor/wrapper.h"

namespace fusescope::inductor {

/// The provenance file's nodes, by kernel.
using Provenance = std::map<std::string, Names>;

/// What a debug folder and a log say of one graph, in Inductor's own names. Any but the wrapper may be empty.
struct Sources {
  Wrapper wrapper;
  SchedulerIr ir;
  Provenance provenance;
  FusionLog log;
};

/// Which of the wrapper's calls runs each of the scheduler's groups. Neither file says, but both name
/// buffers.
struct Alignment {
  std::vector<std::vector<const IrGroup*>> groups;  ///< By call. A long list is spread over several.
  std::map<std::string, int> first_call;            ///< By buffer: the one that first gets its bytes.
};

/// The result points into `sources`.
Alignment align(const Sources& sources);

/// Fills in a record's steps, reuses, ops and holdings, and notes what stays unknown.
void match(const Graph& graph, const Sources& sources, Record& record);

/// In the name of the op that calls a user's Triton kernel.
inline constexpr const char* kUsersKernel = "triton_kernel_wrapper";

/// What each stage of the matching works from.
struct MatchContext {
  const Graph& graph;
  const Sources& sources;
  const NodeLookup& lookup;
  const Alignment& alignment;
};

/// The nodes of one of the wrapper's calls.
struct Attribution {
  Evidence evidence = Evidence::Unknown;
  std::vector<NodeId> nodes;
};

/// For each of the wrapper's calls, what the provenance file, the fragments and the order of the extern calls
/// say.
std::vector<Attribution> attribute_calls(const MatchContext& context, std::vector<std::string>& notes);

Holdings name_buffers(const MatchContext& context, const std::vector<Attribution>& calls);

}  // namespace fusescope::inductor

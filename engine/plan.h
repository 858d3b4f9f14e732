#pragma once

#include "engine/fusion/fusion.h"
#include "engine/fusion/implemented.h"
#include "engine/memory/arena.h"

namespace fusescope {

/// What follows from the graph and its form alone.
struct Analysis {
  /// Throws UserError for a graph whose sizes could overflow.
  Analysis(const Graph& graph, const Schedule& schedule, Rewrites known = nullptr);

  const Dataflow flow;
  const Epilogues epilogues;
  /// The inputs of a backward graph that autograd would probably donate, when the file does not say.
  const std::vector<NodeId> likely_donated;
};

class LayerIndex;
struct WrittenLaunch;

/// A schedule with decisions on named nodes in place of each "like:" one.
struct Expanded {
  Schedule schedule;
  std::vector<std::string> notes;            ///< On the repeats in which one does not hold.
  std::shared_ptr<const LayerIndex> layers;  ///< Null until a schedule has needed them.
};

/// The stages of compiling. Later ones point into earlier ones, so it stays where it is made. The graph must
/// outlive it.
///
/// A plan is also the cache for those that are made from it. They look up its results by content, and share
/// what they find. It never changes, so any number of threads may do that, and nothing is kept but what some
/// living plan uses.
struct Plan {
  /// For make_plan().
  Plan(const Graph& graph, Schedule decided, Expanded named, Target for_target, const Plan* earlier);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;

  const Schedule schedule;  ///< As it was given.
  const Expanded expanded;  ///< What the stages follow.
  const Target target;
  const std::shared_ptr<const Analysis> analysis;
  const Dataflow& flow;
  const Decisions decisions;
  const std::shared_ptr<const Fusion> fusion;
  const Placed placed;
  const Implemented implemented;
  const Tasks tasks;                  ///< Those, with the copies that updates and collectives need.
  const std::vector<bool> backwards;  ///< For each task, as in LaunchShape.
  const Lifetimes lifetimes;
  const Overwrites overwrites;
  const Arena arena;
  /// For each task. Only compile() and recompile() run this last stage, before they share the plan.
  std::vector<std::shared_ptr<const WrittenLaunch>> written;
};

/// `earlier` is null, or a plan of the same graph and target. Throws as compile() does.
std::shared_ptr<Plan> make_plan(const Graph& graph, const Schedule& schedule, const Target& target,
                                const Plan* earlier);

/// The plan of the same graph and target under another schedule. Throws as compile() does.
std::shared_ptr<const Plan> replan(const Plan& from, const Schedule& schedule);

/// Throws Refused if one of the plan's groups could not be launched under other decisions.
void try_group(const Plan& plan, const Decisions& decisions, int group);
/// The same for the region that is `node`'s home, without lowering the rest of a list.
void try_region_of(const Plan& plan, const Decisions& decisions, NodeId node);

/// What a user should know before donating an input that is only likely to be donated.
inline constexpr std::string_view kDonationRisk =
    "donating destroys a saved tensor, so the backward can then run only once: not with retain_graph=True or "
    "create_graph=True";

}  // namespace fusescope

#include "profiler/tune/moves.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>

#include "engine/explain/explain.h"
#include "engine/explain/residency.h"
#include "engine/support/error.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"
#include "profiler/tune/fingerprint.h"

namespace fusescope {
namespace {

/// Planning a move costs about as much as the graph has nodes. This is the allowance for one list of moves.
constexpr std::size_t kNodesToPlan = 20'000;
constexpr std::size_t kFewestPlanned = 16;
/// A guided search times only the moves that the cost model puts within this factor of the base,
constexpr double kPlausible = 1.05;
/// and only this many.
constexpr std::size_t kMostTimed = 8;
/// A round of fitting a cap plans at least this many moves, and more while they come to this many nodes.
constexpr std::size_t kFewestForCap = 48;
constexpr std::size_t kNodesToPlanForCap = 60'000;

bool is_graph_move(const KnobInfo& info, const std::string& /*value*/) {
  return info.tuned && !is_launch_knob(info.knob);
}

bool may_save_memory(const KnobInfo& info, const std::string& value) {
  return info.saves_memory && (!info.range || value == std::to_string(info.range->least));
}

/// The wanted choices that are neither set nor in effect. Those about the largest tensors come first.
std::vector<Decision> open_decisions(const Graph& graph, const Planned& base,
                                     bool (*is_wanted)(const KnobInfo&, const std::string&)) {
  std::map<std::string_view, const Node*> nodes;
  for (const Node& node : graph.nodes) nodes[node.name] = &node;
  const std::vector<Knob> tuned = knobs_where(
      [](Knob knob) { return info_of(knob).tuned && info_of(knob).stage != KnobStage::Dataflow; });
  std::vector<Decision> decisions;
  for (const DecisionInfo& info : list_unweighed(*base.program, tuned)) {
    // One tensor of a list is no better off for leaving the others.
    const Node& node = *nodes.at(info.key.node);
    if (info.value != kAuto || (node.call && graph.calls[*node.call].foreach)) continue;
    const std::vector<std::string> in_effect = split(info.effective, ',');
    for (const Choice& choice : info.choices) {
      if (is_wanted(info_of(info.key.knob), choice.value) && std::ranges::count(in_effect, choice.value) == 0)
        decisions.push_back({info.key, choice.value});
    }
  }
  std::ranges::stable_sort(decisions, std::greater<>(), [&](const Decision& decision) {
    return dense_bytes(nodes.at(decision.key.node)->type);
  });
  return decisions;
}

std::vector<Move> plan_moves(const Planned& base, std::span<const Decision> decisions,
                             std::optional<std::int64_t> cap) {
  std::vector<Schedule> schedules;
  schedules.reserve(decisions.size());
  for (const Decision& decision : decisions) schedules.push_back(with_decision(base.schedule, decision));
  std::vector<Move> moves;
  for (Planned& planned : Planner{*base.program, cap}.plan_all(schedules))
    moves.push_back({decisions[moves.size()], std::move(planned)});
  return moves;
}

std::vector<Decision> decisions_to_try(const TuneRequest& request, const Planned& base) {
  std::vector<Decision> decisions = request.sweep;
  if (!decisions.empty()) {
    std::erase_if(decisions, [](const Decision& decision) { return is_launch_knob(decision.key.knob); });
    return decisions;
  }
  decisions = open_decisions(*request.graph, base, is_graph_move);
  if (request.search.strategy == Strategy::Random) {
    const std::vector<Decision> ordered = std::exchange(decisions, {});
    for (const std::size_t index : shuffled(ordered.size(), request.search.seed))
      decisions.push_back(ordered[index]);
  }
  const std::size_t most = std::max(kFewestPlanned, kNodesToPlan / (request.graph->nodes.size() + 1));
  if (request.search.strategy != Strategy::Exhaustive && decisions.size() > most) decisions.resize(most);
  return decisions;
}

/// How far the program is over the cap: by its peak, and by the live bytes of each launch. A model reaches
/// its peak in every layer, so one move seldom lowers that.
double excess_bytes(const Program& program, std::int64_t cap) {
  auto excess = static_cast<double>(std::max<std::int64_t>(program.peak_bytes - cap, 0));
  for (const std::int64_t live : residency_of(program).arena_bytes)
    excess += static_cast<double>(std::max<std::int64_t>(live - cap, 0)) /
              static_cast<double>(program.launches.size());
  return excess;
}

/// For each launch, the largest buffer in the arena that it touches and that is alive at the fullest launch.
std::vector<std::int64_t> bytes_at_stake(const Program& program) {
  const std::vector<std::int64_t> live = residency_of(program).arena_bytes;
  const auto fullest = std::ranges::max_element(live) - live.begin();
  std::vector<std::int64_t> stakes;
  for (const Launch& launch : program.launches) {
    std::int64_t& stake = stakes.emplace_back();
    for (const BufferId id : launch.arguments) {
      const Buffer& buffer = program.buffers[id];
      if (!buffer.storage && buffer.first <= fullest && fullest <= buffer.last)
        stake = std::max(stake, buffer.role == BufferRole::Output ? 1 : buffer.bytes);
    }
  }
  return stakes;
}

std::vector<Decision> decisions_for_cap(const Graph& graph, const Planned& base) {
  const std::vector<std::int64_t> stakes = bytes_at_stake(*base.program);
  std::map<std::string_view, std::int64_t> by_name;
  for (const NodeId id : graph.nodes.ids()) {
    if (const std::optional<int> home = base.program->home[id]) by_name[graph[id].name] = stakes[*home];
  }
  std::vector<Decision> decisions = open_decisions(graph, base, may_save_memory);
  std::ranges::stable_sort(decisions, std::greater<>(), [&](const Decision& decision) {
    const auto found = by_name.find(decision.key.node);
    return found != by_name.end() ? found->second : 0;
  });
  decisions.resize(
      std::min(decisions.size(), std::max(kFewestForCap, kNodesToPlanForCap / (graph.nodes.size() + 1))));
  return decisions;
}

/// The base after the moves that cost the least time for what they save above `cap`, if any saves.
std::optional<Planned> with_cheapest_savings(const Graph& graph, Planned base, std::int64_t cap) {
  const double excess = excess_bytes(*base.program, cap);
  std::multimap<std::pair<double, double>, Decision> by_price;
  for (const Move& move : plan_moves(base, decisions_for_cap(graph, base), base.program->peak_bytes)) {
    const double saved = move.planned.program ? excess - excess_bytes(*move.planned.program, cap) : 0;
    if (saved <= 0) continue;
    const double lost_us = estimate_us(*move.planned.program) - estimate_us(*base.program);
    by_price.emplace(std::pair(lost_us / saved, -saved), move.decision);
  }
  if (by_price.empty()) return std::nullopt;
  for (const auto& [price, decision] : by_price) {
    if (base.program->peak_bytes <= cap) break;
    Planned next =
        Planner{*base.program, base.program->peak_bytes}.plan(with_decision(base.schedule, decision));
    // One that saves much less by now is priced again in the next round.
    if (next.program &&
        excess_bytes(*base.program, cap) - excess_bytes(*next.program, cap) >= -price.second / 2)
      base = std::move(next);
  }
  return base;
}

}  // namespace

std::vector<Move> promising_moves(const TuneRequest& request, const Planned& base) {
  std::vector<Move> moves = plan_moves(base, decisions_to_try(request, base), request.max_peak_bytes);
  std::set<std::string> seen{fingerprint(*base.program)};
  std::erase_if(moves, [&](const Move& move) {
    return move.planned.program ? !seen.insert(fingerprint(*move.planned.program)).second
                                : request.sweep.empty();
  });
  if (!request.sweep.empty() || request.search.strategy == Strategy::Exhaustive) return moves;

  const bool is_guided = request.search.strategy == Strategy::Guided;
  if (is_guided) {
    const auto estimate = [](const Move& move) { return estimate_us(*move.planned.program); };
    std::erase_if(moves,
                  [&](const Move& move) { return estimate(move) > kPlausible * estimate_us(*base.program); });
    std::ranges::stable_sort(moves, {}, estimate);
  }
  moves.resize(std::min(moves.size(), is_guided ? kMostTimed : request.search.trials));
  return moves;
}

Planned fit_under_cap(const TuneRequest& request, Planned base, const OnTuneProgress& progress,
                      const std::stop_token& stop) {
  const std::int64_t cap = request.max_peak_bytes.value_or(base.program->peak_bytes);
  const std::int64_t first_peak = base.program->peak_bytes;
  while (base.program->peak_bytes > cap) {
    const std::int64_t peak = base.program->peak_bytes;
    if (progress) {
      const auto mebibytes = [](std::int64_t bytes) {
        return static_cast<std::size_t>(ceil_div(bytes, 1 << 20));
      };
      progress({.stage = "fitting the memory cap",
                .done = mebibytes(first_peak - peak),
                .planned = mebibytes(first_peak - cap)});
    }
    std::optional<Planned> smaller = with_cheapest_savings(*request.graph, base, cap);
    if (stop.stop_requested()) {
      throw UserError(fmt::format("stopped before any schedule fitted in {}; the smallest so far needs {}",
                                  format_bytes(cap), format_bytes(peak)));
    }
    if (!smaller) {
      throw UserError(
          fmt::format("no schedule was found that fits in {}; the smallest needs {} ({} bytes). Donating an "
                      "input may help",
                      format_bytes(cap), format_bytes(peak), peak));
    }
    base = std::move(*smaller);
  }
  return base;
}

}  // namespace fusescope

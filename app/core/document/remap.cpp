#include "app/core/document/remap.h"

#include <map>
#include <optional>
#include <utility>

#include "engine/layers/like.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

/// From a name to its new one.
using NewNames = std::map<std::string, std::string>;

Decision renamed(Decision decision, const NewNames& new_names) {
  const auto rename = [&](std::string& name) {
    const auto found = new_names.find(stem_of(name));
    if (found != new_names.end()) name.replace(0, found->first.size(), found->second);
  };
  std::vector<std::string> names = names_in(decision);
  for (std::string& name : names) rename(name);
  if (!names.empty()) decision.value = join(names, ",");
  std::string node = without_like(decision.key.node);
  rename(node);
  decision.key.node = is_like(decision.key.node) ? with_like(node) : node;
  return decision;
}

/// Adds those whose keys are not there yet.
void add_decisions(Schedule& schedule, const Schedule& more, const NewNames& new_names) {
  for (const auto& [key, value] : more.decisions) {
    const Decision decision = renamed({key, value}, new_names);
    schedule.decisions.emplace(decision.key, decision.value);
  }
}

std::string free_alias(const std::string& name, const NodeSignatures& taken) {
  for (int number = 1;; ++number) {
    std::string alias = fmt::format("{}{}{}", without_alias(name), kAliasMark, number);
    if (!taken.contains(alias)) return alias;
  }
}

struct Match {
  bool found = true;
  std::string why;  ///< Empty, or a colon and the remarks on its names.
};

/// A call that is still there may be decomposed in another way, as when its dtype has changed.
std::optional<std::string> lost_helper_node(const Graph& graph, const Decision& decision) {
  std::vector<std::string> names = names_in(decision);
  names.push_back(without_like(decision.key.node));
  for (const std::string& name : names) {
    if (nodes_named(graph, name).empty() && !nodes_named(graph, stem_of(name)).empty()) return name;
  }
  return std::nullopt;
}

Match match_of(const Decision& decision, const NameMatches& matches) {
  Match fit;
  for (const std::string& name : stems_in(decision)) {
    const NameMatch& match = matches.at(name);
    fit.found = fit.found && match.name;
    if (!match.remark.empty()) fit.why += (fit.why.empty() ? ": " : "; ") + match.remark;
  }
  return fit;
}

/// Empty when it can be followed.
std::string why_refused(Planner& planner, const Schedule& schedule) {
  try {
    planner.plan(schedule);
    return {};
  } catch (const UserError& error) {
    return error.what();
  }
}

}  // namespace

std::map<DecisionKey, std::string> take_legal(Planner& planner, Schedule& offered, Schedule& schedule) {
  std::map<DecisionKey, std::string> reasons;
  // One decision can need another, as an overwrite needs a donation, so those refused are offered again.
  const auto take = [&](const auto& entry) {
    if (schedule.decisions.contains(entry.first)) return true;
    Schedule more = with_decision(schedule, {entry.first, entry.second});
    if (std::string why = why_refused(planner, more); !why.empty()) {
      reasons[entry.first] = std::move(why);
      return false;
    }
    schedule = std::move(more);
    return true;
  };
  while (std::erase_if(offered.decisions, take) > 0) reasons.clear();
  return reasons;
}

AnchoredSchedule anchor_schedule(const Graph& graph, const Schedule& schedule,
                                 const AnchoredSchedule& dropped) {
  const std::set<std::string> names = stems_in({&schedule, &dropped.schedule, &dropped.refused});
  AnchoredSchedule anchored{.schedule = schedule, .signatures = signatures_for(graph, names)};
  NewNames plain_names;  // a lost node needs its alias only while another has its name
  for (const auto& [alias, signature] : dropped.signatures) {
    if (!names.contains(alias)) continue;
    const std::string name = without_alias(alias);
    const bool is_free = !names.contains(name) && !anchored.signatures.contains(name);
    anchored.signatures[plain_names[alias] = is_free ? name : alias] = signature;
  }
  add_decisions(anchored.schedule, dropped.schedule, plain_names);
  add_decisions(anchored.refused, dropped.refused, plain_names);
  std::erase_if(anchored.refused.decisions,
                [&](const auto& entry) { return schedule.decisions.contains(entry.first); });
  return anchored;
}

RemappedSchedule remap_schedule(const Graph& graph, const AnchoredSchedule& saved) {
  const NameMatches matches =
      match_names(graph, stems_in({&saved.schedule, &saved.refused}), saved.signatures);
  RemappedSchedule remapped;
  NewNames new_names;
  for (const auto& [name, match] : matches) {
    if (match.name) {
      new_names[name] = *match.name;
    } else if (const auto lost = saved.signatures.find(name); lost != saved.signatures.end()) {
      new_names[name] = free_alias(name, remapped.dropped.signatures);
      remapped.dropped.signatures[new_names[name]] = lost->second;
    }
  }
  for (const auto& [key, value] : saved.schedule.decisions) {
    const Decision before{key, value};
    const Decision now = renamed(before, new_names);
    Match fit = match_of(before, matches);
    if (const std::optional<std::string> lost = fit.found ? lost_helper_node(graph, now) : std::nullopt)
      fit = {false, fmt::format(": the graph has no node '{}' now", *lost)};
    (fit.found ? remapped.schedule : remapped.dropped.schedule).decisions[now.key] = now.value;
    remapped.remaps.push_back({before, fit.found ? std::optional(now) : std::nullopt, fit.why});
    if (!fit.found) {
      remapped.changes.push_back(fmt::format("dropped {}{}", to_string(before), fit.why));
    } else if (to_string(now) != to_string(before) || !fit.why.empty()) {
      remapped.changes.push_back(
          fmt::format("remapped {} to {}{}", to_string(before), to_string(now), fit.why));
    }
  }
  add_decisions(remapped.dropped.refused, saved.refused, new_names);
  return remapped;
}

RemappedSchedule with_legal_again(Planner& planner, RemappedSchedule remapped) {
  take_legal(planner, remapped.dropped.refused, remapped.schedule);
  return remapped;
}

RemappedSchedule without_refused(Planner& planner, RemappedSchedule remapped) {
  if (!remapped.schedule.decisions.empty() && !why_refused(planner, remapped.schedule).empty()) {
    Schedule offered = std::exchange(remapped.schedule, {});
    for (const auto& [key, why] : take_legal(planner, offered, remapped.schedule)) {
      remapped.changes.push_back(fmt::format("dropped {}: {}", to_string(key), why));
      remapped.dropped.refused.decisions[key] = offered.decisions.at(key);
    }
  }
  return with_legal_again(planner, std::move(remapped));
}

void forget_dropped(AnchoredSchedule& dropped, const DecisionKey& key) {
  const auto has_key = [&](const auto& entry) {
    return entry.first.knob == key.knob && without_alias(entry.first.node) == without_alias(key.node);
  };
  std::erase_if(dropped.schedule.decisions, has_key);
  std::erase_if(dropped.refused.decisions, has_key);
}

}  // namespace fusescope

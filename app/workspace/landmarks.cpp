#include "app/workspace/landmarks.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "profiler/support/hash.h"

namespace fusescope {
namespace {

/// "softmax" for "softmax#max".
std::string stem_of(const std::string& name) { return name.substr(0, name.find('#')); }

/// The stems of the decision's node and of the nodes or buffers in its value.
std::vector<std::string> stems_in(const Decision& decision) {
  std::vector<std::string> stems;
  if (decision.key.node != kEveryNode) stems.push_back(stem_of(decision.key.node));
  for (const std::string& name : names_in(decision)) stems.push_back(stem_of(name));
  return stems;
}

struct Named {
  std::string name;
  Landmark landmark;
};
using Group = std::vector<const Named*>;

/// The landmarks of all of a graph's names.
class Survey {
 public:
  explicit Survey(const Graph& graph) {
    add_names(graph);
    add_neighbours(graph);
    add_ordinals();
  }
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  const Named* find(const std::string& name) const {
    const auto found = positions_.find(name);
    return found == positions_.end() ? nullptr : &names_[found->second];
  }
  Group equals_of(const Landmark& landmark) const { return group(equals_, key_of(landmark, landmark.type)); }
  Group in_code_of(const Landmark& landmark) const { return group(in_code_, key_of(landmark, "")); }

 private:
  using Key = std::tuple<std::string, std::string, std::string, std::string>;

  static Key key_of(const Landmark& landmark, const std::string& type) {
    return {landmark.op, type, landmark.source.function, landmark.source.code};
  }

  static Group group(const std::map<Key, Group>& groups, const Key& key) {
    const auto found = groups.find(key);
    return found == groups.end() ? Group{} : found->second;
  }

  // A name stands for the node that has it, or else (a call with tuple results) for the last node under it.
  void add_names(const Graph& graph) {
    std::set<std::string> exact;
    for (const Node& node : graph.nodes) {
      const Call* call = node.call ? &graph.calls[*node.call] : nullptr;
      const Landmark landmark{.op = call != nullptr ? call->target : "input",
                              .type = to_string(node.type),
                              .source = call != nullptr ? call->source : SourceLine{}};
      for (const std::string& name : {call != nullptr ? call->name : node.name, stem_of(node.name)}) {
        const auto [position, is_new] = positions_.try_emplace(name, names_.size());
        if (is_new) names_.push_back({name, {}});
        if (!exact.contains(name)) names_[position->second].landmark = landmark;
      }
      exact.insert(node.name);
    }
  }

  void add_neighbours(const Graph& graph) {
    for (const Node& node : graph.nodes) {
      Landmark& reader = names_[positions_.at(stem_of(node.name))].landmark;
      for (const NodeId input : node.inputs) {
        Landmark& read = names_[positions_.at(stem_of(graph[input].name))].landmark;
        if (&read == &reader) continue;
        reader.neighbours = hash_of({reader.neighbours, "reads", read.op, read.source.code});
        read.neighbours = hash_of({read.neighbours, "is read by", reader.op, reader.source.code});
      }
    }
  }

  void add_ordinals() {
    const auto join_group = [](Group& group, const Named& named) {
      group.push_back(&named);
      return static_cast<int>(group.size()) - 1;
    };
    for (Named& named : names_) {
      Landmark& mark = named.landmark;
      mark.among_equals.index = join_group(equals_[key_of(mark, mark.type)], named);
      mark.in_code.index = join_group(in_code_[key_of(mark, "")], named);
    }
    for (Named& named : names_) {
      Landmark& mark = named.landmark;
      mark.among_equals.count = static_cast<int>(equals_[key_of(mark, mark.type)].size());
      mark.in_code.count = static_cast<int>(in_code_[key_of(mark, "")].size());
    }
  }

  std::vector<Named> names_;  // in graph order
  std::map<std::string, std::size_t> positions_;
  std::map<Key, Group> equals_;
  std::map<Key, Group> in_code_;
};

/// The one member with these neighbours, if there is just one.
const Named* by_neighbours(Group group, const std::string& neighbours) {
  std::erase_if(group, [&](const Named* named) { return named->landmark.neighbours != neighbours; });
  return group.size() == 1 && !neighbours.empty() ? group[0] : nullptr;
}

/// A place in the order means something only while the group keeps its size.
const Named* by_order(const Group& group, const Ordinal& ordinal) {
  const bool holds =
      std::ssize(group) == ordinal.count && ordinal.index >= 0 && ordinal.index < ordinal.count;
  return holds ? group[ordinal.index] : nullptr;
}

/// Where a saved name went.
struct Match {
  std::optional<std::string> name;
  std::string remark;  ///< Why there is none, or what is not as it was.
};

std::string describe(const Landmark& landmark) {
  const std::string what = landmark.op + " " + landmark.type;
  return landmark.source.code.empty() ? what : fmt::format("{} from `{}`", what, landmark.source.code);
}

// From the strongest evidence to the weakest.
Match find_again(const Survey& survey, const std::string& name, const Landmark& saved) {
  const Group equals = survey.equals_of(saved);
  const Named* namesake = survey.find(name);
  const bool unmoved = std::ranges::find(equals, namesake) != equals.end() &&
                       namesake->landmark.among_equals.index == saved.among_equals.index &&
                       namesake->landmark.source.line == saved.source.line;
  const bool has_code = !saved.source.code.empty();
  if (unmoved && has_code) return {name};
  if (const Named* found = by_neighbours(equals, saved.neighbours)) return {found->name};
  if (const Named* found = by_order(equals, saved.among_equals)) return {found->name};
  if (!equals.empty()) {
    return {std::nullopt,
            fmt::format("'{}' was {}; the graph had {} like that and now has {}, and none fits best", name,
                        describe(saved), saved.among_equals.count, equals.size())};
  }
  if (const Named* found = has_code ? by_order(survey.in_code_of(saved), saved.in_code) : nullptr) {
    return {found->name, fmt::format("'{}' was {} and is now {}", name, saved.type, found->landmark.type)};
  }
  return {std::nullopt,
          fmt::format("'{}' was {}, and the graph has no such node now", name, describe(saved))};
}

std::map<std::string, Match> match_names(const Graph& graph, const Schedule& schedule,
                                         const Landmarks& landmarks) {
  const Survey survey(graph);
  std::map<std::string, Match> matches;
  std::map<std::string, int> claims;
  for (const auto& [key, value] : schedule.decisions) {
    for (const std::string& name : stems_in({key, value})) {
      if (matches.contains(name)) continue;
      Match& match = matches[name];
      if (const auto saved = landmarks.find(name); saved != landmarks.end()) {
        match = find_again(survey, name, saved->second);
      } else if (survey.find(name) != nullptr) {
        match.name = name;
      } else {
        match.remark = fmt::format("the graph has no node '{}'", name);
      }
      if (match.name) ++claims[*match.name];
    }
  }
  for (auto& [name, match] : matches) {
    if (!match.name || *match.name == name || claims[*match.name] == 1) continue;
    match = {std::nullopt, fmt::format("'{}' fits '{}', but so does another saved node", name, *match.name)};
  }
  return matches;
}

Decision renamed(Decision decision, const std::map<std::string, Match>& matches) {
  const auto rename = [&](std::string& name) {
    const std::string stem = stem_of(name);
    name.replace(0, stem.size(), *matches.at(stem).name);
  };
  std::vector<std::string> names = names_in(decision);
  std::ranges::for_each(names, rename);
  if (!names.empty()) decision.value = join(names, ",");
  if (decision.key.node != kEveryNode) rename(decision.key.node);
  return decision;
}

}  // namespace

Landmarks landmarks_for(const Graph& graph, const Schedule& schedule) {
  const Survey survey(graph);
  Landmarks landmarks;
  for (const auto& [key, value] : schedule.decisions) {
    for (const std::string& name : stems_in({key, value})) {
      const Named* named = survey.find(name);
      if (named == nullptr) continue;
      Landmark& landmark = landmarks[name] = named->landmark;
      if (by_neighbours(survey.equals_of(landmark), landmark.neighbours) == nullptr)
        landmark.neighbours.clear();
    }
  }
  return landmarks;
}

FittedSchedule fit_schedule(const Graph& graph, const Schedule& schedule, const Landmarks& landmarks) {
  const std::map<std::string, Match> matches = match_names(graph, schedule, landmarks);
  FittedSchedule fitted;
  for (const auto& [key, value] : schedule.decisions) {
    const Decision saved{key, value};
    bool found = true;
    std::vector<std::string> remarks;
    for (const std::string& name : stems_in(saved)) {
      const Match& match = matches.at(name);
      found = found && match.name;
      if (!match.remark.empty()) remarks.push_back(match.remark);
    }
    const std::string why = remarks.empty() ? "" : ": " + join(remarks, "; ");
    if (!found) {
      fitted.unmatched.decisions[key] = value;
      fitted.changes.push_back(fmt::format("dropped {}{}", to_string(saved), why));
      continue;
    }
    const Decision now = renamed(saved, matches);
    fitted.schedule = with_decision(std::move(fitted.schedule), now);
    if (to_string(now) != to_string(saved) || !why.empty()) {
      fitted.changes.push_back(fmt::format("remapped {} to {}{}", to_string(saved), to_string(now), why));
    }
  }
  return fitted;
}

}  // namespace fusescope

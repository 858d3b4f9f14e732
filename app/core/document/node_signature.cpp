#include "app/core/document/node_signature.h"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <set>
#include <tuple>

#include "engine/layers/like.h"
#include "engine/support/error.h"
#include "engine/support/paths.h"
#include "profiler/support/hash.h"

namespace fusescope {
namespace {

/// A line of Python without its comment, and without white space outside its strings.
std::string python_without_comment(std::string_view code) {
  std::string bare;
  char quote = 0;
  for (std::size_t at = 0; at < code.size() && (quote != 0 || code[at] != '#'); ++at) {
    const char c = code[at];
    if (quote != 0 || std::isspace(static_cast<unsigned char>(c)) == 0) bare += c;
    if (c == '\\' && at + 1 < code.size()) bare += code[++at];
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) quote = c == quote ? '\0' : c;
  }
  return bare;
}

SourceLine shareable_source(SourceLine source) {
  source.file = shareable_path(source.file);
  source.code = without_absolute_paths(source.code);
  return source;
}

struct Named {
  std::string name;
  NodeSignature signature;
  bool is_node = false;  ///< Not only the name of a call with tuple results.
};
using Group = std::vector<const Named*>;

/// The signatures of all of a graph's names.
class SignatureIndex {
 public:
  explicit SignatureIndex(const Graph& graph) {
    add_names(graph);
    add_neighbours(graph);
    add_ordinals();
  }
  SignatureIndex(const SignatureIndex&) = delete;
  SignatureIndex& operator=(const SignatureIndex&) = delete;

  const Named* find(const std::string& name) const {
    const auto found = positions_.find(name);
    return found == positions_.end() ? nullptr : &names_[found->second];
  }
  Group equals_of(const NodeSignature& signature) const {
    return group(equals_, key_of(signature, signature.type));
  }
  Group in_code_of(const NodeSignature& signature) const { return group(in_code_, key_of(signature, "")); }
  /// The same two, whatever the line's comment and spacing are.
  Group alike(const NodeSignature& signature) const {
    Group members = alike_in_code(signature);
    std::erase_if(members, [&](const Named* named) { return named->signature.type != signature.type; });
    return members;
  }
  Group alike_in_code(const NodeSignature& signature) const { return group(alike_, bare_key_of(signature)); }

 private:
  using Key = std::tuple<std::string, std::string, std::string, std::string>;

  static Key key_of(const NodeSignature& signature, const std::string& type) {
    return {signature.op, type, signature.source.function, signature.source.code};
  }

  static Key bare_key_of(const NodeSignature& signature) {
    return {signature.op, "", signature.source.function, python_without_comment(signature.source.code)};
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
      const NodeSignature signature{
          .op = call != nullptr ? call->target : "input",
          .type = to_string(node.type),
          .source = call != nullptr ? shareable_source(call->source) : SourceLine{}};
      for (const std::string& name : {call != nullptr ? call->name : node.name, stem_of(node.name)}) {
        const auto [position, is_new] = positions_.try_emplace(name, names_.size());
        if (is_new) names_.push_back({name, {}});
        if (!exact.contains(name)) names_[position->second].signature = signature;
      }
      exact.insert(node.name);
      if (find(node.name) != nullptr) names_[positions_.at(node.name)].is_node = true;
    }
  }

  void add_neighbours(const Graph& graph) {
    for (const Node& node : graph.nodes) {
      NodeSignature& reader = names_[positions_.at(stem_of(node.name))].signature;
      for (const NodeId input : node.inputs) {
        NodeSignature& read = names_[positions_.at(stem_of(graph[input].name))].signature;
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
      NodeSignature& signature = named.signature;
      signature.among_equals.index = join_group(equals_[key_of(signature, signature.type)], named);
      signature.in_code.index = join_group(in_code_[key_of(signature, "")], named);
      join_group(alike_[bare_key_of(signature)], named);
    }
    for (Named& named : names_) {
      NodeSignature& signature = named.signature;
      signature.among_equals.count = static_cast<int>(equals_[key_of(signature, signature.type)].size());
      signature.in_code.count = static_cast<int>(in_code_[key_of(signature, "")].size());
    }
  }

  std::vector<Named> names_;  // in graph order
  std::map<std::string, std::size_t> positions_;
  std::map<Key, Group> equals_;
  std::map<Key, Group> in_code_;
  std::map<Key, Group> alike_;
};

/// The one member with these neighbours, if there is just one.
const Named* by_neighbours(Group group, const std::string& neighbours) {
  std::erase_if(group, [&](const Named* named) { return named->signature.neighbours != neighbours; });
  return group.size() == 1 && !neighbours.empty() ? group[0] : nullptr;
}

/// A place in the order means something only while the group keeps its size.
const Named* by_order(const Group& group, const Ordinal& ordinal) {
  const bool holds =
      std::ssize(group) == ordinal.count && ordinal.index >= 0 && ordinal.index < ordinal.count;
  return holds ? group[ordinal.index] : nullptr;
}

/// Lines that differ only in their comments were counted apart, and their numbers still tell them apart.
const Named* by_order_or_line(Group group, const NodeSignature& saved) {
  if (const Named* found = by_order(group, saved.among_equals)) return found;
  std::erase_if(group, [&](const Named* named) { return named->signature.source.line != saved.source.line; });
  return by_order(group, saved.among_equals);
}

std::string describe(const NodeSignature& signature) {
  const std::string what = signature.op + " " + signature.type;
  return signature.source.code.empty() ? what : fmt::format("{} from `{}`", what, signature.source.code);
}

// From the strongest evidence to the weakest.
NameMatch find_again(const SignatureIndex& index, const std::string& name, const NodeSignature& saved) {
  const Group equals = index.equals_of(saved);
  const Named* namesake = index.find(without_alias(name));
  const bool unmoved = std::ranges::find(equals, namesake) != equals.end() &&
                       namesake->signature.among_equals.index == saved.among_equals.index &&
                       namesake->signature.source.line == saved.source.line;
  const bool has_code = !saved.source.code.empty();
  if (unmoved && has_code) return {namesake->name};
  if (const Named* found = by_neighbours(equals, saved.neighbours)) return {found->name};
  if (const Named* found = by_order(equals, saved.among_equals)) return {found->name};
  // While a call was opaque, its own name was not counted with its last result's.
  Group nodes = equals;
  std::erase_if(nodes, [](const Named* named) { return !named->is_node; });
  if (namesake != nullptr && by_order(nodes, saved.among_equals) == namesake) return {namesake->name};
  const Group alike = index.alike(saved);
  if (const Named* found = alike != equals ? by_order_or_line(alike, saved) : nullptr) return {found->name};
  if (!alike.empty()) {
    return {std::nullopt,
            fmt::format("'{}' was {}; the graph had {} like that and now has {}, and none fits best", name,
                        describe(saved), saved.among_equals.count, alike.size())};
  }
  for (const Group& group : {index.in_code_of(saved), index.alike_in_code(saved)}) {
    if (const Named* found = has_code ? by_order(group, saved.in_code) : nullptr)
      return {found->name, fmt::format("'{}' was {} and is now {}", name, saved.type, found->signature.type)};
  }
  return {std::nullopt,
          fmt::format("'{}' was {}, and the graph has no such node now", name, describe(saved))};
}

}  // namespace

std::string stem_of(const std::string& name) { return name.substr(0, name.find('#')); }

std::vector<std::string> stems_in(const Decision& decision) {
  std::vector<std::string> stems;
  if (decision.key.node != kEveryNode) stems.push_back(stem_of(without_like(decision.key.node)));
  for (const std::string& name : names_in(decision)) stems.push_back(stem_of(name));
  return stems;
}

std::set<std::string> stems_in(std::initializer_list<const Schedule*> schedules) {
  std::set<std::string> stems;
  for (const Schedule* schedule : schedules) {
    for (const auto& [key, value] : schedule->decisions)
      std::ranges::copy(stems_in(Decision{key, value}), std::inserter(stems, stems.end()));
  }
  return stems;
}

std::string without_alias(const std::string& name) {
  const std::string stem = stem_of(name);
  return stem.substr(0, stem.find(kAliasMark)) + name.substr(stem.size());
}

NodeSignatures signatures_for(const Graph& graph, const std::set<std::string>& names) {
  if (names.empty()) return {};
  const SignatureIndex index(graph);
  NodeSignatures signatures;
  for (const std::string& name : names) {
    const Named* named = index.find(name);
    if (named == nullptr) continue;
    NodeSignature& signature = signatures[name] = named->signature;
    if (by_neighbours(index.equals_of(signature), signature.neighbours) == nullptr)
      signature.neighbours.clear();
  }
  return signatures;
}

NameMatches match_names(const Graph& graph, const std::set<std::string>& names,
                        const NodeSignatures& signatures) {
  if (names.empty()) return {};
  const SignatureIndex index(graph);
  NameMatches matches;
  std::map<std::string, int> claims;
  for (const std::string& name : names) {
    NameMatch& match = matches[name];
    if (const auto saved = signatures.find(name); saved != signatures.end()) {
      match = find_again(index, name, saved->second);
    } else if (index.find(name) != nullptr) {
      match.name = name;
    } else {
      match.remark = fmt::format("the graph has no node '{}'", name);
    }
    if (match.name) ++claims[*match.name];
  }
  for (auto& [name, match] : matches) {
    if (!match.name || *match.name == name || claims[*match.name] == 1) continue;
    match = {std::nullopt, fmt::format("'{}' fits '{}', but so does another saved node", name, *match.name)};
  }
  return matches;
}

}  // namespace fusescope

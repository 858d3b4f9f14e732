#include <algorithm>
#include <filesystem>
#include <iostream>

#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "app/cli/usage.h"
#include "app/core/run/stored_best.h"
#include "engine/compile.h"
#include "engine/explain/explain.h"
#include "engine/import/import.h"
#include "engine/layers/layers.h"
#include "engine/layers/like.h"
#include "engine/program/known_targets.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"

namespace fusescope::cli {
namespace {

struct Completions {
  struct Word {
    std::string text;
    std::string summary;
  };

  std::vector<Word> words;
  bool files = false;  ///< Whether the shell should offer the names of files too.
};

/// What the words before the cursor say.
struct TypedLine {
  const CommandUsage* command = nullptr;
  std::size_t positionals = 0;           ///< How many have been given.
  const OptionUsage* awaited = nullptr;  ///< The option whose value comes next.
  std::string graph;
  std::string graph_index;
  std::string store;

  const OptionUsage* find_option(const std::string& flag) const {
    for (const OptionUsage& option : command->options) {
      if (std::ranges::count(option.flags, flag) > 0) return &option;
    }
    return nullptr;
  }

  const OptionUsage* next_positional() const {
    const std::vector<OptionUsage>& all = command->positionals;
    if (positionals < all.size()) return &all[positionals];
    return !all.empty() && all.back().many ? &all.back() : nullptr;
  }

  void read(const std::string& word) {
    const auto inner = std::ranges::find(command->commands, word, &CommandUsage::name);
    if (awaited != nullptr) {
      if (awaited->flags.back() == "--graph") graph_index = word;
      if (awaited->flags.back() == "--store") store = word;
      awaited = nullptr;
    } else if (word.starts_with('-')) {
      const OptionUsage* option = find_option(word);
      if (option != nullptr && !option->value.empty()) awaited = option;
    } else if (positionals == 0 && inner != command->commands.end()) {
      command = &*inner;
    } else {
      if (next_positional() != nullptr && next_positional()->value == "GRAPH") graph = word;
      ++positionals;
    }
  }
};

/// Throws UserError. A pipe is not read, as that would block the shell or drain it.
Graph typed_graph(const TypedLine& line) {
  std::error_code error;
  if (std::filesystem::is_other(line.graph, error)) throw UserError("not a file");
  ImportOptions options;
  if (!line.graph_index.empty()) options.graph = parse_graph_index(line.graph_index);
  return import_file(line.graph, options).graph;
}

Completions complete_node(const Graph& graph, std::string_view ending) {
  Completions nodes;
  for (const NodeId input : graph.inputs) nodes.words.push_back({graph[input].name, "input"});
  for (const Call& call : graph.calls) nodes.words.push_back({call.name, call.target});
  for (Completions::Word& word : nodes.words) word.text += ending;
  return nodes;
}

/// "like:" is offered as a word of its own, so as not to double the list.
Completions complete_subject(const Graph& graph, const std::string& start) {
  Completions subjects = complete_node(graph, ".");
  if (is_like(start)) {
    for (Completions::Word& word : subjects.words) word.text = with_like(word.text);
  } else if (!LayerIndex(graph).layers().empty()) {
    subjects.words.push_back({std::string(kLike), "a node, in every repeat of its layer"});
  }
  return subjects;
}

/// A part at a time: "add.", then "add.fuse=", then "add.fuse=off".
Completions complete_decision(const Graph& graph, const std::string& start) {
  const std::size_t equals = start.find('=');
  const std::size_t dot = start.rfind('.', equals);
  if (dot == std::string::npos || nodes_named(graph, without_like(start.substr(0, dot))).empty())
    return complete_subject(graph, start);
  Completions decisions;
  for (const DecisionInfo& decision : list_decisions(compile(graph, {}, {}), start.substr(0, dot))) {
    const std::string key = to_string(decision.key) + '=';
    if (equals == std::string::npos) {
      decisions.words.push_back({key, "now " + decision.effective});
      continue;
    }
    for (const Choice& choice : decision.choices) {
      if (!choice.refusal) decisions.words.push_back({key + choice.value, choice.note});
    }
  }
  return decisions;
}

Completions complete_sweep(const TypedLine& line) {
  Completions ids{.files = line.command->name != "delete"};
  std::optional<Store> store = open_store_if_any(line.store);
  for (const StoredSweep& stored : store ? store->list_sweeps() : std::vector<StoredSweep>())
    ids.words.push_back(
        {std::to_string(static_cast<std::int64_t>(stored.id)), stored.sweep.setup.graph_file});
  return ids;
}

/// `kind` is what --help calls the value.
Completions complete_value(const TypedLine& line, const std::string& kind, const std::string& start) {
  try {
    if (kind == "NODE" || kind == "OTHER") return complete_node(typed_graph(line), "");
    if (kind == "DECISION") return complete_decision(typed_graph(line), start);
    if (kind == "ID") return complete_sweep(line);
  } catch (const UserError&) {
    return {};  // the command will say what is wrong with the graph or the store
  }
  if (kind == "ARCH") return complete_value(line, join(target_names(), "|"), start);
  if (kind.find('|') == std::string::npos) {
    return {.files = is_among(kind, "GRAPH CAPTURE SOURCE A B FOLDER COMMAND") || kind.ends_with("FILE")};
  }
  Completions choices;
  for (const std::string& choice : split(kind, '|'))
    choices.words.push_back({choice.ends_with(":N") ? choice.substr(0, choice.size() - 1) : choice});
  return choices;
}

Completions complete_word(const TypedLine& line, const std::string& start) {
  if (line.awaited != nullptr) return complete_value(line, line.awaited->value, start);
  const OptionUsage* positional = line.next_positional();
  Completions found;
  if (start.starts_with('-') || (positional == nullptr && line.command->commands.empty())) {
    for (const OptionUsage& option : line.command->options) {
      for (const std::string& flag : option.flags) found.words.push_back({flag, option.summary});
    }
    return found;
  }
  if (positional != nullptr) found = complete_value(line, positional->value, start);
  if (line.positionals == 0) {
    for (const CommandUsage& command : line.command->commands)
      found.words.push_back({command.name, command.summary});
  }
  return found;
}

}  // namespace

ExitStatus complete_command(const Arguments& arguments) {
  TypedLine line{.command = &arguments.usage};
  std::string start;
  std::getline(std::cin, start);
  for (std::string next; std::getline(std::cin, next); start = next) line.read(start);

  const Completions found = complete_word(line, start);
  print(found.files ? "files" : "words");
  for (const auto& [text, summary] : found.words) {
    // Names come from the graph, and bash would put them on the command line as they are.
    if (text.starts_with(start) && shell_quoted(text) == text) print(fmt::format("{} {}", text, summary));
  }
  return ExitStatus::Fine;
}

}  // namespace fusescope::cli

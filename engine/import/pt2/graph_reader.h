#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "engine/import/model/names.h"
#include "engine/import/pt2/schema.h"

namespace fusescope::pt2 {

/// What a program's graph shares with the graphs inside it.
struct Context {
  aten::Importer importer;
  NodeNames names;
  Sizes sizes;
};

/// Hands the nodes of one graph to the ATen importer. Throws UserError with the node and the cause.
class GraphReader {
 public:
  GraphReader(Context& context, const Json& graph, int depth = 0, bool autocast = false);

  void define(const std::string& name, aten::Value value) { values_[name] = std::move(value); }
  const aten::Value& defined(const std::string& name) const;
  /// The graph's outputs. Its inputs must be defined.
  aten::Value::List run();

 private:
  aten::Value argument(const Json& one_of);
  aten::Value value_of(std::string_view kind, const Json& value);
  aten::Value symbolic(const Json& one_of, const char* table);
  aten::Value::List arguments(const Json& node, const std::string& target);
  std::optional<aten::StatedType> stated(const std::string& name);
  void add_node(const Json& node, const std::string& name);
  void add_call(const Json& node, Call call, const std::vector<std::string>& results, bool is_tuple);
  void cast_operands(aten::OpCall& op);
  void inline_region(const Json& node, const std::string& target, const std::vector<std::string>& results);

  Context& context_;
  const Json& graph_;
  int depth_;
  bool autocast_;
  std::set<std::string> used_;
  std::map<std::string, aten::Value> values_;
};

}  // namespace fusescope::pt2

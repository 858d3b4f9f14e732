#pragma once

#include <span>

#include "engine/graph/refusal.h"
#include "engine/knobs/schedule.h"
#include "engine/schedule/dataflow.h"

namespace fusescope {

/// A decision with its value parsed.
struct Setting {
  Decision decision;
  KnobValue parsed = value_of(decision);

  const std::string& value() const { return decision.value; }
  bool is(Word word) const { return parsed == KnobValue(word); }
  int number() const { return knob_number(parsed); }
  /// Empty for a word or a number.
  std::span<const std::string> names() const;
  /// A decision on a named node is followed or refused. One on "*" is passed over where it is not legal.
  bool is_named() const { return decision.key.node != kEveryNode; }
  [[noreturn]] void refuse(Refusal refusal) const { throw Refused(to_string(decision), std::move(refusal)); }
};

/// Why no plan can give `node` this value, whatever else is decided.
std::optional<Refusal> why_never(const Dataflow& flow, NodeId node, Knob knob, const KnobValue& value);

/// The values of `impl` that suit the node.
std::vector<Word> implementations_for(const Dataflow& flow, NodeId node);

/// What keeps a library call, a collective or an opaque op out of every kernel.
Refusal barrier_refusal(const Dataflow& flow, NodeId node);
/// Why a step of a partial write cannot be parted from its result.
Refusal step_refusal(const Graph& graph, NodeId step, NodeId result);

/// A Schedule with its names resolved.
class Decisions {
 public:
  /// Throws UserError for an unknown name, and Refused for what why_never refuses.
  Decisions(const Dataflow& flow, const Schedule& schedule);

  /// The node's own setting, else that of "*" if it can apply here, else null.
  const Setting* find(NodeId node, Knob knob) const;
  /// Its own setting, else null.
  const Setting* find_named(NodeId node, Knob knob) const;
  bool is(NodeId node, Knob knob, Word word) const;
  /// What is set, or else the table's `unset`.
  int number(NodeId node, Knob knob) const;

  const Setting* for_every_node(Knob knob) const;
  bool has_named(Knob knob) const { return named_.contains(knob); }
  std::vector<std::pair<NodeId, const Setting*>> named(Knob knob) const;

  /// By decision, or else where one rounding could change a whole number.
  bool rounds_eagerly(NodeId node) const;
  /// By decision, or else by the file's "# donated:" line.
  bool is_donated(NodeId input) const;

 private:
  void add(const Setting& setting);
  void require_library(Knob knob, Word library) const;

  const Dataflow* flow_;
  std::map<Knob, std::map<NodeId, Setting>> named_;
  std::map<Knob, Setting> everywhere_;
};

}  // namespace fusescope

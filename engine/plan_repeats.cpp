// Plans a schedule that has "like:" decisions. Each becomes one on a named node for every repeat. That of its
// own node is followed or refused; any other is left out, with a note, where it cannot be followed.

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/graph/refusal.h"
#include "engine/layers/like.h"
#include "engine/plan.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

class RepeatPlanner {
 public:
  RepeatPlanner(const Graph& graph, const Schedule& schedule, const Target& target, const Plan* earlier)
      : graph_(graph), schedule_(schedule), target_(target), earlier_(earlier) {
    if (earlier != nullptr) index_ = earlier->expanded.layers;
    if (!index_) index_ = std::make_shared<const LayerIndex>(graph);
    for (const auto& [key, value] : schedule.decisions) {
      if (is_like(key.node)) {
        expand({key, value});
      } else {
        required_.decisions[key] = value;
      }
    }
  }

  std::shared_ptr<Plan> run() {
    for (;;) {
      try {
        return plan_with(optional_);
      } catch (const UserError& error) {
        if (!required_plan_) plan_required();
        if (!leave_out_blamed(error)) leave_out_by_halving(error);
      }
    }
  }

 private:
  struct Like {
    Decision given;
    std::vector<RepeatDecision> repeats;
  };

  void expand(const Decision& given) {
    Like& like = likes_[given.key] = {given, in_every_repeat(graph_, *index_, given)};
    for (RepeatDecision& repeat : like.repeats) {
      if (!repeat.decision || schedule_.decisions.contains(repeat.decision->key)) continue;
      const bool is_new = claim(*repeat.decision, given);
      if (&repeat == &like.repeats.front()) {
        required_.decisions[repeat.decision->key] = repeat.decision->value;
      } else if (is_new) {
        optional_.push_back(&repeat);
      }
    }
  }

  /// Whether no other "like:" has made this decision. Throws Refused if one has made another in its place.
  bool claim(const Decision& decision, const Decision& given) {
    const auto [claimed, is_new] = claims_.try_emplace(decision.key, decision.value, given);
    const auto& [value, rival] = claimed->second;
    if (value == decision.value) return is_new;
    throw Refused(to_string(given), {Rule::Decided, nodes_named(graph_, decision.key.node),
                                     fmt::format("{} decides for the same nodes", to_string(rival))});
  }

  std::shared_ptr<Plan> plan_with(std::span<RepeatDecision* const> repeats) const {
    Expanded expanded{required_, notes(), index_};
    for (const RepeatDecision* repeat : repeats)
      expanded.schedule = with_decision(std::move(expanded.schedule), repeat->decision.value());
    return std::make_shared<Plan>(graph_, schedule_, std::move(expanded), target_,
                                  earlier_ != nullptr ? earlier_ : required_plan_.get());
  }

  /// A refusal is of the decision as it was written.
  void plan_required() {
    try {
      required_plan_ = plan_with({});
    } catch (const Refused& refused) {
      for (const auto& [key, like] : likes_) {
        if (!schedule_.decisions.contains({without_like(key.node), key.knob}) &&
            blames(refused, like.repeats[0]))
          throw Refused(to_string(like.given), refused.refusal());
      }
      throw;
    }
  }

  static bool blames(const UserError& error, const RepeatDecision& repeat) {
    return std::string_view(error.what()).starts_with(to_string(repeat.decision.value()) + ' ');
  }

  bool leave_out_blamed(const UserError& error) {
    const auto blamed =
        std::ranges::find_if(optional_, [&](const auto* each) { return blames(error, *each); });
    if (blamed == optional_.end()) return false;
    leave_out(blamed - optional_.begin(), error);
    return true;
  }

  /// A contradiction may be blamed on the other decision. This finds the first repeat that brings it about.
  void leave_out_by_halving(UserError error) {
    std::ptrdiff_t legal = 0;
    for (std::ptrdiff_t illegal = std::ssize(optional_); illegal - legal > 1;) {
      const std::ptrdiff_t middle = (legal + illegal) / 2;
      try {
        plan_with(std::span(optional_).first(middle));
        legal = middle;
      } catch (const UserError& sooner) {
        illegal = middle;
        error = sooner;
      }
    }
    leave_out(legal, error);
  }

  void leave_out(std::ptrdiff_t position, const UserError& error) {
    ensure(position < std::ssize(optional_), "a schedule was both accepted and refused: {}", error.what());
    optional_[position]->decision.reset();
    optional_[position]->why = error.what();
    optional_.erase(optional_.begin() + position);
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> all;
    for (const auto& [key, like] : likes_) {
      if (std::string note = note_on(like); !note.empty()) all.push_back(std::move(note));
    }
    return all;
  }

  static std::string note_on(const Like& like) {
    if (like.repeats.size() == 1) {
      return fmt::format("{} holds only for '{}', which is in no repeated layer", to_string(like.given),
                         without_like(like.given.key.node));
    }
    std::vector<std::string> left_out;
    std::string why;
    for (const RepeatDecision& repeat : like.repeats) {
      if (repeat.decision) continue;
      if (left_out.empty()) why = repeat.why;
      left_out.push_back(repeat.repeat);
    }
    if (left_out.empty()) return {};
    const std::string where = left_out.size() > 1 ? fmt::format("in {}, ", left_out[0]) : "";
    return fmt::format("{} holds in {} of {} repeats, and not in {}: {}{}", to_string(like.given),
                       like.repeats.size() - left_out.size(), like.repeats.size(), abridged(left_out, 3),
                       where, why);
  }

  const Graph& graph_;
  const Schedule& schedule_;
  const Target& target_;
  const Plan* earlier_;
  std::shared_ptr<const LayerIndex> index_;
  std::map<DecisionKey, Like> likes_;
  std::map<DecisionKey, std::pair<std::string, Decision>>
      claims_;  ///< A value, and the "like:" that gave it.
  Schedule required_;
  std::shared_ptr<const Plan> required_plan_;
  std::vector<RepeatDecision*> optional_;  ///< In `likes_`.
};

}  // namespace

std::shared_ptr<Plan> make_plan(const Graph& graph, const Schedule& schedule, const Target& target,
                                const Plan* earlier) {
  if (std::ranges::any_of(schedule.decisions, [](const auto& entry) { return is_like(entry.first.node); }))
    return RepeatPlanner(graph, schedule, target, earlier).run();
  Expanded same{schedule, {}, earlier != nullptr ? earlier->expanded.layers : nullptr};
  return std::make_shared<Plan>(graph, schedule, std::move(same), target, earlier);
}

}  // namespace fusescope

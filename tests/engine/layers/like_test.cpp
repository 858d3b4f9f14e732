#include "engine/layers/like.h"

#include <gmock/gmock.h>

#include <string>
#include <vector>

#include "engine/cut/cut_out.h"
#include "engine/explain/edges.h"
#include "engine/plan.h"
#include "tests/support/graphs.h"
#include "tests/support/layered_graph.h"

namespace fusescope::testing {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;
using ::testing::ThrowsMessage;

class Like : public ::testing::Test {
 protected:
  static std::string text_of(const Schedule& schedule) {
    std::vector<std::string> texts;
    for (const auto& [key, value] : schedule.decisions) texts.push_back(to_string(Decision{key, value}));
    return join(texts, " ");
  }

  /// The decisions that the plan follows.
  std::string followed(const std::vector<std::string>& decisions) {
    const Program program = compiled(graph_, decisions);
    notes_ = program.notes;
    return text_of(program.plan->expanded.schedule);
  }

  std::string shortened(const std::vector<std::string>& decisions,
                        const std::vector<std::string>& kept = {}) {
    const Schedule schedule = shortened_with_like(graph_, schedule_of(decisions), schedule_of(kept));
    EXPECT_EQ(text_of(compile(graph_, schedule, {}).plan->expanded.schedule), followed(decisions));
    return text_of(schedule);
  }

  Graph graph_ = parse_graph(layered_graph(3), "g");
  std::vector<std::string> notes_;
};

TEST_F(Like, DecidesInEveryRepeat) {
  const Program program = compiled(graph_, {"like:sin1.fuse=off"});
  EXPECT_EQ(launches_of(graph_, program),
            launches_of(graph_, compiled(graph_, {"sin0.fuse=off", "sin1.fuse=off", "sin2.fuse=off"})));
  EXPECT_EQ(program.launches.size(), compiled(graph_).launches.size() + 3);
  EXPECT_THAT(program.notes, IsEmpty());
  EXPECT_EQ(text_of(program.plan->schedule), "like:sin1.fuse=off");
  EXPECT_EQ(recompile(program, {}).launches.size(), program.launches.size() - 3);
}

TEST_F(Like, ANamedNodeBeatsItAndItBeatsEveryNode) {
  const Program program = compiled(graph_, {"*.block=64", "like:add0.block=128", "add0.block=256"});
  const auto block_of = [&](const std::string& name) {
    return program.plan->decisions.number(nodes_named(graph_, name)[0], Knob::Block);
  };
  EXPECT_THAT((std::vector{block_of("first"), block_of("add0"), block_of("add1"), block_of("add2")}),
              ElementsAre(64, 256, 128, 128));
}

TEST_F(Like, TheNodesInAValueMoveWithTheRepeat) {
  graph_ = parse_graph(layered_graph(3, false), "g");
  EXPECT_EQ(followed({"like:sin1.apart=mul1"}), "sin0.apart=mul0 sin1.apart=mul1 sin2.apart=mul2");
  EXPECT_EQ(text_of(with_repeats_named(graph_, schedule_of({"like:sin1.fuse=mul1", "sin0.fuse=off"}))),
            "sin0.fuse=off sin1.fuse=mul1 sin2.fuse=mul2");
  EXPECT_EQ(followed({"like:add1.inplace=add0"}), "add1.inplace=add0 add2.inplace=add1");
  EXPECT_THAT(notes_,
              ElementsAre("like:add1.inplace=add0 holds in 2 of 3 repeats, and not in repeat.0: it has "
                          "no node in the place of 'add0'"));
}

TEST_F(Like, ARepeatWhereItIsIllegalIsLeftOutWithANote) {
  const std::string text = layered_graph(3);
  graph_ = parse_graph(text.substr(0, text.rfind("return")) + "return (last, mul2)\n", "g");
  EXPECT_EQ(followed({"like:mul0.memory=local"}), "mul0.memory=local mul1.memory=local");
  EXPECT_THAT(notes_, ElementsAre(AllOf(HasSubstr("not in repeat.2"), HasSubstr("[rule: boundary]"))));
  EXPECT_THAT(
      [&] { followed({"like:mul2.memory=local"}); },
      ThrowsMessage<Refused>(StartsWith("like:mul2.memory=local is refused: 'mul2' is a graph output")));
}

TEST_F(Like, GivesWayToANamedDecisionThatItContradicts) {
  EXPECT_EQ(followed({"like:sin0.apart=mul0", "sin1.fuse=mul1"}),
            "sin0.apart=mul0 sin1.fuse=mul1 sin2.apart=mul2");
  EXPECT_EQ(followed({"like:sin0.fuse=mul0", "sin1.apart=mul1"}),
            "sin0.fuse=mul0 sin1.apart=mul1 sin2.fuse=mul2");
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("not in repeat.1")));
}

TEST_F(Like, AClickOnAnEdgeChangesOneRepeat) {
  const NodeId producer = nodes_named(graph_, "sin1")[0];
  const NodeId consumer = nodes_named(graph_, "mul1")[0];
  const Toggled next = toggle_edge(compiled(graph_, {"like:sin0.fuse=off"}), producer, consumer);
  EXPECT_EQ(text_of(next.schedule), "like:sin0.fuse=off sin1.fuse=mul1");
  EXPECT_TRUE(is_fused(graph_, next.program, producer, consumer));
}

TEST_F(Like, TwoForOnePlaceMustAgree) {
  EXPECT_EQ(verdict(graph_, {"like:add0.block=64", "like:add1.block=64"}), "accepted");
  EXPECT_EQ(verdict(graph_, {"like:add0.block=64", "like:add1.block=128"}),
            "like:add0.block=64 decides for the same nodes [rule: decided]");
}

TEST_F(Like, DecidingForAllReplacesWhatWasDecidedThere) {
  const auto after = [&](const std::string& decision) {
    const Schedule before = schedule_of({"like:add0.block=64", "add2.block=32", "add2.unroll=2"});
    return text_of(
        with_decisions(before, for_all_repeats(graph_, LayerIndex(graph_), parse_decision(decision))));
  };
  EXPECT_EQ(after("add1.block=128"), "add2.unroll=2 like:add1.block=128");
  EXPECT_EQ(after("add1.block=auto"), "add2.unroll=2");
}

TEST_F(Like, ANodeOutsideTheLayersStandsForItself) {
  EXPECT_EQ(followed({"like:first.block=64"}), "first.block=64");
  EXPECT_THAT(notes_, ElementsAre(HasSubstr("in no repeated layer")));
  EXPECT_THAT([&] { followed({"like:nothing.fuse=off"}); },
              ThrowsMessage<UserError>(HasSubstr("no node called 'nothing'")));
  EXPECT_THAT([&] { followed({"like:sin0.fuse=nothing"}); },
              ThrowsMessage<UserError>(HasSubstr("'nothing'")));
}

TEST_F(Like, AKernelThatIsCutOutKeepsItsShare) {
  const CutOut cut = cut_out(compiled(graph_, {"like:add0.block=64"}), "add1");
  EXPECT_EQ(text_of(cut.schedule), "add1.block=64");
  EXPECT_EQ(text_of(cut.rest), "like:add0.block=64");
}

TEST_F(Like, ShortensAScheduleWithoutChangingItsEffect) {
  EXPECT_EQ(shortened({"sin0.apart=mul0", "sin1.apart=mul1", "sin2.apart=mul2"}), "like:sin0.apart=mul0");
  EXPECT_EQ(shortened({"add0.block=64", "add1.block=128", "add2.block=128"}),
            "add0.block=64 like:add1.block=128");
  EXPECT_EQ(shortened({"add0.block=64", "add1.block=64"}), "add0.block=64 add1.block=64");
  EXPECT_EQ(shortened({"add0.block=64", "add1.block=64", "add2.block=64"}, {"add0.block=64"}),
            "add0.block=64 like:add1.block=64");
  EXPECT_EQ(shortened({"like:add0.block=32", "add0.block=64", "add1.block=64", "add2.block=64"}),
            "add0.block=64 add1.block=64 add2.block=64 like:add0.block=32");
}

}  // namespace
}  // namespace fusescope::testing

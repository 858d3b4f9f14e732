// A program that is made from another shares what it can with that one, and must still be exactly what
// compiling from nothing gives.

#include <gtest/gtest.h>

#include <functional>
#include <thread>

#include "engine/compile.h"
#include "engine/plan.h"
#include "profiler/support/wire.h"
#include "tests/profiler/property/random_case.h"
#include "tests/support/graphs.h"
#include "tests/support/load_graph.h"

namespace fusescope::testing {
namespace {

/// Every field of the program but its plan.
std::string encoded(const Program& program) {
  const auto& [launches, buffers, outputs, updates, arena_bytes, peak_bytes, total_peak_bytes, home, rewrites,
               suggested, notes, plan] = program;
  return wire::encode(launches) + wire::encode(buffers) + wire::encode(outputs) + wire::encode(updates) +
         wire::encode(arena_bytes) + wire::encode(peak_bytes) + wire::encode(total_peak_bytes) +
         wire::encode(home) + wire::encode(rewrites) + wire::encode(suggested) + wire::encode(notes);
}

std::string outcome_of(const std::function<Program()>& make) {
  try {
    return encoded(make());
  } catch (const Refused& refused) {
    return refused.what();
  }
}

/// Takes a decision back, or adds one that may well be refused.
Schedule toggled(Dice& dice, const Graph& graph, const std::vector<DecisionInfo>& listed, Schedule schedule) {
  if (schedule.decisions.empty() || dice.percent(75))
    return with_decision(std::move(schedule), random_decision(dice, graph, listed));
  schedule.decisions.erase(std::next(schedule.decisions.begin(), dice.below(schedule.decisions.size())));
  return schedule;
}

void expect_same_along_a_walk(Dice& dice, const Graph& graph, int steps) {
  Program program = compile(graph, {}, {});
  const std::vector<DecisionInfo> listed = list_decisions(program);
  for (int step = 0; step < steps; ++step) {
    const Schedule next = toggled(dice, graph, listed, program.plan->schedule);
    const bool is_same = outcome_of([&] { return program = recompile(program, next); }) ==
                         outcome_of([&] { return compile(graph, next, {}); });
    std::string decisions;
    for (const auto& [key, value] : next.decisions) decisions += " " + to_string(Decision{key, value});
    ASSERT_TRUE(is_same) << "at step " << step << ", under" << decisions;
  }
}

TEST(Recompile, GivesWhatCompilingFromNothingGives) {
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    Dice dice(seed);
    const std::string text = random_graph(dice).text;
    SCOPED_TRACE(fmt::format("seed {}\n{}", seed, text));
    expect_same_along_a_walk(dice, parse_graph(text, "case.fx.txt"), 12);
  }
}

TEST(Recompile, IsSafeFromSeveralThreads) {
  const Graph graph = clipping_graph(6);
  const Program program = compile(graph, {}, {});
  const std::vector<DecisionInfo> listed = list_decisions(program);
  std::vector<std::jthread> threads;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    threads.emplace_back([&, seed] {
      Dice dice(seed);
      for (int step = 0; step < 10; ++step) {
        const Schedule next = toggled(dice, graph, listed, {});
        EXPECT_TRUE(outcome_of([&] { return recompile(program, next); }) ==
                    outcome_of([&] { return compile(graph, next, {}); }));
      }
    });
  }
}

}  // namespace
}  // namespace fusescope::testing

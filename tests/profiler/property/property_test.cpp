// No combination of accepted decisions may give a wrong result: random graphs under random schedules must
// agree with the reference and leave undonated inputs untouched, both of which the check covers.
//
// FUSESCOPE_PROPERTY_CASES  how many cases to run, over all shards
// FUSESCOPE_PROPERTY_SEED   the first case's seed; the others follow it
// FUSESCOPE_PROPERTY_DEVICE "emulator" or "cuda:N"

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <set>

#include "engine/compile.h"
#include "engine/support/error.h"
#include "profiler/client/client.h"
#include "tests/profiler/property/random_case.h"
#include "tests/support/load_graph.h"
#include "tests/support/paths.h"

namespace fusescope::testing {
namespace {

constexpr int kShards = 4;
constexpr const char* kDefaultCases = "152";

std::string setting(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value && *value != '\0' ? value : fallback;
}

std::string failures_in(const CheckReport& report) {
  std::string text = fmt::format("the check's status is '{}'\n", name_of(report.status));
  for (const Comparison& comparison : report.comparisons) {
    if (comparison.passed) continue;
    text += fmt::format("  '{}' on rank {}: {} of {} wrong; {}\n", comparison.name, comparison.rank,
                        comparison.wrong, comparison.elements, comparison.detail);
  }
  for (const std::string& note : report.notes) text += "  " + note + "\n";
  return text;
}

class RandomCases : public ::testing::TestWithParam<int> {
 protected:
  Client& client(int ranks) {
    const WorkerOptions options{.device = setting("FUSESCOPE_PROPERTY_DEVICE", "emulator"),
                                .ranks = ranks,
                                .program = program_path("fusescope-worker").string()};
    return clients_.try_emplace(ranks, options).first->second;
  }

  // Empty when the case passes.
  std::string fault_of(std::uint64_t seed, Dice& dice, const RandomGraph& drawn, Schedule& schedule) {
    try {
      const auto graph = std::make_shared<const Graph>(parse_graph(drawn.text, "case.fx.txt"));
      Client& workers = client(drawn.ranks);
      const Target target = workers.device().target;
      add_random_decisions(dice, *graph, target, schedule);
      const auto program = std::make_shared<const Program>(compile(*graph, schedule, target));
      const CheckReport report =
          workers.run({.graph = graph, .program = program, .time = false, .seed = seed}).check;
      partial_ += report.status == CheckStatus::Partial ? 1 : 0;
      return report.status == CheckStatus::Failed ? failures_in(report) : "";
    } catch (const std::exception& error) {
      return std::string(error.what()) + "\n";
    }
  }

  bool passes(std::uint64_t seed) {
    Dice dice(seed);
    const RandomGraph drawn = random_graph(dice);
    Schedule schedule;
    const std::string fault = fault_of(seed, dice, drawn, schedule);
    if (fault.empty()) return true;
    std::string options = fmt::format("--ranks {}", drawn.ranks);
    for (const auto& [key, value] : schedule.decisions)
      options += fmt::format(" --set '{}={}'", to_string(key), value);
    ADD_FAILURE() << fmt::format(
        "seed {0}: {1}To repeat it: FUSESCOPE_PROPERTY_SEED={0} FUSESCOPE_PROPERTY_CASES=1\n"
        "# fusescope check case.fx.txt {2}\n{3}",
        seed, fault, options, drawn.text);
    return false;
  }

  int partial() const { return partial_; }

 private:
  int partial_ = 0;
  std::map<int, Client> clients_;
};

TEST_P(RandomCases, AgreeWithTheReference) {
  const std::uint64_t first_seed = std::stoull(setting("FUSESCOPE_PROPERTY_SEED", "1"));
  const int cases = std::stoi(setting("FUSESCOPE_PROPERTY_CASES", kDefaultCases));
  int run = 0;
  int passed = 0;
  for (int i = GetParam(); i < cases; i += kShards, ++run) passed += passes(first_seed + i) ? 1 : 0;
  std::cout << passed << " of " << run << " cases passed, " << partial() << " of them in part\n";
  // A random graph may give NaN for any input, which makes the check partial. Few do.
  EXPECT_LE(partial(), 2 + run / 20);
}

INSTANTIATE_TEST_SUITE_P(Shard, RandomCases, ::testing::Range(0, kShards));

// The generator drops lines that the importer refuses, so it could lose a whole family of ops unnoticed.
TEST(RandomGraphs, CoverEveryPrimitiveAndType) {
  std::set<Op> ops;
  std::set<DType> dtypes;
  std::map<std::string, int> seen;
  for (std::uint64_t seed = 1; seed <= std::stoull(kDefaultCases); ++seed) {
    Dice dice(seed);
    const RandomGraph drawn = random_graph(dice);
    const Graph graph = parse_graph(drawn.text, "case.fx.txt");
    seen["two ranks"] += drawn.ranks == 2;
    seen["donation"] += graph.donated && !graph.donated->empty();
    for (const Call& call : graph.calls) seen["foreach"] += call.foreach;
    for (const Node& node : graph.nodes) {
      ops.insert(node.op);
      dtypes.insert(node.type.dtype);
      seen["update in part"] += node.op == Op::Update && node.write_steps > 0;
      seen["empty tensor"] += element_count(node.type) == 0;
      seen["input with gaps"] += node.op == Op::Input && !is_dense(node.type);
    }
  }
  for (int op = 0; op < static_cast<int>(Op::Opaque); ++op) {
    EXPECT_TRUE(ops.contains(static_cast<Op>(op))) << name_of(static_cast<Op>(op));
  }
  EXPECT_EQ(dtypes.size(), static_cast<std::size_t>(DType::F8E5M2) + 1);
  for (const auto& [what, count] : seen) EXPECT_GT(count, 0) << what;
}

}  // namespace
}  // namespace fusescope::testing

// How long planning and compiling take from nothing, and again after one toggle.
//
//     bench_replan GRAPH [TOGGLES_OF_EACH_KNOB [SEED]]
//
// Times are CPU time, summed over threads. Use an optimised build.

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <map>
#include <random>

#include "engine/compile.h"
#include "engine/explain/explain.h"
#include "engine/import/import.h"
#include "engine/plan.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

constexpr int kRepeats = 5;
constexpr std::size_t kMostNodesListed = 200;

double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Freeing the result counts too.
double milliseconds_of(const auto& work) {
  std::vector<double> times;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const std::clock_t start = std::clock();
    work();
    times.push_back(1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return median_of(times);
}

/// Accepted choices that differ from what the plan does, at most one for each node and knob.
std::map<Knob, std::vector<Decision>> sample_toggles(const Program& program, std::size_t each,
                                                     std::mt19937_64& random) {
  const Graph& graph = program.plan->flow.graph;
  std::vector<NodeId> nodes = graph.nodes.ids();
  std::ranges::shuffle(nodes, random);
  nodes.resize(std::min(nodes.size(), kMostNodesListed));
  std::map<Knob, std::vector<Decision>> toggles;
  for (const NodeId node : nodes) {
    for (DecisionInfo& info : list_decisions(program, graph[node].name)) {
      const std::vector<std::string> in_effect = split(info.effective, ',');
      std::erase_if(info.choices, [&](const Choice& choice) {
        return choice.refusal || std::ranges::count(in_effect, choice.value) > 0;
      });
      if (!info.choices.empty() && toggles[info.key.knob].size() < each)
        toggles[info.key.knob].push_back({info.key, info.choices[random() % info.choices.size()].value});
    }
  }
  return toggles;
}

struct Times {
  std::vector<double> replan;
  std::vector<double> recompile;
};

void print_row(std::string_view name, const Times& times, double plan, double compile) {
  const auto cells = [](const std::vector<double>& again, double first) {
    const double median = median_of(again);
    const double worst = std::ranges::max(again);
    return fmt::format("{:8.2f} {:5.1f}% {:8.2f} {:5.1f}%", median, 100 * median / first, worst,
                       100 * worst / first);
  };
  fmt::print("{:<12}{:>7} {} {}\n", name, times.replan.size(), cells(times.replan, plan),
             cells(times.recompile, compile));
}

void run(const std::string& path, std::size_t each, std::uint64_t seed) {
  const Graph graph = import_file(path).graph;
  const Program program = compile(graph, {}, {});
  std::mt19937_64 random(seed);
  const auto toggles = sample_toggles(program, each, random);

  const double first_plan = milliseconds_of([&] { return make_plan(graph, {}, {}, nullptr); });
  const double first_compile = milliseconds_of([&] { return compile(graph, {}, {}); });
  fmt::print("{} nodes, {} launches: the first plan takes {:.2f} ms, and the first compile {:.2f} ms\n\n",
             graph.nodes.size(), program.launches.size(), first_plan, first_compile);
  fmt::print("{:<12}{:>7} {:>15} {:>15} {:>15} {:>15}\n", "ms", "toggles", "replan median", "worst",
             "recompile med.", "worst");
  Times all;
  for (const auto& [knob, decisions] : toggles) {
    Times own;
    for (const Decision& decision : decisions) {
      const Schedule schedule = with_decision({}, decision);
      all.replan.push_back(
          own.replan.emplace_back(milliseconds_of([&] { return replan(*program.plan, schedule); })));
      all.recompile.push_back(
          own.recompile.emplace_back(milliseconds_of([&] { return recompile(program, schedule); })));
    }
    if (!decisions.empty()) print_row(name_of(knob), own, first_plan, first_compile);
  }
  if (!all.replan.empty()) print_row("all", all, first_plan, first_compile);
}

}  // namespace
}  // namespace fusescope

int main(int argc, char** argv) try {
  if (argc < 2) throw fusescope::UserError("usage: bench_replan GRAPH [TOGGLES_OF_EACH_KNOB [SEED]]");
  fusescope::run(argv[1], argc > 2 ? std::stoul(argv[2]) : 10, argc > 3 ? std::stoull(argv[3]) : 1);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

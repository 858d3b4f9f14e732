#include "profiler/check/check.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "engine/support/text.h"
#include "profiler/check/comparator.h"
#include "profiler/check/data_results.h"
#include "profiler/check/poison.h"
#include "profiler/check/results.h"
#include "profiler/check/stress.h"
#include "profiler/results/inexact_error.h"
#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope {
namespace {

using checking::CheckedGroup;
using checking::Written;
using reference::Difference;
using reference::Expectation;

/// Runs the launches in turn, and compares each with the reference, unless the cache has that comparison.
class Checker {
 public:
  Checker(LoadedProgram& loaded, const Inputs& inputs, const CheckOptions& options)
      : loaded_(loaded), inputs_(inputs), options_(options) {}

  CheckResult run() {
    inputs_.write_all(loaded_);
    history_.take_inputs();
    for (int launch = 0; launch < loaded_.launch_count();) {
      join(launch);
      CheckedGroup group = history_.next_group(launch);
      launch = group.end;
      run_group(std::move(group));
    }
    join(loaded_.launch_count());
    std::ranges::stable_sort(report_.comparisons, {}, &Comparison::launch);

    comparator_.check_results(results_, cache_);
    comparator_.check_inputs_untouched();
    note_opaque_ops();
    note_unjudged();
    note_inexact();
    compare_with_data(device_, graph_, inputs_, results_, report_);
    if (comparator_.has_failures()) report_.status = CheckStatus::Failed;
    return {report_, options_.save ? saved_data(device_, graph_, inputs_, results_) : std::string()};
  }

 private:
  // ---- Running ----

  void run_group(CheckedGroup group) {
    const Launch& head = program_.launches[group.first];
    const bool is_intact =
        !head.facts.runs || comparator_.check_operands_intact(group, "before the launch ran");
    if (head.facts.communicates) {
      run_launch(group.first);
      if (head.joins_before) {
        in_flight_.emplace(*head.joins_before, std::move(group));
      } else {
        finish_collective(std::move(group));
      }
    } else if (!head.facts.runs) {
      run_launch(group.first);
      inputs_.fill_opaque(loaded_, group.first);
      history_.take(group, group.first);
    } else if (is_intact) {
      run_kernels(std::move(group));
    } else {
      leave_out(group, "overwrote what it reads");
    }
  }

  void leave_out(const CheckedGroup& group, std::string_view harm) {
    report_.notes.push_back(
        fmt::format("Not run, as an earlier failure {}: {}.", harm, program_.launches[group.first].name));
    // Other ranks may run it, and they keep in step by these calls.
    for (int launch = group.first; launch < group.end; ++launch) options_.before_launch();
  }

  void run_kernels(CheckedGroup group) {
    const std::string problem = problem_key(group);

    // The reference goes first if it may find a bad index, which would stop a kernel, or if there is time.
    std::optional<Expectation> expected;
    try {
      if (!cache_.problems.contains(problem) || loaded_.executable().is_compiling(group.first))
        expected = comparator_.expected_of(group, group.operands);
    } catch (const reference::IndexError&) {
      if (!comparator_.has_failures()) throw;
      return leave_out(group, "left it an index out of range");
    }
    run_launches(group);
    if (!comparator_.check_operands_intact(group, "by the launch, which should only read it")) return;

    std::string answer = problem;
    for (const Written& written : group.written) answer += history_.content_of(written.buffer);
    answer = hash_of({answer});
    if (const auto earlier = cache_.answers.find(answer); earlier != cache_.answers.end()) {
      comparator_.report(group, earlier->second);
      report_.carried_over += group.end - group.first;
    } else {
      if (!expected) expected = comparator_.expected_of(group, group.operands);
      std::vector<Difference> differences = comparator_.compare(group, *expected);
      if (std::ranges::any_of(differences, &Difference::wrong)) return;
      cache_.answers[answer] = std::move(differences);
    }
    cache_.problems.insert(problem);
    try_other_inputs(group, cache_.answers.at(answer), std::move(expected));
  }

  /// For a group whose comparisons, the last in the report, have passed with these `differences`.
  void try_other_inputs(const CheckedGroup& group, const std::vector<Difference>& differences,
                        std::optional<Expectation> expected) {
    checking::StressTester tester(loaded_, inputs_, comparator_, poisoner_, group, buffers_in_flight(),
                                  options_.budget);
    const std::string key = tester.key();
    const auto earlier = cache_.stressed.find(key);
    StressResult result;
    if (earlier != cache_.stressed.end()) {
      result = earlier->second;
    } else {
      std::vector<reference::Coverage> coverage =
          coverage_of(group, differences, std::move(expected), tester.has_room());
      result = tester.run(std::move(coverage));
    }
    if (result.failures.empty()) cache_.stressed.try_emplace(key, result);

    const auto comparisons = std::span(report_.comparisons).last(differences.size());
    for (std::size_t i = 0; i < differences.size(); ++i) {
      Comparison& comparison = comparisons[i];
      const auto failure = std::ranges::find(result.failures, comparison.name, &Comparison::name);
      if (failure != result.failures.end()) comparison = *failure;
      comparison.input_sets += result.sets;
      if (result.failures.empty() && !is_conclusive(differences[i])) comparison.unjudged = result.unjudged[i];
    }
    if (result.drops_nan) {
      report_.notes.push_back(fmt::format(
          "Given a NaN, your kernel for '{}' differs from PyTorch, whose maximum passes NaN on. fmaxf and "
          "fminf drop it.",
          program_.launches[group.first].name));
    }
  }

  std::vector<reference::Coverage> coverage_of(const CheckedGroup& group,
                                               const std::vector<Difference>& differences,
                                               std::optional<Expectation> expected, bool expects_more_sets) {
    std::vector<reference::Coverage> coverage;
    for (std::size_t i = 0; i < differences.size(); ++i) {
      coverage.emplace_back(program_.buffers[group.written[i].buffer].type.shape, expects_more_sets);
      if (is_conclusive(differences[i])) continue;
      if (!expected) expected = comparator_.expected_of(group, group.operands);
      coverage[i].add(device_.reference(), *expected, i, differences[i]);
    }
    return coverage;
  }

  std::vector<BufferId> buffers_in_flight() const {
    std::vector<BufferId> buffers;
    for (const auto& [end, collective] : in_flight_) {
      const std::vector<BufferId>& arguments = program_.launches[collective.first].arguments;
      buffers.insert(buffers.end(), arguments.begin(), arguments.end());
    }
    return buffers;
  }

  void run_launches(CheckedGroup& group) {
    for (int launch = group.first; launch < group.end; ++launch) {
      if (launch > group.first) join(launch);
      run_launch(launch);
      history_.take(group, launch);
    }
  }

  void run_launch(int launch) {
    options_.before_launch();
    poisoner_.before(launch);
    loaded_.run(launch);
  }

  void join(int launch) {
    loaded_.join(launch);
    while (!in_flight_.empty() && in_flight_.begin()->first <= launch) {
      finish_collective(std::move(in_flight_.extract(in_flight_.begin()).mapped()));
    }
  }

  /// A collective's reference gathers from every rank, so it waits until no other collective is in flight.
  void finish_collective(CheckedGroup group) {
    history_.take(group, group.first);
    finished_.push_back(std::move(group));
    if (!in_flight_.empty()) return;
    const reference::Ranks ranks{device_.rank(), device_.rank_count(),
                                 std::bind_front(&Device::gather_ranks, &device_)};
    for (const CheckedGroup& collective : finished_) {
      Expectation expected = comparator_.expected_of(collective, collective.operands, ranks);
      const std::vector<Difference> differences = comparator_.compare(collective, expected);
      const std::vector<reference::Coverage> coverage =
          coverage_of(collective, differences, std::move(expected), false);
      const auto comparisons = std::span(report_.comparisons).last(coverage.size());
      for (std::size_t i = 0; i < coverage.size(); ++i) comparisons[i].unjudged = coverage[i].unjudged();
    }
    finished_.clear();
  }

  // ---- Knowing what was checked before ----

  /// Stands for all that the reference's answer depends on, in any order of the arguments.
  std::string problem_key(const CheckedGroup& group) const {
    std::set<std::string> parts;
    for (const BufferId id : group.reads) {
      if (history_.has_content(id)) parts.insert("read " + history_.content_of(id));
    }
    for (const auto& [node, value] : group.operands) parts.insert("given " + wire::encode(node));
    for (const Written& written : group.written)
      parts.insert("wanted " + wire::encode(program_.buffers[written.buffer].node));
    return hash_of({wire::encode(std::vector(parts.begin(), parts.end()))});
  }

  // ---- Saying what was left out ----

  void note_unjudged() {
    std::vector<std::string> tensors;
    for (const Comparison& each : report_.comparisons) {
      if (each.passed && each.unjudged > 0)
        tensors.push_back(
            fmt::format("{} of {} in '{}'", each.unjudged, counted(each.elements, "element"), each.name));
    }
    if (tensors.empty()) return;
    report_.status = CheckStatus::Partial;
    report_.notes.push_back(
        fmt::format("Not judged, as on the inputs tried the graph gives NaN there, or rounding or an "
                    "undefined conversion "
                    "allows almost any value: {}.",
                    abridged(std::move(tensors), 5)));
  }

  void note_inexact() {
    if (const std::optional<double> error = inexact_error(program_, report_)) {
      report_.notes.push_back(fmt::format(
          "The rewrites that lower precision leave a relative L2 error of up to {:.1e} against fp64, "
          "with the rounding of their results. The check allows for 16-bit weights there.",
          *error));
    }
  }

  void note_opaque_ops() {
    const std::vector<std::string> opaque = opaque_ops(graph_);
    if (opaque.empty()) return;
    report_.status = CheckStatus::Partial;
    report_.notes.push_back(fmt::format("Not run or checked, with seeded data for their results: {}.",
                                        fusescope::join(opaque, ", ")));
  }

  LoadedProgram& loaded_;
  Device& device_ = loaded_.device();
  const Graph& graph_ = loaded_.graph();
  const Program& program_ = loaded_.program();
  const Inputs& inputs_;
  const CheckOptions& options_;
  CheckCache own_cache_;
  CheckCache& cache_ = options_.cache != nullptr ? *options_.cache : own_cache_;
  Poisoner poisoner_{loaded_};
  std::vector<Result> results_ = results_of(loaded_);
  CheckReport report_{CheckStatus::Passed};
  checking::BufferHistory history_{loaded_, results_, options_.memory};
  checking::Comparator comparator_{loaded_, inputs_, history_, options_.memory.slab_bytes, report_};

  std::multimap<int, CheckedGroup> in_flight_;  ///< Collectives, by the launch that they end before.
  std::vector<CheckedGroup> finished_;          ///< Collectives that have ended, but are not yet compared.
};

}  // namespace

CheckResult check_program(LoadedProgram& loaded, const Inputs& inputs, const CheckOptions& options) {
  return Checker(loaded, inputs, options).run();
}

}  // namespace fusescope

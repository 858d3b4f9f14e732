#include "profiler/check/check.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/support/text.h"
#include "profiler/check/data_results.h"
#include "profiler/check/judge.h"
#include "profiler/check/poison.h"
#include "profiler/check/results.h"
#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope {
namespace {

using checking::Unit;
using checking::Written;
using reference::Difference;
using reference::Value;

/// Runs the launches in turn, and has the judge look at each that the ledger cannot vouch for.
class Checker {
 public:
  Checker(Device& device, const Graph& graph, const Program& program, LoadedProgram& loaded,
          const Inputs& inputs, const CheckOptions& options)
      : device_(device),
        graph_(graph),
        program_(program),
        loaded_(loaded),
        inputs_(inputs),
        options_(options),
        ledger_(options.ledger != nullptr ? *options.ledger : own_ledger_),
        poisoner_(device, program, loaded),
        results_(results_of(graph, program, loaded)),
        snapshots_(device, graph, program, loaded, results_),
        judge_(device, graph, program, loaded, inputs, snapshots_, report_) {}

  CheckResult run() {
    inputs_.write_all(program_, loaded_);
    snapshots_.take_digests(checking::input_buffers(program_));
    for (int launch = 0; launch < launch_count();) {
      join(launch);
      Unit unit = snapshots_.next_unit(launch);
      launch = unit.end;
      run_unit(std::move(unit));
    }
    join(launch_count());
    std::ranges::stable_sort(report_.comparisons, {}, &Comparison::launch);

    judge_.check_results(results_, ledger_);
    judge_.check_inputs_untouched();
    note_opaque_ops();
    compare_with_data(device_, graph_, inputs_, results_, report_);
    if (judge_.has_failures()) report_.status = CheckStatus::Failed;
    return {report_, options_.save ? saved_data(device_, graph_, inputs_, results_) : std::string()};
  }

 private:
  int launch_count() const { return static_cast<int>(program_.launches.size()); }

  // ---- Running ----

  void run_unit(Unit unit) {
    const Launch& head = program_.launches[unit.first];
    if (head.kind == LaunchKind::Collective) {
      run_launch(unit.first);
      if (head.joins_before) {
        in_flight_.emplace(*head.joins_before, std::move(unit));
      } else {
        finish_collective(std::move(unit));
      }
    } else if (head.kind == LaunchKind::Opaque) {
      run_launch(unit.first);
      inputs_.fill_opaque(program_, loaded_, unit.first);
      snapshots_.take(unit, unit.first);
    } else {
      run_kernels(std::move(unit));
    }
  }

  void run_kernels(Unit unit) {
    const std::string code =
        code_key(program_, std::span(program_.launches).subspan(unit.first, unit.end - unit.first));
    const std::string problem = problem_key(unit);
    const bool is_new_problem = !ledger_.problems.contains(problem);
    const bool is_downstream = is_new_problem && is_only_downstream(unit, code);

    // The reference goes first if it may find a bad index, which would stop a kernel, or if there is time.
    std::optional<std::vector<Value>> expected;
    try {
      if (!is_downstream && (is_new_problem || loaded_.is_compiling(unit.first)))
        expected = judge_.expected_of(unit);
    } catch (const reference::IndexError&) {
      if (!judge_.has_failures()) throw;
      report_.notes.push_back(fmt::format("Not run, as an earlier failure left it an index out of range: {}.",
                                          program_.launches[unit.first].name));
      // Other ranks may run it, and they keep in step by these calls.
      for (int launch = unit.first; launch < unit.end; ++launch) announce(launch);
      return;
    }
    run_launches(unit);
    if (is_downstream && std::ranges::none_of(unit.written, std::bind_front(&Checker::has_drifted, this))) {
      report_.carried_over += unit.end - unit.first;
      return;
    }

    std::string answer = problem;
    for (const Written& written : unit.written) answer += snapshots_.content_of(written.buffer);
    answer = hash_of({answer});
    if (const auto earlier = ledger_.answers.find(answer); earlier != ledger_.answers.end()) {
      judge_.report(unit, earlier->second);
      report_.carried_over += unit.end - unit.first;
    } else {
      std::vector<Difference> differences =
          judge_.compare(unit, expected ? *expected : judge_.expected_of(unit));
      if (std::ranges::any_of(differences, &Difference::wrong)) return;
      ledger_.answers[answer] = std::move(differences);
    }
    ledger_.problems.insert(problem);
    ledger_.code.insert(code);
    for (const Written& written : unit.written) {
      if (snapshots_.holds_result(written.buffer))
        ledger_.keep_result(program_.buffers[written.buffer].node, written.snapshot);
    }
  }

  void run_launches(Unit& unit) {
    for (int launch = unit.first; launch < unit.end; ++launch) {
      if (launch > unit.first) join(launch);
      run_launch(launch);
      snapshots_.take(unit, launch);
    }
  }

  void announce(int launch) const {
    if (options_.before_launch) options_.before_launch(launch);
  }

  void run_launch(int launch) {
    announce(launch);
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
  void finish_collective(Unit unit) {
    snapshots_.take(unit, unit.first);
    finished_.push_back(std::move(unit));
    if (!in_flight_.empty()) return;
    const reference::Ranks ranks{device_.rank(), device_.rank_count(),
                                 std::bind_front(&Device::gather_ranks, &device_)};
    for (const Unit& collective : finished_)
      judge_.compare(collective, judge_.expected_of(collective, ranks));
    finished_.clear();
  }

  // ---- Knowing what was checked before ----

  /// Stands for all that the reference's answer depends on, in any order of the arguments.
  std::string problem_key(const Unit& unit) const {
    std::set<std::string> parts;
    for (const BufferId id : unit.reads) {
      if (snapshots_.has_content(id)) parts.insert("read " + snapshots_.content_of(id));
    }
    for (const auto& [node, value] : unit.operands) parts.insert("given " + wire::encode(node));
    for (const Written& written : unit.written)
      parts.insert("wanted " + wire::encode(program_.buffers[written.buffer].node));
    return hash_of({wire::encode(std::vector(parts.begin(), parts.end()))});
  }

  /// Whether a change reaches these launches only through the rounding of their operands.
  bool is_only_downstream(const Unit& unit, const std::string& code) const {
    return ledger_.code.contains(code) && in_flight_.empty() && !judge_.has_failures() &&
           snapshots_.changed_among(unit.reads).empty();
  }

  /// Whether it is a result that is not known to be close to one that passed.
  bool has_drifted(const Written& written) const {
    constexpr double kMostDrift = 0.02;
    if (!snapshots_.holds_result(written.buffer)) return false;
    const auto passed = ledger_.results.find(program_.buffers[written.buffer].node);
    if (passed == ledger_.results.end()) return true;
    const Difference drift = reference::compare(device_.reference(), written.snapshot, passed->second);
    return is_float(written.snapshot.type.dtype) ? drift.unlike > 0 || drift.relative_l2 > kMostDrift
                                                 : drift.wrong > 0;
  }

  void note_opaque_ops() {
    const std::vector<std::string> opaque = opaque_ops(graph_);
    if (opaque.empty()) return;
    report_.status = CheckStatus::Partial;
    report_.notes.push_back(fmt::format("Not run or checked, with seeded data for their results: {}.",
                                        fusescope::join(opaque, ", ")));
  }

  Device& device_;
  const Graph& graph_;
  const Program& program_;
  LoadedProgram& loaded_;
  const Inputs& inputs_;
  const CheckOptions& options_;
  Ledger own_ledger_;
  Ledger& ledger_;
  Poisoner poisoner_;
  std::vector<Result> results_;
  CheckReport report_{CheckStatus::Passed};
  checking::Snapshots snapshots_;
  checking::Judge judge_;

  std::multimap<int, Unit> in_flight_;  ///< Collectives, by the launch that they end before.
  std::vector<Unit> finished_;          ///< Collectives that have ended, but are not yet compared.
};

}  // namespace

CheckResult check_program(Device& device, const Graph& graph, const Program& program, LoadedProgram& loaded,
                          const Inputs& inputs, const CheckOptions& options) {
  return Checker(device, graph, program, loaded, inputs, options).run();
}

}  // namespace fusescope

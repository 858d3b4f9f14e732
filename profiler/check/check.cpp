#include "profiler/check/check.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>

#include "engine/reference/interpreter.h"
#include "engine/support/text.h"
#include "profiler/check/ledger.h"
#include "profiler/check/poison.h"
#include "profiler/check/results.h"
#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope {
namespace {

using reference::Difference;
using reference::Value;
using NodeValues = std::map<NodeId, Value>;

/// A buffer that a launch writes, on its way to being compared.
struct Written {
  BufferId buffer{};
  int launch = 0;
  Value snapshot;
};

/// The launches of one group, which are checked as one: only together do they compute whole nodes.
struct Unit {
  int first = 0;
  int end = 0;
  std::vector<BufferId> reads;
  NodeValues operands;  ///< What it reads, as it was when written.
  std::vector<Written> written;
};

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
        last_reader_(program.buffers.size()),
        digests_(program.buffers.size()) {
    for (int launch = 0; launch < launch_count(); ++launch) {
      for (const BufferId id : program.launches[launch].reads) last_reader_[id] = launch;
    }
    for (const Result& result : results_) last_reader_[result.buffer] = launch_count();
  }

  CheckResult run() {
    inputs_.write_all(program_, loaded_);
    note_digests(input_buffers());
    for (int launch = 0; launch < launch_count();) {
      join(launch);
      Unit unit = unit_at(launch);
      launch = unit.end;
      run_unit(std::move(unit));
    }
    join(launch_count());
    std::ranges::stable_sort(report_.comparisons, {}, &Comparison::launch);

    check_results();
    check_inputs_untouched();
    note_opaque_ops();
    compare_with_data(device_, graph_, inputs_, results_, report_);
    if (failed()) report_.status = CheckStatus::Failed;
    return {report_, options_.save ? saved_data(device_, graph_, inputs_, results_) : std::string()};
  }

 private:
  int launch_count() const { return static_cast<int>(program_.launches.size()); }
  bool failed() const { return !std::ranges::all_of(report_.comparisons, &Comparison::passed); }

  // ---- Running ----

  Unit unit_at(int first) {
    Unit unit{first, first};
    std::vector<BufferId>& reads = unit.reads;
    std::set<NodeId> computed;
    for (; unit.end < launch_count() && program_.launches[unit.end].group == program_.launches[first].group;
         ++unit.end) {
      const Launch& launch = program_.launches[unit.end];
      reads.insert(reads.end(), launch.reads.begin(), launch.reads.end());
      computed.insert(launch.nodes.begin(), launch.nodes.end());
      for (const BufferId id : launch.writes) {
        if (program_.buffers[id].role != BufferRole::Scratch) unit.written.push_back({id, unit.end});
      }
    }
    unit.operands = values_in(reads, computed);
    for (const BufferId id : reads) {
      if (last_reader_[id] < unit.end) snapshots_.erase(id);
    }
    return unit;
  }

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
      take_snapshots(unit, unit.first);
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
        expected = expected_of(unit, std::nullopt);
    } catch (const reference::IndexError&) {
      if (!failed()) throw;
      report_.notes.push_back(fmt::format("Not run, as an earlier failure left it an index out of range: {}.",
                                          program_.launches[unit.first].name));
      return;
    }
    run_launches(unit);
    if (is_downstream && std::ranges::none_of(unit.written, std::bind_front(&Checker::has_drifted, this))) {
      report_.carried_over += unit.end - unit.first;
      return;
    }

    std::string answer = problem;
    for (const Written& written : unit.written) answer += content_of(written.buffer);
    answer = hash_of({answer});
    if (const auto earlier = ledger_.answers.find(answer); earlier != ledger_.answers.end()) {
      report(unit, earlier->second);
      report_.carried_over += unit.end - unit.first;
    } else {
      std::vector<Difference> differences =
          compare(unit, expected ? *expected : expected_of(unit, std::nullopt));
      if (std::ranges::any_of(differences, &Difference::wrong)) return;
      ledger_.answers[answer] = std::move(differences);
    }
    ledger_.problems.insert(problem);
    ledger_.code.insert(code);
    for (const Written& written : unit.written) {
      if (is_result(written)) ledger_.keep_result(program_.buffers[written.buffer].node, written.snapshot);
    }
  }

  void run_launches(Unit& unit) {
    for (int launch = unit.first; launch < unit.end; ++launch) {
      if (launch > unit.first) join(launch);
      run_launch(launch);
      take_snapshots(unit, launch);
    }
  }

  void run_launch(int launch) {
    if (options_.before_launch) options_.before_launch(launch);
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
    take_snapshots(unit, unit.first);
    finished_.push_back(std::move(unit));
    if (!in_flight_.empty()) return;
    const reference::Ranks ranks{device_.rank(), device_.rank_count(),
                                 std::bind_front(&Device::gather_ranks, &device_)};
    for (const Unit& collective : finished_) compare(collective, expected_of(collective, ranks));
    finished_.clear();
  }

  void take_snapshots(Unit& unit, int launch) {
    std::vector<BufferId> buffers;
    for (Written& written : unit.written) {
      if (written.launch != launch) continue;
      buffers.push_back(written.buffer);
      const TensorType& type = program_.buffers[written.buffer].type;
      const std::int64_t bytes = storage_bytes(type);
      written.snapshot = {device_.allocate(std::max<std::int64_t>(bytes, 1)), type};
      if (bytes > 0) device_.copy(written.snapshot.first.get(), loaded_.address(written.buffer), bytes);
      if (last_reader_[written.buffer] >= unit.end) snapshots_[written.buffer] = written.snapshot;
    }
    note_digests(buffers);
  }

  // ---- Knowing what was checked before ----

  std::vector<BufferId> input_buffers() const {
    std::vector<BufferId> ids = program_.buffers.ids();
    std::erase_if(ids, [this](BufferId id) { return program_.buffers[id].role != BufferRole::Input; });
    return ids;
  }

  std::vector<Digest> digests_now(const std::vector<BufferId>& buffers) const {
    std::vector<ByteRange> ranges;
    ranges.reserve(buffers.size());
    for (const BufferId id : buffers)
      ranges.push_back({loaded_.address(id), storage_bytes(program_.buffers[id].type)});
    return device_.digests(ranges);
  }

  void note_digests(const std::vector<BufferId>& buffers) {
    const std::vector<Digest> digests = digests_now(buffers);
    for (std::size_t i = 0; i < buffers.size(); ++i) digests_[buffers[i]] = digests[i];
  }

  /// Those that no longer hold what they were given. Scratch does not count.
  std::set<BufferId> changed_among(std::vector<BufferId> buffers) const {
    std::erase_if(buffers, [this](BufferId id) { return program_.buffers[id].role == BufferRole::Scratch; });
    const std::vector<Digest> digests = digests_now(buffers);
    std::set<BufferId> changed;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (digests[i] != digests_[buffers[i]]) changed.insert(buffers[i]);
    }
    return changed;
  }

  /// Which node the buffer was given, with what layout and bits.
  std::string content_of(BufferId id) const {
    const Buffer& buffer = program_.buffers[id];
    return wire::encode(buffer.node) + wire::encode(buffer.type) + wire::encode(digests_[id]);
  }

  /// Stands for all that the reference's answer depends on, in any order of the arguments.
  std::string problem_key(const Unit& unit) const {
    std::set<std::string> parts;
    for (const BufferId id : unit.reads) {
      if (digests_[id]) parts.insert("read " + content_of(id));
    }
    for (const auto& [node, value] : unit.operands) parts.insert("given " + wire::encode(node));
    for (const Written& written : unit.written)
      parts.insert("wanted " + wire::encode(program_.buffers[written.buffer].node));
    return hash_of({wire::encode(std::vector(parts.begin(), parts.end()))});
  }

  /// Whether a change reaches these launches only through the rounding of their operands.
  bool is_only_downstream(const Unit& unit, const std::string& code) const {
    return ledger_.code.contains(code) && in_flight_.empty() && !failed() &&
           changed_among(unit.reads).empty();
  }

  bool is_result(const Written& written) const { return last_reader_[written.buffer] == launch_count(); }

  /// Whether it is a result that is not known to be close to one that passed.
  bool has_drifted(const Written& written) const {
    constexpr double kMostDrift = 0.02;
    if (!is_result(written)) return false;
    const auto passed = ledger_.results.find(program_.buffers[written.buffer].node);
    if (passed == ledger_.results.end()) return true;
    const Difference drift = reference::compare(device_.reference(), written.snapshot, passed->second);
    return is_float(written.snapshot.type.dtype) ? drift.unlike > 0 || drift.relative_l2 > kMostDrift
                                                 : drift.wrong > 0;
  }

  // ---- Comparing ----

  /// The nodes that `buffers` held when they were written. An update's buffer also stands for the value that
  /// it was set to, unless the reader computes that itself.
  NodeValues values_in(const std::vector<BufferId>& buffers, const std::set<NodeId>& computed) const {
    NodeValues values;
    for (const BufferId id : buffers) {
      const auto snapshot = snapshots_.find(id);
      if (snapshot == snapshots_.end()) continue;
      const NodeId node = program_.buffers[id].node;
      values.insert_or_assign(node, snapshot->second);
      if (graph_[node].op == Op::Update && !computed.contains(graph_[node].inputs[0])) {
        values.emplace(graph_[node].inputs[0], snapshot->second);
      }
    }
    return values;
  }

  std::vector<Value> evaluate(const std::vector<NodeId>& nodes, const NodeValues& given,
                              const std::optional<reference::Ranks>& ranks) const {
    const auto known = [&](NodeId id) -> std::optional<Value> {
      if (const auto found = given.find(id); found != given.end()) return found->second;
      if (graph_[id].op == Op::Input) return Value{inputs_.pristine(id), graph_[id].type};
      return std::nullopt;
    };
    return reference::interpret(device_.reference(), graph_, nodes, known, ranks);
  }

  std::vector<Value> expected_of(const Unit& unit, const std::optional<reference::Ranks>& ranks) const {
    std::vector<NodeId> nodes;
    for (const Written& written : unit.written) nodes.push_back(program_.buffers[written.buffer].node);
    return evaluate(nodes, unit.operands, ranks);
  }

  std::vector<Difference> compare(const Unit& unit, const std::vector<Value>& expected) {
    std::vector<Difference> differences(expected.size());
    for (std::size_t i = 0; i < expected.size(); ++i)
      differences[i] = reference::compare(device_.reference(), unit.written[i].snapshot, expected[i]);
    report(unit, differences);
    return differences;
  }

  void report(const Unit& unit, const std::vector<Difference>& differences) {
    for (std::size_t i = 0; i < differences.size(); ++i)
      report(program_.buffers[unit.written[i].buffer].name, unit.written[i].launch, differences[i]);
  }

  void report(const std::string& name, std::optional<int> launch, const Difference& difference) {
    constexpr double kNotableShare = 0.05;
    report_.comparisons.push_back(comparison_of(name, launch, device_.rank(), difference));
    if (static_cast<double>(difference.undecided) >
        kNotableShare * static_cast<double>(difference.elements)) {
      report_.notes.push_back(fmt::format(
          "{} of {} in '{}' could not be judged: rounding or an undefined conversion allows any value there.",
          difference.undecided, counted(difference.elements, "element"), name));
    }
  }

  /// Each result must be the graph's node, and still be as it was written.
  void check_results() {
    std::vector<BufferId> buffers(results_.size());
    std::ranges::transform(results_, buffers.begin(), &Result::buffer);
    const std::set<BufferId> changed = changed_among(buffers);
    for (const Result& result : results_) {
      const NodeValues held = values_in({result.buffer}, {});
      if (held.empty() && result.launch && failed()) continue;  // its launch was not run
      const std::string answer =
          hash_of({result.key, content_of(result.buffer), wire::encode(result.value.type),
                   wire::encode(result.value.first.get() - loaded_.address(result.buffer))});
      const auto earlier = ledger_.answers.find(answer);
      const Difference difference = earlier != ledger_.answers.end() && !changed.contains(result.buffer)
                                        ? earlier->second.front()
                                        : reference::compare(device_.reference(), result.value,
                                                             evaluate({result.node}, held, std::nullopt)[0]);
      report(result.key, result.launch, difference);
      if (difference.wrong == 0) ledger_.answers[answer] = {difference};
    }
  }

  void check_inputs_untouched() {
    std::set<NodeId> updated;
    for (const Node& node : graph_.nodes) {
      if (node.op == Op::Update) updated.insert(node.updates);
    }
    std::vector<BufferId> kept = input_buffers();
    std::erase_if(kept, [&](BufferId id) {
      return program_.buffers[id].donated || updated.contains(program_.buffers[id].node);
    });
    for (const BufferId id : changed_among(kept)) {
      const Buffer& buffer = program_.buffers[id];
      // As integers, the elements are equal only if their bits are.
      constexpr std::array kBySize{DType::U8, DType::U16, DType::U32, DType::U64};
      const int size = size_of(buffer.type.dtype);
      const TensorType bits = contiguous(kBySize.at(std::countr_zero(static_cast<unsigned>(size))),
                                         {storage_bytes(buffer.type) / size});
      const Difference difference =
          reference::compare(device_.reference(), reference::borrowed(loaded_.address(id), bits),
                             {inputs_.pristine(buffer.node), bits});
      if (difference.wrong == 0) continue;
      Comparison comparison =
          comparison_of(input_key(graph_[buffer.node]), std::nullopt, device_.rank(), difference);
      comparison.detail =
          "the run wrote to this input, which is neither donated nor updated; as bits, " + comparison.detail;
      report_.comparisons.push_back(std::move(comparison));
    }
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
  IdVector<BufferId, int> last_reader_;                ///< The launch count for a result's buffer.
  IdVector<BufferId, std::optional<Digest>> digests_;  ///< Taken when a buffer was written.

  std::map<BufferId, Value> snapshots_;  ///< Copies made when a buffer was written, until its last reader.
  std::multimap<int, Unit> in_flight_;   ///< Collectives, by the launch that they end before.
  std::vector<Unit> finished_;           ///< Collectives that have ended, but are not yet compared.
  CheckReport report_{CheckStatus::Passed};
};

}  // namespace

CheckResult check_program(Device& device, const Graph& graph, const Program& program, LoadedProgram& loaded,
                          const Inputs& inputs, const CheckOptions& options) {
  return Checker(device, graph, program, loaded, inputs, options).run();
}

}  // namespace fusescope

#include "profiler/check/check.h"

#include <algorithm>
#include <array>
#include <bit>
#include <map>
#include <set>

#include "engine/reference/interpreter.h"
#include "engine/support/text.h"
#include "profiler/check/poison.h"
#include "profiler/check/results.h"

namespace fusescope {
namespace {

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
        poisoner_(device, program, loaded),
        results_(results_of(graph, program, loaded)),
        last_reader_(program.buffers.size()) {
    for (int launch = 0; launch < launch_count(); ++launch) {
      for (const BufferId id : program.launches[launch].reads) last_reader_[id] = launch;
    }
    for (const Result& result : results_) last_reader_[result.buffer] = launch_count();
  }

  CheckResult run() {
    inputs_.write_all(program_, loaded_);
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
    std::vector<BufferId> reads;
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

  /// The reference goes first, since it finds a bad index before that stops a kernel.
  void run_kernels(Unit unit) {
    std::vector<Value> expected;
    try {
      expected = expected_of(unit, std::nullopt);
    } catch (const reference::IndexError&) {
      if (!failed()) throw;
      report_.notes.push_back(fmt::format("Not run, as an earlier failure left it an index out of range: {}.",
                                          program_.launches[unit.first].name));
      return;
    }
    for (int launch = unit.first; launch < unit.end; ++launch) {
      if (launch > unit.first) join(launch);
      run_launch(launch);
      take_snapshots(unit, launch);
    }
    compare(unit, expected);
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
    for (Written& written : unit.written) {
      if (written.launch != launch) continue;
      const TensorType& type = program_.buffers[written.buffer].type;
      const std::int64_t bytes = storage_bytes(type);
      written.snapshot = {device_.allocate(std::max<std::int64_t>(bytes, 1)), type};
      if (bytes > 0) device_.copy(written.snapshot.first.get(), loaded_.address(written.buffer), bytes);
      if (last_reader_[written.buffer] >= unit.end) snapshots_[written.buffer] = written.snapshot;
    }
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

  void compare(const Unit& unit, const std::vector<Value>& expected) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const Written& written = unit.written[i];
      compare(program_.buffers[written.buffer].name, written.launch, written.snapshot, expected[i]);
    }
  }

  void compare(const std::string& name, std::optional<int> launch, const Value& actual,
               const Value& expected) {
    constexpr double kNotableShare = 0.05;
    const reference::Difference difference = reference::compare(device_.reference(), actual, expected);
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
    for (const Result& result : results_) {
      const NodeValues held = values_in({result.buffer}, {});
      if (held.empty() && result.launch && failed()) continue;  // its launch was not run
      compare(result.key, result.launch, result.value, evaluate({result.node}, held, std::nullopt)[0]);
    }
  }

  void check_inputs_untouched() {
    std::set<NodeId> updated;
    for (const Node& node : graph_.nodes) {
      if (node.op == Op::Update) updated.insert(node.updates);
    }
    for (const BufferId id : program_.buffers.ids()) {
      const Buffer& buffer = program_.buffers[id];
      if (buffer.role != BufferRole::Input || buffer.donated || updated.contains(buffer.node)) continue;
      // As integers, the elements are equal only if their bits are.
      constexpr std::array kBySize{DType::U8, DType::U16, DType::U32, DType::U64};
      const int size = size_of(buffer.type.dtype);
      const TensorType bits = contiguous(kBySize.at(std::countr_zero(static_cast<unsigned>(size))),
                                         {storage_bytes(buffer.type) / size});
      const reference::Difference difference =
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
  Poisoner poisoner_;
  std::vector<Result> results_;
  IdVector<BufferId, int> last_reader_;  ///< The launch count for a result's buffer.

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

#include "app/export/cuda_check.h"

#include <algorithm>
#include <map>
#include <set>

#include "app/export/quoting.h"
#include "app/export/step_recorder.h"
#include "engine/reference/gpu_source.h"
#include "engine/reference/interpreter.h"
#include "engine/reference/operations.h"
#include "engine/reference/seed_ranges.h"
#include "engine/support/safe_text.h"

namespace fusescope::exporting {
namespace {

using reference::Value;

class CheckWriter {
 public:
  CheckWriter(const Graph& graph, const Program& program, const Constants& constants,
              const std::vector<Coverage>& coverage)
      : graph_(graph), program_(program), constants_(constants), coverage_(coverage) {
    for (const BufferId id : program.buffers.ids())
      addresses_.add(
          recorder_.declare(fmt::format("buffer[{}]", static_cast<int>(id)), program.buffers[id].bytes));
    for (int launch = 0; launch < launch_count(); ++launch) {
      for (const BufferId id : program.launches[launch].reads) last_reader_[id] = launch;
    }
    for (const BufferId id : program.buffers.ids()) {
      const BufferRole role = program.buffers[id].role;
      if (role == BufferRole::Output || role == BufferRole::Inspected) last_reader_[id] = launch_count();
    }
  }

  CudaCheck write() && {
    seed_inputs();
    finish_function("seed_inputs");
    for (const BufferId id : overwritten_inputs(program_)) write_input(id);
    finish_function("restore_inputs");

    std::string calls;
    for (int first = 0, end = 0; first < launch_count(); first = end) {
      while (end < launch_count() && program_.launches[end].group == program_.launches[first].group) ++end;
      check_group(first, end);
      finish_function(fmt::format("check_launch_{}", first));
      calls += fmt::format("  check_launch_{}();\n", first);
    }
    check_results();
    check_inputs_intact();
    finish_function("check_results");
    text_ += fmt::format("\nvoid check_plan() {{\n{}  check_results();\n}}\n", calls);
    return {reference::gpu_source(recorder_.kernels()), std::move(text_)};
  }

 private:
  int launch_count() const { return static_cast<int>(program_.launches.size()); }

  void finish_function(const std::string& name) {
    text_ += fmt::format("\nvoid {}() {{\n{}}}\n", name, recorder_.take());
  }

  void copy(const std::byte* to, const std::byte* from, std::int64_t bytes) {
    recorder_.add(fmt::format("copy({}, {}, {});", recorder_.place(to), recorder_.place(from), bytes));
  }

  void seed(std::byte* to, const Buffer& buffer) {
    const DType dtype = buffer.type.dtype;
    fill_from_range(recorder_, to, dtype, buffer.bytes / size_of(dtype),
                    static_cast<std::uint64_t>(buffer.node), ranges_[buffer.node]);
  }

  void seed_inputs() {
    for (const BufferId id : program_.buffers.ids()) {
      const Buffer& buffer = program_.buffers[id];
      if (buffer.role != BufferRole::Input) continue;
      recorder_.add(line_comment(buffer.name));
      std::byte* const pristine =
          (inputs_[buffer.node] = {recorder_.allocate(buffer.bytes), buffer.type}).first.get();
      if (const std::string_view data = constants_.bytes_of(buffer.node); data.empty()) {
        seed(pristine, buffer);
      } else {
        recorder_.add(fmt::format("upload({}, \"{}\");", recorder_.place(pristine), hex_bytes(data)));
      }
      write_input(id);
    }
  }

  void write_input(BufferId id) {
    const Buffer& buffer = program_.buffers[id];
    copy(addresses_[id], inputs_.at(buffer.node).first.get(), buffer.bytes);
  }

  /// `nodes` by the reference, from the inputs and what `buffers` held when they were written. An update's
  /// buffer also stands for the value that it was set to, unless that is `computed` again.
  std::vector<Value> expected(const std::vector<NodeId>& nodes, const std::vector<BufferId>& buffers,
                              const std::set<NodeId>& computed = {}) {
    std::map<NodeId, Value> given;
    for (const BufferId id : buffers) {
      if (!snapshots_.contains(id)) continue;
      const NodeId node = program_.buffers[id].node;
      given.insert_or_assign(node, snapshots_.at(id));
      if (graph_[node].op == Op::Update && !computed.contains(graph_[node].inputs[0]))
        given.emplace(graph_[node].inputs[0], snapshots_.at(id));
    }
    return reference::interpret(recorder_, graph_, nodes, [&](NodeId id) -> std::optional<Value> {
      const std::map<NodeId, Value>& values = graph_[id].op == Op::Input ? inputs_ : given;
      return values.contains(id) ? std::optional(values.at(id)) : std::nullopt;
    });
  }

  void compare(const std::string& name, const Value& actual, const Value& wanted) {
    recorder_.name_comparison(name);
    reference::compare(recorder_, actual, wanted);
  }

  std::vector<BufferId> values_written(const Launch& launch) const {
    std::vector<BufferId> written = launch.writes;
    std::erase_if(written, [&](BufferId id) { return program_.buffers[id].role == BufferRole::Scratch; });
    return written;
  }

  void run_launch(int index) {
    const Launch& launch = program_.launches[index];
    recorder_.add(fmt::format("run_launch({});  {}", index, line_comment(launch.name)));
    for (const BufferId id : values_written(launch)) {
      const Buffer& buffer = program_.buffers[id];
      if (coverage_[index] == Coverage::Seeded) seed(addresses_[id], buffer);
      snapshots_[id] = {recorder_.allocate(buffer.bytes), buffer.type};
      copy(snapshots_[id].first.get(), addresses_[id], buffer.bytes);
    }
  }

  /// Only together do the launches of a group compute whole nodes.
  void check_group(int first, int end) {
    std::vector<BufferId> reads;
    std::vector<BufferId> written;
    std::vector<NodeId> nodes;
    std::set<NodeId> computed;
    for (int index = first; index < end; ++index) {
      if (coverage_[index] != Coverage::Computed) continue;
      const Launch& launch = program_.launches[index];
      reads.insert(reads.end(), launch.reads.begin(), launch.reads.end());
      computed.insert(launch.nodes.begin(), launch.nodes.end());
      for (const BufferId id : values_written(launch)) {
        written.push_back(id);
        nodes.push_back(program_.buffers[id].node);
      }
    }
    // The reference goes first, to find a bad index before it stops a kernel.
    const std::vector<Value> wanted = expected(nodes, reads, computed);
    for (int launch = first; launch < end; ++launch) run_launch(launch);
    for (std::size_t i = 0; i < written.size(); ++i) {
      compare(fmt::format("{} from {}", program_.buffers[written[i]].name, program_.launches[first].name),
              snapshots_.at(written[i]), wanted[i]);
    }
    std::erase_if(snapshots_, [&](const auto& entry) { return last_reader_[entry.first] < end; });
  }

  void check_results() {
    for (std::size_t position = 0; position < program_.outputs.size(); ++position) {
      const std::optional<TensorRef>& output = program_.outputs[position];
      if (!output) continue;
      std::byte* const first = addresses_[output->buffer] + output->offset * size_of(output->type.dtype);
      compare(fmt::format("output {}", position), reference::borrowed(first, output->type),
              expected({graph_.outputs[position].value()}, {output->buffer})[0]);
    }
    for (const InputUpdate& update : program_.updates) {
      const auto input = std::ranges::find(graph_.inputs, update.input) - graph_.inputs.begin();
      compare("the updated " + graph_[update.input].name,
              reference::borrowed(addresses_[static_cast<BufferId>(input)], graph_[update.input].type),
              expected({program_.buffers[update.value].node}, {update.value})[0]);
    }
  }

  void check_inputs_intact() {
    const std::vector<BufferId> overwritten = overwritten_inputs(program_);
    for (const BufferId id : program_.buffers.ids()) {
      const Buffer& buffer = program_.buffers[id];
      if (buffer.role != BufferRole::Input || buffer.donated || std::ranges::count(overwritten, id) > 0)
        continue;
      const TensorType bytes = contiguous(DType::U8, {buffer.bytes});
      compare("the untouched bytes of " + buffer.name, reference::borrowed(addresses_[id], bytes),
              {inputs_.at(buffer.node).first, bytes});
    }
  }

  const Graph& graph_;
  const Program& program_;
  const Constants& constants_;
  const std::vector<Coverage>& coverage_;
  StepRecorder recorder_;  // before the values, whose release it records
  IdVector<NodeId, SeedRange> ranges_ = seed_ranges(graph_);
  IdVector<BufferId, int> last_reader_{program_.buffers.size()};  ///< The launch count for a result.
  IdVector<BufferId, std::byte*> addresses_;
  std::map<NodeId, Value> inputs_;       ///< As they are before any run.
  std::map<BufferId, Value> snapshots_;  ///< Copies made when a buffer was written, until its last reader.
  std::string text_;
};

}  // namespace

CudaCheck write_check(const Graph& graph, const Program& program, const Constants& constants,
                      const std::vector<Coverage>& coverage) {
  return CheckWriter(graph, program, constants, coverage).write();
}

}  // namespace fusescope::exporting

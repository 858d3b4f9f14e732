#include "profiler/check/buffer_history.h"

#include <algorithm>
#include <iterator>

#include "profiler/check/check_cache.h"
#include "profiler/support/wire.h"

namespace fusescope::checking {

BufferHistory::BufferHistory(const LoadedProgram& loaded, const std::vector<Result>& results,
                             const CheckMemory& memory)
    : loaded_(loaded),
      memory_(memory),
      last_reader_(program_.buffers.size()),
      digests_(program_.buffers.size()) {
  for (int launch = 0; launch < loaded_.launch_count(); ++launch) {
    for (const BufferId id : program_.launches[launch].reads) last_reader_[id] = launch;
  }
  for (const Result& result : results) last_reader_[result.buffer] = loaded_.launch_count();
}

CheckedGroup BufferHistory::next_group(int first) {
  CheckedGroup group{first, first};
  std::vector<BufferId>& reads = group.reads;
  std::set<NodeId> computed;
  for (; group.end < loaded_.launch_count() &&
         program_.launches[group.end].group == program_.launches[first].group;
       ++group.end) {
    const Launch& launch = program_.launches[group.end];
    reads.insert(reads.end(), launch.reads.begin(), launch.reads.end());
    computed.insert(launch.nodes.begin(), launch.nodes.end());
    for (const BufferId id : launch.writes) {
      if (program_.buffers[id].role != BufferRole::Scratch) group.written.push_back({id, group.end});
    }
  }
  if (!memory_.keeps_copies && program_.launches[first].facts.runs) copy_what_is_overwritten(group);
  group.operands = values_in(reads, computed);
  std::ranges::copy_if(reads, std::back_inserter(group.uncopied),
                       [this](BufferId id) { return is_uncopied(id); });
  for (const BufferId id : reads) {
    if (last_reader_[id] < group.end) values_.erase(id);
  }
  return group;
}

bool BufferHistory::is_uncopied(BufferId id) const {
  const auto value = values_.find(id);
  return value != values_.end() && value->second.first.get() == loaded_.address(id);
}

/// By the launches from `first` up to `end`.
bool BufferHistory::is_overwritten(BufferId id, int first, int end) const {
  const auto shares = [&](BufferId other) {
    return share_bytes(program_.buffers[id], program_.buffers[other]);
  };
  for (int launch = first; launch < end; ++launch) {
    if (std::ranges::any_of(program_.launches[launch].writes, shares)) return true;
  }
  return false;
}

void BufferHistory::copy_what_is_overwritten(const CheckedGroup& group) {
  // A collective is compared only after other launches have run.
  const bool is_late = program_.launches[group.first].facts.communicates;
  double spare = memory_.spare_bytes;
  for (const BufferId id : group.reads) {
    if (!is_uncopied(id) || !(is_late || is_overwritten(id, group.first, group.end))) continue;
    if (!changed_among({id}).empty()) continue;  // it is reported as lost
    spare -= static_cast<double>(program_.buffers[id].bytes);
    values_[id] = copy_of(loaded_, id, spare < 0);
  }
}

/// Empty buffers may share an address, which would make their values look like one.
reference::Value BufferHistory::value_now(BufferId id, bool needs_copy) const {
  const TensorType& type = program_.buffers[id].type;
  if (needs_copy || element_count(type) == 0) return copy_of(loaded_, id);
  return reference::borrowed(loaded_.address(id), type);
}

void BufferHistory::take_inputs() {
  const std::vector<BufferId> inputs = input_buffers(program_);
  take_digests(inputs);
  if (memory_.keeps_copies) return;
  for (const BufferId id : inputs) values_[id] = value_now(id, false);
}

void BufferHistory::take(CheckedGroup& group, int launch) {
  std::vector<BufferId> buffers;
  for (Written& written : group.written) {
    if (written.launch != launch) continue;
    buffers.push_back(written.buffer);
    written.snapshot =
        value_now(written.buffer, memory_.keeps_copies || program_.launches[launch].facts.communicates ||
                                      is_overwritten(written.buffer, launch + 1, group.end));
    if (last_reader_[written.buffer] >= group.end) values_[written.buffer] = written.snapshot;
  }
  take_digests(buffers);
}

void BufferHistory::take_digests(const std::vector<BufferId>& buffers) {
  const std::vector<Digest> digests = digests_now(buffers);
  for (std::size_t i = 0; i < buffers.size(); ++i) digests_[buffers[i]] = digests[i];
}

NodeValues BufferHistory::values_in(const std::vector<BufferId>& buffers,
                                    const std::set<NodeId>& computed) const {
  NodeValues values;
  for (const BufferId id : buffers) {
    const auto snapshot = values_.find(id);
    if (snapshot == values_.end()) continue;
    const NodeId node = program_.buffers[id].node;
    values.insert_or_assign(node, snapshot->second);
    if (graph_[node].op != Op::Update) continue;
    // It stands for its operand too, unless that has a buffer of its own here, which may get other values.
    const NodeId operand = graph_[node].inputs[0];
    const auto holds_operand = [&](BufferId other) { return program_.buffers[other].node == operand; };
    if (!computed.contains(operand) && std::ranges::none_of(buffers, holds_operand))
      values.emplace(operand, snapshot->second);
  }
  return values;
}

std::set<BufferId> BufferHistory::changed_among(std::vector<BufferId> buffers) const {
  std::erase_if(buffers, [this](BufferId id) { return program_.buffers[id].role == BufferRole::Scratch; });
  const std::vector<Digest> digests = digests_now(buffers);
  std::set<BufferId> changed;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (digests[i] != digests_[buffers[i]]) changed.insert(buffers[i]);
  }
  return changed;
}

std::string BufferHistory::content_of(BufferId id) const {
  const Buffer& buffer = program_.buffers[id];
  return wire::encode(buffer.node) + wire::encode(buffer.type) + wire::encode(digests_[id]);
}

std::vector<Digest> BufferHistory::digests_now(const std::vector<BufferId>& buffers) const {
  if (buffers.empty()) return {};
  std::vector<ByteRange> ranges;
  ranges.reserve(buffers.size());
  for (const BufferId id : buffers)
    ranges.push_back({loaded_.address(id), storage_bytes(program_.buffers[id].type)});
  return loaded_.device().digests(ranges);
}

reference::Value copy_of(const LoadedProgram& loaded, BufferId id, bool on_host) {
  const TensorType& type = loaded.program().buffers[id].type;
  const std::int64_t bytes = storage_bytes(type);
  Device& device = loaded.device();
  const std::int64_t room = std::max<std::int64_t>(bytes, 1);
  reference::Value copy{on_host ? device.allocate_on_host(room) : device.allocate(room), type};
  device.copy(copy.first.get(), loaded.address(id), bytes);
  return copy;
}

void put_back(const LoadedProgram& loaded, BufferId id, const reference::Value& copy) {
  loaded.device().copy(loaded.address(id), copy.first.get(), storage_bytes(copy.type));
}

std::vector<BufferId> input_buffers(const Program& program) {
  std::vector<BufferId> ids = program.buffers.ids();
  std::erase_if(ids, [&](BufferId id) { return program.buffers[id].role != BufferRole::Input; });
  return ids;
}

}  // namespace fusescope::checking

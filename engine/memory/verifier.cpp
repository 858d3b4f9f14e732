#include "engine/memory/verifier.h"

#include <algorithm>
#include <map>
#include <set>

#include "engine/graph/partial_write.h"
#include "engine/support/error.h"

namespace fusescope {
namespace {

bool overlap(const Buffer& a, const Buffer& b) {
  return a.storage == b.storage && a.bytes > 0 && b.bytes > 0 && a.offset < b.offset + b.bytes &&
         b.offset < a.offset + a.bytes;
}

class Replay {
 public:
  Replay(const Graph& graph, const Program& program)
      : graph_(graph),
        program_(program),
        buffers_(program.buffers),
        lost_to_(buffers_.size()),
        writer_(buffers_.size(), kNever),
        reader_(buffers_.size(), kBeforeRun) {}

  void run() {
    for (const InputUpdate& update : program_.updates) updated_.insert(update.input);
    for (const BufferId id : buffers_.ids()) {
      check_bounds(id);
      if (buffers_[id].role == BufferRole::Input) write(id, kBeforeRun);
    }
    for (const Node& node : graph_.nodes) {
      if (node.overwrites) overwritten_by_.emplace(node.inputs[0], *node.overwrites);
    }
    for (int launch = 0; launch < std::ssize(program_.launches); ++launch) replay(launch);
    check_results();
  }

 private:
  /// The intact buffers in a storage, by where they end. They never overlap.
  using Held = std::map<std::int64_t, BufferId>;
  static constexpr int kBeforeRun = -1;
  static constexpr int kNever = -2;

  void check_bounds(BufferId id) const {
    const Buffer& buffer = buffers_[id];
    const std::int64_t room = buffer.storage ? buffers_[*buffer.storage].bytes : program_.arena_bytes;
    ensure(buffer.bytes >= storage_bytes(buffer.type), "buffer '{}' is too small for its tensor",
           buffer.name);
    ensure(
        buffer.offset >= 0 && buffer.offset % kBufferAlignment == 0 && buffer.offset + buffer.bytes <= room,
        "buffer '{}' is misaligned or lies outside its storage", buffer.name);
    if (buffer.role == BufferRole::Input) {
      ensure(buffer.storage == id, "input '{}' is not in its own storage", buffer.name);
    } else if (buffer.storage) {
      const Buffer& input = buffers_[*buffer.storage];
      const Node& node = graph_[buffer.node];
      const bool is_opaque_write =
          node.overwrites && buffer.inplace_of && buffers_[*buffer.inplace_of].node == *node.overwrites;
      // Some later launch must then leave the input's new value there, as the end of the replay checks.
      const bool leads_to_update = node.write_steps > 0 && updated_.contains(input.node);
      ensure(input.donated || is_opaque_write || leads_to_update ||
                 (node.op == Op::Update && node.updates == input.node),
             "buffer '{}' lies in input '{}', which is not donated", buffer.name, input.name);
    }
  }

  void require_intact(BufferId id, const std::string& user) const {
    const Buffer& buffer = buffers_[id];
    if (buffer.bytes == 0) return;
    ensure(writer_[id] != kNever, "{} needs '{}' before it is written", user, buffer.name);
    if (lost_to_[id]) {
      throw InternalError(fmt::format("{} needs '{}', which '{}' overwrote", user, buffer.name,
                                      buffers_[*lost_to_[id]].name));
    }
  }

  void write(BufferId id, int launch) {
    const Buffer& buffer = buffers_[id];
    ensure(writer_[id] == kNever, "buffer '{}' is written twice", buffer.name);
    writer_[id] = launch;
    if (buffer.bytes == 0) return;
    Held& held = held_[buffer.storage];
    auto next = held.upper_bound(buffer.offset);
    for (; next != held.end() && overlap(buffer, buffers_[next->second]); next = held.erase(next)) {
      const BufferId other = next->second;
      const bool exactly = buffer.inplace_of == other && buffer.offset == buffers_[other].offset &&
                           buffer.bytes == buffers_[other].bytes;
      ensure(writer_[other] != launch && (reader_[other] != launch || exactly),
             "buffer '{}' overlaps '{}' in the launch that writes it", buffer.name, buffers_[other].name);
      lost_to_[other] = id;
    }
    held.emplace_hint(next, buffer.offset + buffer.bytes, id);
  }

  void check_against(const Launch& collective, const Launch& launch) const {
    const auto require_apart = [&](const std::vector<BufferId>& used,
                                   const std::vector<BufferId>& in_flight) {
      for (const BufferId a : used) {
        for (const BufferId b : in_flight) {
          ensure(!overlap(buffers_[a], buffers_[b]), "{} uses '{}' while {} is running", launch.name,
                 buffers_[a].name, collective.name);
        }
      }
    };
    require_apart(launch.reads, collective.writes);
    require_apart(launch.writes, collective.writes);
    require_apart(launch.writes, collective.reads);
  }

  // An opaque call writes to its operands whether or not anything reads what it leaves there.
  void lose_operands(const Launch& launch) {
    const auto [first, last] = overwritten_by_.equal_range(launch.facts.calls[0]);
    for (const BufferId id : launch.reads) {
      const auto is_it = [&](const auto& entry) { return entry.second == buffers_[id].node; };
      if (!lost_to_[id] && std::any_of(first, last, is_it)) lost_to_[id] = id;
    }
  }

  // A partial write stores only some elements, so the others must be in their place already. They are if the
  // base is, or a copy that a launch made of it.
  void require_base(const Launch& launch, BufferId id) const {
    const Buffer& buffer = buffers_[id];
    const NodeId base = partial_write(graph_, buffer.node).base;
    const auto reads = [&](const Launch& reader, NodeId node) {
      return std::ranges::any_of(reader.reads, [&](BufferId read) {
        return buffers_[read].node == node && buffers_[read].role != BufferRole::Scratch;
      });
    };
    if (buffer.role == BufferRole::Scratch)
      return ensure(reads(launch, base), "'{}' is no copy of its base", buffer.name);
    if (launch.facts.only_copies && reads(launch, buffer.node)) return;
    const auto holds_rest = [&](BufferId other) {
      const Buffer& held = buffers_[other];
      return held.node == (held.role == BufferRole::Scratch ? buffer.node : base) &&
             held.storage == buffer.storage && held.offset == buffer.offset && held.bytes == buffer.bytes;
    };
    ensure(std::ranges::any_of(launch.reads, holds_rest), "{} writes a part of '{}' where the rest is not",
           launch.name, buffer.name);
  }

  void replay(int index) {
    const Launch& launch = program_.launches[index];
    std::erase_if(in_flight_, [&](const Launch* collective) { return *collective->joins_before <= index; });
    for (const Launch* collective : in_flight_) check_against(*collective, launch);
    for (const BufferId id : launch.reads) {
      require_intact(id, launch.name);
      reader_[id] = index;
    }
    for (const BufferId id : launch.writes) {
      if (graph_[buffers_[id].node].write_steps > 0) require_base(launch, id);
      write(id, index);
    }
    if (!launch.facts.runs) lose_operands(launch);
    if (launch.joins_before) in_flight_.push_back(&launch);
  }

  void check_results() const {
    ensure(program_.outputs.size() == graph_.outputs.size(),
           "the program and the graph differ in their outputs");
    for (std::size_t i = 0; i < graph_.outputs.size(); ++i) {
      if (!graph_.outputs[i]) continue;
      const BufferId id = program_.outputs[i].value().buffer;
      ensure(buffers_[id].node == base_of(graph_, *graph_.outputs[i]), "output {} is in the wrong buffer", i);
      require_intact(id, fmt::format("output {}", i));
    }
    for (const InputUpdate& update : program_.updates) {
      const Buffer& buffer = buffers_[update.value];
      ensure(buffer.bytes == 0 ||
                 (buffer.storage && buffers_[*buffer.storage].node == update.input && buffer.offset == 0),
             "the update '{}' does not end in its input", buffer.name);
      require_intact(update.value, "the caller");
    }
    for (const BufferId id : buffers_.ids()) {
      if (buffers_[id].role == BufferRole::Inspected) require_intact(id, "inspection");
    }
  }

  const Graph& graph_;
  const Program& program_;
  const IdVector<BufferId, Buffer>& buffers_;
  IdVector<BufferId, std::optional<BufferId>> lost_to_;
  IdVector<BufferId, int> writer_;
  IdVector<BufferId, int> reader_;  // the latest so far
  std::map<std::optional<BufferId>, Held> held_;
  std::vector<const Launch*> in_flight_;
  std::set<NodeId> updated_;
  std::multimap<NodeId, NodeId> overwritten_by_;  // operands, by opaque call
};

}  // namespace

void verify(const Graph& graph, const Program& program) { Replay(graph, program).run(); }

}  // namespace fusescope

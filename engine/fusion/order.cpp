#include "engine/fusion/order.h"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

namespace fusescope {
namespace {

/// What ordering needs to know of a group.
struct Job {
  std::vector<NodeId> reads;
  std::set<int> producers;
  std::vector<int> consumers;
  std::int64_t written_bytes = 0;
  NodeId first_node{};
  int needed_rank = -1;
  bool overlaps = false;
  bool waits = false;  // for an overlapped collective
};

/// What it needs to know of a tensor in memory.
struct Usage {
  std::vector<int> readers;
  std::int64_t freed_bytes = 0;  // by its last read
  std::optional<int> updater;    // of an input
};

bool reads_result(const Job& job, const Group& producer) {
  const auto is_read = [&](NodeId id) { return std::ranges::binary_search(job.reads, id); };
  return std::ranges::any_of(
      producer.regions, [&](const Region& region) { return std::ranges::any_of(region.stored, is_read); });
}

/// Whether the node's buffer has to hold it to the end.
bool is_kept(const Dataflow& flow, const Decisions& decisions, NodeId node) {
  const bool is_input = flow.graph[node].op == Op::Input;
  return is_input ? !flow.update_of.contains(node) && !decisions.is_donated(node) : flow.returned[node];
}

struct Workload {
  Workload(const Dataflow& flow, const Decisions& decisions, const std::vector<Group>& groups)
      : jobs(groups.size()), tensors(flow.graph.nodes.size()) {
    for (const NodeId input : flow.graph.inputs) {
      if (decisions.is_donated(input)) tensors[input].freed_bytes = storage_bytes(flow.graph[input].type);
    }
    std::vector<std::set<int>> producers = producers_of(flow.graph, groups);
    for (int index = 0; index < std::ssize(groups); ++index) {
      describe(flow, decisions, groups[index], index);
      jobs[index].producers = std::move(producers[index]);
      for (const int producer : jobs[index].producers) {
        jobs[producer].consumers.push_back(index);
        // A collective that only starts after another can run beside it.
        jobs[index].waits |= jobs[producer].overlaps && reads_result(jobs[index], groups[producer]);
      }
    }
    rank_as_needed();
  }

  std::vector<Job> jobs;
  IdVector<NodeId, Usage> tensors;

 private:
  void describe(const Dataflow& flow, const Decisions& decisions, const Group& group, int index) {
    Job& job = jobs[index];
    std::set<NodeId> reads;
    job.first_node = group.regions[0].stored[0];
    for (const Region& region : group.regions) {
      reads.insert(region.leaves.begin(), region.leaves.end());
      for (const NodeId id : region.stored) {
        const Node& node = flow.graph[id];
        job.first_node = std::min(job.first_node, id);
        job.overlaps |= decisions.is(id, Knob::Overlap, Word::On);
        const auto write = flow.partial_writes.find(id);
        if (write != flow.partial_writes.end() && !is_kept(flow, decisions, write->second.base)) {
          Usage& base = tensors[write->second.base];
          base.updater = index;
          const std::int64_t bytes = std::exchange(base.freed_bytes, 0);
          if (!flow.returned[id] && node.op != Op::Update) tensors[id].freed_bytes = bytes;
          continue;
        }
        if (node.op == Op::Update) {
          tensors[flow.last_overwriter(node.updates)].updater = index;
          continue;
        }
        if (node.overwrites) {
          tensors[id].freed_bytes = std::exchange(tensors[*node.overwrites].freed_bytes, 0);
          continue;
        }
        job.written_bytes += dense_bytes(node.type);
        if (!flow.returned[id]) tensors[id].freed_bytes = dense_bytes(node.type);
      }
    }
    job.reads.assign(reads.begin(), reads.end());
    for (const NodeId read : job.reads) tensors[read].readers.push_back(index);
  }

  // A depth-first walk back from the groups that nothing reads.
  void rank_as_needed() {
    std::vector<int> pending;
    std::vector<std::set<int>::const_iterator> next_producer;
    for (int index = 0; index < std::ssize(jobs); ++index) {
      if (jobs[index].consumers.empty()) pending.push_back(index);
      next_producer.push_back(jobs[index].producers.begin());
    }
    std::ranges::sort(pending, std::greater<>(), [&](int index) { return jobs[index].first_node; });
    for (int rank = 0; !pending.empty();) {
      Job& job = jobs[pending.back()];
      auto& next = next_producer[pending.back()];
      if (next == job.producers.end()) {
        job.needed_rank = rank++;
        pending.pop_back();
      } else if (const int producer = *next++; jobs[producer].needed_rank < 0) {
        pending.push_back(producer);
      }
    }
  }
};

enum class Strategy : std::uint8_t {
  FileOrder,
  LeastGrowth,  // whichever adds the fewest bytes
  AsNeeded,     // each producer just before its first reader
};

struct Order {
  std::vector<int> groups;
  std::int64_t peak_bytes = 0;
};

/// Takes the jobs one at a time, always the ready one that a strategy likes best.
class Orderer {
 public:
  Orderer(const Workload& work, Strategy strategy)
      : work_(work), strategy_(strategy), states_(work.jobs.size()), readers_left_(work.tensors.size()) {
    for (const NodeId id : work.tensors.ids()) {
      const Usage& tensor = work.tensors[id];
      readers_left_[id] = tensor.readers.size();
      if (tensor.readers.size() == 1) states_[tensor.readers[0]].growth -= tensor.freed_bytes;
      if (tensor.updater) {
        states_[*tensor.updater].other_readers +=
            std::ssize(tensor.readers) - std::ranges::count(tensor.readers, *tensor.updater);
      }
    }
    for (int job = 0; job < std::ssize(states_); ++job) {
      states_[job].growth += work.jobs[job].written_bytes;
      states_[job].missing = work.jobs[job].producers.size();
      if (states_[job].missing == 0) ready_.insert(priority(job));
    }
  }

  Order run() && {
    Order order;
    for (std::int64_t live = 0; !ready_.empty();) {
      const int job = order.groups.emplace_back(std::get<4>(*ready_.begin()));
      ready_.erase(ready_.begin());
      states_[job].is_done = true;
      order.peak_bytes = std::max(order.peak_bytes, live + work_.jobs[job].written_bytes);
      live += states_[job].growth;
      for (const NodeId tensor : work_.jobs[job].reads) read(tensor, job);
      for (const int consumer : work_.jobs[job].consumers) {
        if (--states_[consumer].missing == 0) ready_.insert(priority(consumer));
      }
    }
    return order;
  }

 private:
  struct State {
    std::size_t missing = 0;         // producers that have not run
    std::int64_t growth = 0;         // of the live bytes, if it ran now
    std::int64_t other_readers = 0;  // still to come, of the inputs that it updates
    bool is_done = false;
  };
  /// The least goes first. It ends with the job itself.
  using Priority = std::tuple<bool, int, std::int64_t, NodeId, int>;

  Priority priority(int index) const {
    const Job& job = work_.jobs[index];
    const State& state = states_[index];
    std::int64_t score = 0;
    if (strategy_ == Strategy::LeastGrowth) score = state.growth;
    if (strategy_ == Strategy::AsNeeded) score = job.needed_rank;
    return {state.other_readers > 0, job.waits ? 1 : -static_cast<int>(job.overlaps), score, job.first_node,
            index};
  }

  void reduce(int job, std::int64_t State::* figure, std::int64_t by) {
    const bool is_ready = ready_.erase(priority(job)) > 0;
    states_[job].*figure -= by;
    if (is_ready) ready_.insert(priority(job));
  }

  void read(NodeId id, int reader) {
    const Usage& tensor = work_.tensors[id];
    if (tensor.updater && *tensor.updater != reader) reduce(*tensor.updater, &State::other_readers, 1);
    if (--readers_left_[id] != 1) return;
    const auto last = std::ranges::find_if(tensor.readers, [&](int job) { return !states_[job].is_done; });
    reduce(*last, &State::growth, tensor.freed_bytes);
  }

  const Workload& work_;
  Strategy strategy_;
  std::vector<State> states_;
  IdVector<NodeId, std::size_t> readers_left_;
  std::set<Priority> ready_;
};

}  // namespace

std::vector<Group> order_groups(const Dataflow& flow, const Decisions& decisions, std::vector<Group> groups) {
  const Workload work(flow, decisions, groups);
  Order best = Orderer(work, Strategy::FileOrder).run();
  for (const Strategy strategy : {Strategy::LeastGrowth, Strategy::AsNeeded}) {
    if (Order other = Orderer(work, strategy).run(); other.peak_bytes < best.peak_bytes)
      best = std::move(other);
  }
  std::vector<Group> ordered;
  ordered.reserve(groups.size());
  for (const int group : best.groups) ordered.push_back(std::move(groups[group]));
  return ordered;
}

}  // namespace fusescope

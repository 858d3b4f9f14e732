#include "engine/schedule/order.h"

#include "engine/schedule/lists.h"

namespace fusescope {
namespace {

/// What ordering needs to know of a group.
struct Job {
  std::vector<NodeId> reads;
  std::vector<int> consumers;
  int producers = 0;
  std::vector<NodeId> updated_inputs;
  std::int64_t written_bytes = 0;
  NodeId first_node{};
  bool overlaps = false;
  bool waits = false;  // for an overlapped collective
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

class Orderer {
 public:
  Orderer(const Dataflow& flow, const Decisions& decisions, const std::vector<Group>& groups)
      : jobs_(groups.size()),
        producers_(producers_of(flow.graph, groups)),
        freed_bytes_(flow.graph.nodes.size(), 0),
        readers_(flow.graph.nodes.size(), 0) {
    for (const NodeId input : flow.graph.inputs) {
      if (decisions.is_donated(input)) freed_bytes_[input] = storage_bytes(flow.graph[input].type);
    }
    for (int group = 0; group < std::ssize(groups); ++group) {
      describe(flow, decisions, groups[group], jobs_[group]);
      jobs_[group].producers = static_cast<int>(producers_[group].size());
      for (const int producer : producers_[group]) {
        jobs_[producer].consumers.push_back(group);
        jobs_[group].waits |= jobs_[producer].overlaps;
      }
    }
    rank_as_needed();
  }

  Order run(Strategy strategy) const {
    Order order;
    IdVector<NodeId, int> readers = readers_;
    std::vector<int> missing;
    std::vector<int> ready;
    for (const Job& job : jobs_) {
      if (job.producers == 0) ready.push_back(static_cast<int>(missing.size()));
      missing.push_back(job.producers);
    }
    for (std::int64_t live = 0; !ready.empty();) {
      const auto next =
          std::ranges::min_element(ready, {}, [&](int group) { return priority(strategy, group, readers); });
      const Job& job = jobs_[order.groups.emplace_back(*next)];
      ready.erase(next);
      order.peak_bytes = std::max(order.peak_bytes, live + job.written_bytes);
      live += growth(job, readers);
      for (const NodeId read : job.reads) --readers[read];
      for (const int consumer : job.consumers) {
        if (--missing[consumer] == 0) ready.push_back(consumer);
      }
    }
    return order;
  }

 private:
  void describe(const Dataflow& flow, const Decisions& decisions, const Group& group, Job& job) {
    std::set<NodeId> reads;
    job.first_node = group.regions[0].stored[0];
    for (const Region& region : group.regions) {
      reads.insert(region.leaves.begin(), region.leaves.end());
      for (const NodeId id : region.stored) {
        const Node& node = flow.graph[id];
        job.first_node = std::min(job.first_node, id);
        job.overlaps |= decisions.is(id, Knob::Overlap, "on");
        if (node.op == Op::Update) {
          job.updated_inputs.push_back(node.updates);
          continue;
        }
        job.written_bytes += dense_bytes(node.type);
        if (!flow.returned[id]) freed_bytes_[id] = dense_bytes(node.type);
      }
    }
    job.reads.assign(reads.begin(), reads.end());
    for (const NodeId read : job.reads) ++readers_[read];
  }

  // A depth-first walk back from the groups that nothing reads.
  void rank_as_needed() {
    std::vector<int> pending;
    for (int group = 0; group < std::ssize(jobs_); ++group) {
      if (jobs_[group].consumers.empty()) pending.push_back(group);
    }
    std::ranges::sort(pending, std::greater<>(), [&](int group) { return jobs_[group].first_node; });
    needed_rank_.assign(jobs_.size(), -1);
    for (int rank = 0; !pending.empty();) {
      const int group = pending.back();
      const auto unranked =
          std::ranges::find_if(producers_[group], [&](int p) { return needed_rank_[p] < 0; });
      if (unranked != producers_[group].end()) {
        pending.push_back(*unranked);
      } else {
        needed_rank_[group] = rank++;
        pending.pop_back();
      }
    }
  }

  std::int64_t growth(const Job& job, const IdVector<NodeId, int>& readers) const {
    std::int64_t bytes = job.written_bytes;
    for (const NodeId read : job.reads) bytes -= readers[read] == 1 ? freed_bytes_[read] : 0;
    return bytes;
  }

  std::tuple<bool, int, std::int64_t, NodeId> priority(Strategy strategy, int group,
                                                       const IdVector<NodeId, int>& readers) const {
    const Job& job = jobs_[group];
    const bool spoils_input = std::ranges::any_of(job.updated_inputs, [&](NodeId input) {
      return readers[input] > static_cast<int>(contains(job.reads, input));
    });
    std::int64_t score = 0;
    if (strategy == Strategy::LeastGrowth) score = growth(job, readers);
    if (strategy == Strategy::AsNeeded) score = needed_rank_[group];
    return {spoils_input, job.waits ? 1 : -static_cast<int>(job.overlaps), score, job.first_node};
  }

  std::vector<Job> jobs_;
  std::vector<std::set<int>> producers_;
  std::vector<int> needed_rank_;
  IdVector<NodeId, std::int64_t> freed_bytes_;  // by a tensor's last read
  IdVector<NodeId, int> readers_;
};

}  // namespace

std::vector<Group> order_groups(const Dataflow& flow, const Decisions& decisions, std::vector<Group> groups) {
  const Orderer orderer(flow, decisions, groups);
  Order best = orderer.run(Strategy::FileOrder);
  for (const Strategy strategy : {Strategy::LeastGrowth, Strategy::AsNeeded}) {
    if (Order other = orderer.run(strategy); other.peak_bytes < best.peak_bytes) best = std::move(other);
  }
  std::vector<Group> ordered;
  ordered.reserve(groups.size());
  for (const int group : best.groups) ordered.push_back(std::move(groups[group]));
  return ordered;
}

}  // namespace fusescope

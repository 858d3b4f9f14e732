#include "engine/reference/slabs.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

#include "engine/reference/parts.h"

namespace fusescope::reference {
namespace {

using Slab = Expectation::Slab;

/// A cut is cheap if its halves together take little more work than the whole.
constexpr double kCheapCut = 1.25;
/// Failing that, it must at least leave this share of the memory.
constexpr double kUsefulCut = 0.8;
/// What widening a slab, or finding its unjudged elements, takes.
constexpr double kVisitorBytesAnElement = 48;

struct Job {
  std::size_t target = 0;
  Part part;
  std::vector<int> axes;  ///< Those along which it may be cut.
};
using Jobs = std::vector<Job>;

Job job_for(std::size_t target, const Part& part) {
  std::vector<int> axes(part.box.size.size());
  std::iota(axes.begin(), axes.end(), 0);
  return {target, part, axes};
}

std::vector<Part> parts_in(const Jobs& jobs) {
  std::vector<Part> parts;
  for (const Job& job : jobs) parts.push_back(job.part);
  return parts;
}

/// Halves each job along the nth of the axes that it can be cut along. Jobs that share their work, as the
/// gradients of attention do, then mostly share it within each half.
std::pair<Jobs, Jobs> halves_along(const Jobs& jobs, std::size_t nth) {
  std::pair<Jobs, Jobs> halves{jobs, {}};
  for (Job& job : halves.first) {
    std::vector<int> axes = job.axes;
    std::erase_if(axes, [&](int axis) { return job.part.box.size[axis] < 2; });
    if (nth >= axes.size()) continue;
    Box& second = halves.second.emplace_back(job).part.box;
    std::tie(job.part.box, second) = halves_of(job.part.box, axes[nth]);
  }
  return halves;
}

/// The ways to cut jobs in two, the best for memory accesses first.
std::vector<std::pair<Jobs, Jobs>> cuts_of(const Jobs& jobs) {
  std::vector<std::pair<Jobs, Jobs>> cuts;
  const auto middle = jobs.begin() + std::ssize(jobs) / 2;
  if (jobs.size() > 1) cuts.push_back({{jobs.begin(), middle}, {middle, jobs.end()}});
  for (std::size_t nth = 0;; ++nth) {
    std::pair<Jobs, Jobs> halves = halves_along(jobs, nth);
    if (halves.second.empty()) return cuts;
    cuts.push_back(std::move(halves));
  }
}

/// Each part of the work lives until its last user, or its views' last.
double peak_of(const Graph& graph, const std::vector<Part>& work, const std::vector<Part>& wanted) {
  std::map<NodeId, std::size_t> until;
  for (const Part& part : wanted) until[part.node] = work.size();
  for (std::size_t i = work.size(); i-- > 0;) {
    const Node& node = graph[work[i].node];
    const std::size_t end = is_view(node.op) || node.op == Op::Update ? until[work[i].node] : i;
    for (const NodeId input : node.inputs) until[input] = std::max(until[input], end);
  }
  std::vector<double> freed(work.size() + 1);
  double live = 0;
  double peak = 0;
  for (std::size_t i = 0; i < work.size(); ++i) {
    const Node& node = graph[work[i].node];
    const double bytes = bytes_to_compute(node, work[i].box.size);
    // A product of computed operands makes plain copies of them, and some steps take a result's room again.
    peak = std::max(peak, (node.op == Op::Matmul ? 2 : 1) * live + 2 * bytes);
    freed[until[work[i].node]] += bytes;
    live += bytes - freed[i];
  }
  return peak;
}

/// Cuts jobs until each piece fits the budget, and computes those.
class Cutter {
 public:
  Cutter(Interpreter& interpreter, double budget) : interpreter_(interpreter), budget_(budget) {}

  void run(const Jobs& jobs, const Expectation::Visitor& visit) {
    const double peak = peak_for(jobs);
    if (peak <= budget_) return compute(jobs, visit);
    const double bytes = bytes_for(jobs);
    const std::vector<std::pair<Jobs, Jobs>> cuts = cuts_of(jobs);
    auto cut = std::ranges::find_if(cuts, [&](const auto& halves) {
      return bytes_for(halves.first) + bytes_for(halves.second) <= kCheapCut * bytes;
    });
    if (cut == cuts.end() && jobs.size() > 1) cut = cuts.begin();
    if (cut == cuts.end()) {
      if (hold_a_reduction(jobs[0].part)) return run(jobs, visit);
      if (is_foldable(jobs[0].part)) return fold(jobs[0], visit);
      cut = std::ranges::find_if(cuts, [&](const auto& halves) {
        return std::max(peak_for(halves.first), peak_for(halves.second)) <= kUsefulCut * peak;
      });
    }
    if (cut == cuts.end()) return compute(jobs, visit);
    run(cut->first, visit);
    run(cut->second, visit);
  }

 private:
  double peak_for(const Jobs& jobs) const {
    const std::vector<Part> wanted = parts_in(jobs);
    return peak_of(graph_, interpreter_.work_for(wanted), wanted);
  }

  /// Of all that is computed, which stands for the time that it takes.
  double bytes_for(const Jobs& jobs) const {
    double bytes = 0;
    for (const Part& part : interpreter_.work_for(parts_in(jobs)))
      bytes += bytes_to_compute(graph_[part.node], part.box.size);
    return bytes;
  }

  void compute(const Jobs& jobs, const Expectation::Visitor& visit) {
    std::vector<Value> values = interpreter_.compute(parts_in(jobs));
    for (std::size_t i = 0; i < jobs.size(); ++i)
      visit({jobs[i].target, jobs[i].part.box, std::move(values[i])});
  }

  /// How many elements go into each of a reduction's. 0 for any other node.
  std::int64_t terms_in(const Part& part) const {
    const Node& node = graph_[part.node];
    if (node.op != Op::Reduce || part.box.is_empty()) return 0;
    return element_count(graph_[node.inputs[0]].type) / element_count(node.type);
  }

  /// Each slab would need all that goes into some reduction, so the longest is computed once, and kept.
  bool hold_a_reduction(const Part& target) {
    std::vector<Part> work = interpreter_.work_for({target});
    std::erase_if(work, [&](const Part& part) { return part.node == target.node || terms_in(part) < 2; });
    if (work.empty()) return false;
    const Part longest = std::ranges::max(work, {}, [&](const Part& part) { return terms_in(part); });
    std::optional<Value> held;
    run({job_for(0, longest)}, [&](const Slab& slab) {
      if (!held) held = allocate(machine_, slab.value.type.dtype, longest.box.size, true);
      copy(machine_, part_of(*held, longest.box, slab.box), slab.value);
    });
    interpreter_.hold(longest, held.value());
    return true;
  }

  bool is_foldable(const Part& part) const {
    return terms_in(part) > 1 && interpreter_.work_for({part}).size() > 1;
  }

  /// Cuts a reduction along the axes that it reduces.
  void fold(const Job& job, const Expectation::Visitor& visit) {
    const Node& node = graph_[job.part.node];
    const Part operand{node.inputs[0], operand_boxes(graph_, node, job.part.box)[0]};
    Reducer reducer(machine_, node.reduction, compute_type(node.type.dtype));
    run({{0, operand, node.axes}}, [&](const Slab& slab) { reducer.add(slab.value, node.axes); });
    const Value result = allocate(machine_, node.type.dtype, job.part.box.size, true);
    reducer.finish(result, compute_type(node.type.dtype));
    visit({job.target, job.part.box, result});
  }

  Interpreter& interpreter_;
  ReferenceMachine& machine_ = interpreter_.machine();
  const Graph& graph_ = interpreter_.graph();
  double budget_;
};

Jobs jobs_for(const std::vector<Part>& parts, std::optional<std::size_t> only = {}) {
  Jobs jobs;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i == only.value_or(i) && !parts[i].box.is_empty()) jobs.push_back(job_for(i, parts[i]));
  }
  return jobs;
}

}  // namespace

Expectation::Expectation(ReferenceMachine& machine, const Graph& graph, const std::vector<NodeId>& targets,
                         const KnownValues& known, const std::optional<Ranks>& ranks, double bytes)
    : machine_(&machine),
      targets_(whole_parts(graph, targets)),
      share_(bytes / 3),
      interpreter_(std::make_unique<Interpreter>(machine, graph, targets, known, ranks, share_)) {
  double result_bytes = 0;
  for (const Part& target : targets_) {
    result_bytes += static_cast<double>(element_count(target.box.size)) *
                    static_cast<double>(element_bytes(graph[target.node].type.dtype, true));
  }
  Cutter cutter(*interpreter_, share_);
  if (result_bytes <= share_) {
    cutter.run(jobs_for(targets_), [&](const Slab& slab) { kept_.push_back(slab); });
    interpreter_.reset();
    return;
  }
  std::vector<Part> indexed = interpreter_->work_for(targets_);
  std::erase_if(indexed, [&](const Part& part) { return !may_find_bad_index(graph[part.node].op); });
  cutter.run(jobs_for(indexed), [](const Slab& /*slab*/) {});
}

void Expectation::for_each_slab(const Visitor& visit, std::optional<std::size_t> only) const {
  const auto in_pieces = [&](const Slab& slab) {
    if (slab.target != only.value_or(slab.target)) return;
    for (const Box& piece : pieces_of(slab.box, share_ / kVisitorBytesAnElement))
      visit({slab.target, piece, part_of(slab.value, slab.box, piece)});
  };
  if (interpreter_) Cutter(*interpreter_, share_).run(jobs_for(targets_, only), in_pieces);
  for (const Slab& slab : kept_) in_pieces(slab);
}

std::vector<Difference> Expectation::compare(const std::vector<Value>& actual) const {
  std::vector<Comparer> comparers;
  for (const Value& each : actual) comparers.emplace_back(*machine_, each);
  for_each_slab([&](const Slab& slab) { comparers[slab.target].add(slab.box, slab.value); });
  std::vector<Difference> differences;
  for (const Comparer& comparer : comparers) differences.push_back(comparer.result());
  return differences;
}

Difference Expectation::compare(std::size_t target, const Value& actual, const Adjustment& adjusted) const {
  Comparer comparer(*machine_, actual);
  for_each_slab([&](const Slab& slab) { comparer.add(slab.box, adjusted(slab.value)); }, target);
  return comparer.result();
}

double reference_bytes(const Graph& graph, const std::vector<NodeId>& nodes) {
  double bytes = 0;
  for (const NodeId id : nodes) bytes += bytes_to_compute(graph[id], graph[id].type.shape);
  return bytes;
}

}  // namespace fusescope::reference

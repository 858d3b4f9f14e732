#include "profiler/check/comparator.h"

#include <algorithm>
#include <set>

#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope::checking {

using reference::Difference;
using reference::Value;

bool Comparator::has_failures() const {
  return !std::ranges::all_of(report_.comparisons, &Comparison::passed);
}

reference::Expectation Comparator::evaluate(const std::vector<NodeId>& nodes, const NodeValues& given,
                                            const std::optional<reference::Ranks>& ranks) const {
  const auto known = [&](NodeId id) -> std::optional<Value> {
    if (const auto found = given.find(id); found != given.end()) return found->second;
    if (graph_[id].op == Op::Input) return Value{inputs_.original(id), graph_[id].type};
    return std::nullopt;
  };
  return {device_.reference(), graph_, nodes, known, ranks, slab_bytes_};
}

reference::Expectation Comparator::expected_of(const CheckedGroup& group, const NodeValues& operands,
                                               const std::optional<reference::Ranks>& ranks) const {
  std::vector<NodeId> nodes;
  for (const Written& written : group.written) nodes.push_back(program_.buffers[written.buffer].node);
  return evaluate(nodes, operands, ranks);
}

std::vector<Difference> Comparator::compare(const CheckedGroup& group,
                                            const reference::Expectation& expected) {
  std::vector<Value> actual;
  for (const Written& written : group.written) actual.push_back(written.snapshot);
  std::vector<Difference> differences = expected.compare(actual);
  report(group, differences);
  return differences;
}

void Comparator::report(const CheckedGroup& group, const std::vector<Difference>& differences) {
  for (std::size_t i = 0; i < differences.size(); ++i)
    report(program_.buffers[group.written[i].buffer].name, group.written[i].launch, differences[i]);
}

void Comparator::report(const std::string& name, std::optional<int> launch, const Difference& difference) {
  report_.comparisons.push_back(comparison_of(name, launch, device_.rank(), difference));
}

/// With no copy, only the digest says that it changed, and not where.
void Comparator::report_lost(std::string name, std::optional<int> launch, BufferId id, std::string detail) {
  const Difference difference{
      .elements = element_count(program_.buffers[id].type), .wrong = 1, .first_wrong = std::move(detail)};
  report_.comparisons.push_back(comparison_of(std::move(name), launch, device_.rank(), difference));
}

bool Comparator::check_operands_intact(const CheckedGroup& group, std::string_view when) {
  const std::set<BufferId> lost = history_.changed_among(group.uncopied);
  for (const BufferId id : lost) {
    report_lost(program_.buffers[id].name, group.first, id,
                fmt::format("this operand was overwritten {}", when));
  }
  return lost.empty();
}

void Comparator::check_results(const std::vector<Result>& results, CheckCache& cache) {
  std::vector<BufferId> buffers(results.size());
  std::ranges::transform(results, buffers.begin(), &Result::buffer);
  const std::set<BufferId> changed = history_.changed_among(buffers);
  for (const Result& result : results) {
    const NodeValues held = history_.values_in({result.buffer}, {});
    if (held.empty() && result.launch && has_failures()) continue;  // its launch was not run
    if (history_.is_uncopied(result.buffer) && changed.contains(result.buffer)) {
      report_lost(result.key, result.launch, result.buffer, "it was overwritten before the run ended");
      continue;
    }
    const std::string answer =
        hash_of({result.key, history_.content_of(result.buffer), wire::encode(result.value.type),
                 wire::encode(result.value.first.get() - loaded_.address(result.buffer))});
    const auto earlier = cache.answers.find(answer);
    const Difference difference =
        earlier != cache.answers.end() && !changed.contains(result.buffer)
            ? earlier->second.front()
            : evaluate({result.node}, held, std::nullopt).compare({result.value})[0];
    report(result.key, result.launch, difference);
    report_.comparisons.back().unjudged = difference.undecided;
    if (difference.wrong == 0) cache.answers[answer] = {difference};
  }
}

void Comparator::check_inputs_untouched() {
  std::set<NodeId> updated;
  for (const PassedInput& input : passed_inputs(graph_)) {
    if (input.final_value) updated.insert(input.node);
  }
  std::vector<BufferId> kept = input_buffers(program_);
  std::erase_if(kept, [&](BufferId id) {
    return program_.buffers[id].donated || updated.contains(program_.buffers[id].node);
  });
  for (const BufferId id : history_.changed_among(kept)) {
    const Buffer& buffer = program_.buffers[id];
    const TensorType flat =
        contiguous(buffer.type.dtype, {storage_bytes(buffer.type) / size_of(buffer.type.dtype)});
    const Difference difference =
        reference::compare(device_.reference(), as_bits(reference::borrowed(loaded_.address(id), flat)),
                           as_bits(Value{inputs_.original(buffer.node), flat}));
    if (difference.wrong == 0) continue;
    Comparison comparison =
        comparison_of(input_key(graph_[buffer.node]), std::nullopt, device_.rank(), difference);
    comparison.detail =
        "the run wrote to this input, which is neither donated nor updated; as bits, " + comparison.detail;
    report_.comparisons.push_back(std::move(comparison));
  }
}

}  // namespace fusescope::checking

#include "profiler/check/stress.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "engine/reference/fused_attention.h"
#include "engine/reference/stress_values.h"
#include "engine/support/text.h"
#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope::checking {

using reference::Difference;
using reference::StressSet;
using reference::Value;

namespace {

std::int64_t spike_index(StressSet::Spike spike, const Shape& shape) {
  if (spike != StressSet::Spike::Inner)
    return spike == StressSet::Spike::First ? 0 : element_count(shape) - 1;
  // Along each axis, away from the ends and from where a half or a tile starts.
  std::int64_t index = 0;
  for (const std::int64_t size : shape) index = index * size + size * 8 / 13;
  return index;
}

}  // namespace

StressTester::StressTester(LoadedProgram& loaded, const Inputs& inputs, const Comparator& comparator,
                           const Poisoner& poisoner, const CheckedGroup& group,
                           const std::vector<BufferId>& busy, const reference::StressBudget& budget)
    : loaded_(loaded), inputs_(inputs), comparator_(comparator), poisoner_(poisoner), group_(group) {
  find_operands(busy);
  const auto own = std::ranges::find_if(launches_, [](const Launch& launch) { return launch.facts.is_own; });
  is_own_ = own != launches_.end();
  has_room_ = is_own_ || reference::stress_bytes(program_, launches_) <= budget.spare_bytes;
  if (!has_room_) return;
  // A library's call comes after the kernel that stages its operand.
  sets_ = reference::with_attention_sets(
      graph_, uses_, reference::stress_sets(graph_, is_own_ ? *own : launches_.back(), uses_, budget));
}

void StressTester::find_operands(const std::vector<BufferId>& busy) {
  std::vector<BufferId> read = group_.reads;
  std::vector<NodeId> results;
  for (const Written& written : group_.written) {
    const Buffer& buffer = program_.buffers[written.buffer];
    results.push_back(buffer.node);
    if (buffer.inplace_of) read.push_back(*buffer.inplace_of);
  }

  std::map<NodeId, std::size_t> positions;
  for (const BufferId id : read) {
    const Buffer& buffer = program_.buffers[id];
    const bool is_input = buffer.role == BufferRole::Input;
    if (buffer.role == BufferRole::Scratch || positions.contains(buffer.node)) continue;
    if (!is_input && !group_.operands.contains(buffer.node)) continue;
    std::vector<NodeId> nodes{buffer.node};
    const auto own = group_.operands.find(buffer.node);
    for (const auto& [node, value] : group_.operands) {
      if (own != group_.operands.end() && node != buffer.node && value.first == own->second.first)
        nodes.push_back(node);
    }
    for (const NodeId node : nodes) positions[node] = operands_.size();
    const auto is_in_use = [&](BufferId other) { return share_bytes(buffer, program_.buffers[other]); };
    operands_.push_back({id, buffer.node, nodes, {}, std::ranges::any_of(busy, is_in_use)});
  }

  std::set<NodeId> nodes;
  for (const auto& [node, position] : positions) nodes.insert(node);
  uses_ = reference::trace_uses(graph_, results, nodes);
  for (const auto& [node, use] : uses_.operands) {
    Operand& operand = operands_[positions.at(node)];
    if (!operand.use.is_index) operand.use = use;
    operand.is_fixed |= use.is_index && uses_.has_float_index;
  }
}

std::string StressTester::key() const {
  const auto position_of = [&](NodeId id) {
    return static_cast<NodeId>(std::ranges::lower_bound(uses_.nodes, id) - uses_.nodes.begin());
  };
  std::string text = code_key(program_, launches_);
  for (const NodeId id : uses_.nodes) {
    Node node = uses_.operands.contains(id) ? Node{.type = graph_[id].type} : graph_[id];
    node.name.clear();
    node.call.reset();
    node.updates = {};
    std::ranges::transform(node.inputs, node.inputs.begin(), position_of);
    text += wire::encode(node);
  }
  for (const Operand& operand : operands_)
    text += wire::encode(position_of(operand.node)) + wire::encode(operand.is_fixed);
  for (const Written& written : group_.written)
    text += wire::encode(position_of(program_.buffers[written.buffer].node));
  return hash_of({text, fmt::format("{} {} {}", sets_.size(), is_own_, has_room_)});
}

StressResult StressTester::run(std::vector<reference::Coverage> coverage) {
  coverage_ = std::move(coverage);
  if (has_room_ && (!sets_.empty() || unjudged() > 0)) try_all_sets();
  for (const reference::Coverage& each : coverage_) result_.unjudged.push_back(each.unjudged());
  return std::move(result_);
}

void StressTester::try_all_sets() {
  for (const Operand& operand : operands_) held_[operand.buffer] = copy_of(loaded_, operand.buffer);
  for (const Written& written : group_.written) held_[written.buffer] = copy_of(loaded_, written.buffer);
  for (const StressSet& set : sets_) try_set(set, false);
  cover_the_rest();
  for (const auto& [buffer, value] : held_) put_back(loaded_, buffer, value);
  held_.clear();
}

std::int64_t StressTester::unjudged() const {
  std::int64_t count = 0;
  for (const reference::Coverage& each : coverage_) count += each.unjudged();
  return count;
}

/// Rounding leaves other elements undecided each time, so it goes on for as long as that helps.
void StressTester::cover_the_rest() {
  constexpr int kMostRounds = 3;
  for (int round = 0; round < kMostRounds; ++round) {
    const std::int64_t before = unjudged();
    for (const StressSet& set : reference::ordinary_sets()) {
      if (unjudged() > 0) try_set(set, true);
    }
    if (unjudged() == before) return;
  }
}

void StressTester::try_set(const StressSet& set, bool adds_coverage) {
  if (!result_.failures.empty()) return;
  const bool changes_indices =
      set.mixture == StressSet::Mixture::Boundaries || set.masks != StressSet::Masks::Mixed;
  NodeValues given;
  std::optional<reference::Expectation> expected;
  for (const Indices indices : {Indices::Drawn, Indices::OnlyBoundaries, Indices::Kept}) {
    if (expected || (indices != Indices::Kept && !changes_indices)) continue;
    given.clear();  // first, since there may be no room for both
    given = write_operands(set, indices);
    try {
      expected = comparator_.expected_of(group_, given);
    } catch (const reference::IndexError&) {
      continue;
    }
  }
  if (!expected) return;

  ++result_.sets;
  const std::vector<Difference> differences = compare(run_launches(set), *expected, set);
  for (std::size_t i = 0; i < differences.size(); ++i) {
    const Difference& difference = differences[i];
    if (difference.wrong > 0) report(group_.written[i], difference, set, given);
    if (!adds_coverage) continue;
    // Here a NaN had to be written, over a poison that is a number. It still says little if it is everywhere.
    // These operands are about 1, which gives a meaning to a narrow range around 0.
    const bool is_mostly_nan = !uses_.operands.empty() && difference.nan > difference.elements * 3 / 4;
    coverage_[i].add(device_.reference(), *expected, i, difference, {.width = 0x1p-10, .nan = is_mostly_nan});
  }
}

/// As it was before the group ran.
Value StressTester::original_of(const Operand& operand) const {
  if (std::ranges::count(group_.uncopied, operand.buffer) > 0) return held_.at(operand.buffer);
  if (const auto kept = group_.operands.find(operand.node); kept != group_.operands.end())
    return kept->second;
  return {inputs_.original(operand.node), program_.buffers[operand.buffer].type};
}

/// Returns copies, taken once all are written, since operands may overlap.
NodeValues StressTester::write_operands(const StressSet& set, Indices indices) {
  const auto is_kept = [&](const Operand& operand) {
    return operand.is_fixed || (operand.use.is_index && indices == Indices::Kept);
  };
  for (const Operand& operand : operands_) {
    if (!is_kept(operand)) draw(operand, set, indices);
  }
  for (const Operand& operand : operands_) {
    if (is_kept(operand)) put_back(loaded_, operand.buffer, original_of(operand));
  }
  NodeValues given = group_.operands;
  for (const Operand& operand : operands_) {
    const Value copy = copy_of(loaded_, operand.buffer);
    for (const NodeId node : operand.nodes) given[node] = copy;
  }
  return given;
}

/// A prime number of elements is made on the host, and repeated.
void StressTester::draw(const Operand& operand, const StressSet& set, Indices indices) {
  constexpr std::int64_t kPeriod = 2039;
  const TensorType& type = program_.buffers[operand.buffer].type;
  const std::int64_t bytes = storage_bytes(type);
  if (bytes == 0) return;
  const reference::StressValues values{set,
                                       uses_,
                                       operand.use,
                                       type.dtype,
                                       inputs_.range(operand.node),
                                       static_cast<int>(&operand - operands_.data()),
                                       result_.sets,
                                       operand.use.is_index && indices == Indices::OnlyBoundaries};
  const std::string period = values.elements(std::min(kPeriod, bytes / size_of(type.dtype)));
  std::byte* first = loaded_.address(operand.buffer);
  device_.upload(first, std::as_bytes(std::span(period)));
  for (std::int64_t done = std::ssize(period); done < bytes; done *= 2)
    device_.copy(first + done, first, std::min(done, bytes - done));
  if (const std::optional<std::string> spike = values.spike()) place_spike(operand, set, *spike);
}

void StressTester::place_spike(const Operand& operand, const StressSet& set, const std::string& element) {
  const Value whole =
      reference::borrowed(loaded_.address(operand.buffer), program_.buffers[operand.buffer].type);
  const auto place = [&](const Value& view, std::int64_t index) {
    device_.upload(reference::element_at(view, reference::place_of(index, view.type.shape)).first.get(),
                   std::as_bytes(std::span(element)));
  };
  if (set.spike == StressSet::Spike::Nan) {
    // Each operand has its own place, so that one NaN does not stand in for another.
    const std::int64_t count = element_count(whole.type);
    if (count > 1 || operands_.size() == 1)
      place(whole, count - 1 - (&operand - operands_.data()) * 67 % count);
    return;
  }
  // The launch may read only a slice, or several.
  const auto known = [&](NodeId id) { return id == operand.node ? std::optional(whole) : std::nullopt; };
  for (const NodeId id : uses_.nodes) {
    const bool is_slice = graph_[id].op == Op::Slice && base_of(graph_, id) == operand.node;
    if ((id != operand.node && !is_slice) || element_count(graph_[id].type) == 0) continue;
    const Value view = reference::interpret(device_.reference(), graph_, {id}, known)[0];
    place(view, spike_index(set.spike, view.type.shape));
  }
}

std::vector<Value> StressTester::run_launches(const StressSet& set) {
  std::vector<Value> actual;
  for (int launch = group_.first; launch < group_.end; ++launch) {
    poisoner_.again_before(launch);
    try {
      loaded_.run(launch);
    } catch (const DeviceError& error) {
      throw DeviceError(fmt::format("with {}, {}", set.name, error.what()));
    }
    for (const Written& written : group_.written) {
      if (written.launch == launch) actual.push_back(copy_of(loaded_, written.buffer));
    }
  }
  return actual;
}

std::vector<Difference> StressTester::compare(const std::vector<Value>& actual,
                                              const reference::Expectation& expected,
                                              const StressSet& set) const {
  constexpr double kUnderflow = 1e-30;
  std::vector<Difference> differences = expected.compare(actual);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (differences[i].wrong == 0 || !is_float(actual[i].type.dtype)) continue;
    const double absolute = set.leeway * std::min(differences[i].typical, 1.0) + kUnderflow;
    differences[i] = expected.compare(i, actual[i], [&](const Value& slab) {
      return reference::widened(device_.reference(), slab, set.leeway, absolute, set.forgives_overflow);
    });
  }
  return differences;
}

void StressTester::report(const Written& written, const Difference& difference, const StressSet& set,
                          const NodeValues& given) {
  const Buffer& buffer = program_.buffers[written.buffer];
  const Launch& launch = program_.launches[written.launch];
  const auto is_own = [](const Launch& each) { return each.facts.is_own; };
  if (set.spike == StressSet::Spike::Nan && uses_.may_drop_nan &&
      std::any_of(&program_.launches[group_.first], &launch + 1, is_own)) {
    result_.drops_nan = true;
    return;
  }
  Comparison failure = comparison_of(buffer.name, written.launch, device_.rank(), difference);
  failure.detail = fmt::format("with {}, {}", set.name, failure.detail);
  std::vector<std::string> causes;
  for (const Operand& operand : operands_) {
    const Value& value = given.at(operand.node);
    if (value.type.shape != buffer.type.shape || !uses_.operands.contains(operand.node)) continue;
    const Value element =
        reference::element_at(value, reference::place_of(difference.first, value.type.shape));
    causes.push_back(fmt::format("{} is {}", program_.buffers[operand.buffer].name,
                                 reference::spelled(device_.reference(), element)));
  }
  if (!causes.empty()) failure.detail += "; there, " + abridged(std::move(causes), 4);
  result_.failures.push_back(std::move(failure));
}

}  // namespace fusescope::checking

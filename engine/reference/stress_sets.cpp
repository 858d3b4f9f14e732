#include "engine/reference/stress_sets.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>

#include "engine/support/numbers.h"

namespace fusescope::reference {
namespace {

using Masks = StressSet::Masks;
using Mixture = StressSet::Mixture;
using Spike = StressSet::Spike;

/// Up to this many terms, a sum's allowance hides none of them.
constexpr std::int64_t kShortSum = 2048;

class StressLister {
 public:
  StressLister(const Graph& graph, const Uses& uses) : graph_(graph), uses_(uses) {}

  std::vector<StressSet> for_library() && {
    add_spikes();
    return std::move(sets_);
  }

  std::vector<StressSet> for_kernel() && {
    add_spikes();
    add_boundaries(1);
    add_scaled("large values", 0x1p6, 0x1p8);
    add_scaled("small values", 0x1p-12);
    add_masks();
    add_offsets();
    add_scaled("very large values", 0x1p12, 0x1p23);
    add_scaled("tiny values", 0x1p-48);
    add_scaled("zeros", 0);
    add_steep_spike();
    if (has_floats(takes_nan)) sets_.push_back({.name = "a NaN", .spike = Spike::Nan});
    add_boundaries(boundary_rounds() - 1);
    add_multiples();
    add_alike();
    add_spike({.name = "an inner element that matters", .scale = beside_spike(), .spike = Spike::Inner});
    add_far_offset();
    add_wide_integers();
    return std::move(sets_);
  }

 private:
  /// The scale at which all the other terms of a sum do not hide one spike.
  double beside_spike() const {
    return std::min(0.25, 64 / std::max(1.0, static_cast<double>(uses_.longest_reduction)));
  }

  void add_spikes() {
    const double rest = beside_spike();
    add_spike({.name = "a last element that matters", .scale = rest, .spike = Spike::Last});
    add_spike({.name = "a first element that matters", .scale = rest, .spike = Spike::First});
  }

  /// For sums of exponentials or sigmoids, where a term is small only if its operand is far below zero.
  void add_steep_spike() {
    if (!has_floats(&Use::is_reduced)) return;
    add_spike({.name = "a last element that matters",
               .offset = -32,
               .spike = Spike::Last,
               .spike_size = 512,
               .forgives_overflow = true});
  }

  /// With a mask, one of two sets lets the element through.
  void add_spike(StressSet set) {
    if (uses_.longest_reduction < 2 || !has(&Use::is_reduced)) return;
    set.masks = Masks::Clear;
    sets_.push_back(set);
    set.masks = Masks::Set;
    if (has(&Use::mask)) sets_.push_back(std::move(set));
  }

  void add_boundaries(std::int64_t rounds) {
    if (!has([](const Use& use) { return !use.boundaries.empty(); })) return;
    // The roundings of a sum of a few repeated values all fall the same way.
    const double leeway = uses_.longest_reduction > 1 ? StressSet{}.leeway : 0x1p-18;
    sets_.insert(sets_.end(), rounds,
                 {.name = "values at and beyond each clamp and comparison",
                  .mixture = Mixture::Boundaries,
                  .leeway = leeway});
  }

  /// A small operand takes several rounds to hold each of its boundaries.
  std::int64_t boundary_rounds() const {
    constexpr std::int64_t kElementsEach = 48;
    constexpr std::int64_t kMostRounds = 12;
    std::int64_t rounds = 1;
    for (const auto& [id, use] : uses_.operands) {
      const std::int64_t elements = std::max<std::int64_t>(element_count(graph_[id].type), 1);
      rounds = std::max(rounds, ceil_div(kElementsEach * std::ssize(use.boundaries), elements));
    }
    return std::min(rounds, kMostRounds);
  }

  void add_scaled(const std::string& name, double scale, double integer_scale = 1) {
    const auto varies = [](const Use& use) { return use.is_value || !(use.mask || use.is_index); };
    if (integer_scale == 1 ? !has_floats(varies) : !has(varies)) return;
    sets_.push_back(
        {.name = name, .scale = scale, .integer_scale = integer_scale, .forgives_overflow = true});
  }

  void add_masks() {
    if (has(&Use::mask)) {
      sets_.push_back({.name = "masks that are half set"});
      sets_.push_back({.name = "masks that are all set", .masks = Masks::Set});
      sets_.push_back({.name = "masks that are all clear", .masks = Masks::Clear});
    }
    if (has_floats(&Use::is_score)) {
      sets_.push_back(
          {.name = "scores that -inf hides", .mixture = Mixture::MinusInfinity, .forgives_overflow = true});
    }
  }

  void add_offsets() {
    if (!has_floats(&Use::is_reduced)) return;
    for (const double offset : {4096.0, -4096.0}) {
      sets_.push_back(
          {.name = fmt::format("values around {}", offset), .offset = offset, .forgives_overflow = true});
    }
  }

  /// For a maximum or minimum that starts at a large number. Right kernels keep few digits out there.
  void add_far_offset() {
    constexpr double kFarInF16 = 60000;
    if (!has_floats(uses_.seeks_only_least ? &Use::is_reduced : &Use::is_score)) return;
    const double offset = uses_.seeks_only_least ? kFarInF16 : -kFarInF16;
    sets_.push_back({.name = fmt::format("values around {}", offset),
                     .offset = offset,
                     .leeway = 0x1p-4,
                     .forgives_overflow = true});
  }

  /// A divisor of one element has another value in each round.
  void add_multiples() {
    constexpr int kRounds = 3;
    if (!has([](const Use& use) { return !use.multiples.empty(); })) return;
    sets_.insert(
        sets_.end(), kRounds,
        {.name = "whole multiples of a divisor", .mixture = Mixture::Multiples, .forgives_overflow = true});
  }

  /// No other values make a whole row of one tensor equal another's.
  void add_alike() {
    const auto is_compared = [](const auto& operand) {
      return operand.second.is_paired && operand.second.is_reduced;
    };
    if (std::ranges::count_if(uses_.operands, is_compared) < 2) return;
    sets_.push_back({.name = "equal operands", .mixture = Mixture::Alike, .forgives_overflow = true});
    for (const Spike spike : {Spike::Last, Spike::First, Spike::Inner}) {
      sets_.push_back({.name = "operands that differ in one element",
                       .mixture = Mixture::Alike,
                       .spike = spike,
                       .forgives_overflow = true});
    }
  }

  void add_wide_integers() {
    const auto is_wide = [&](const auto& operand) {
      return takes_wide_integers(operand.second, graph_[operand.first].type.dtype);
    };
    if (std::ranges::any_of(uses_.operands, is_wide))
      sets_.push_back(
          {.name = "integers beyond 32 bits", .has_wide_integers = true, .forgives_overflow = true});
  }

  bool has(const auto& test) const {
    return std::ranges::any_of(uses_.operands, [&](const auto& operand) {
      return static_cast<bool>(std::invoke(test, operand.second));
    });
  }

  bool has_floats(const auto& test) const {
    return std::ranges::any_of(uses_.operands, [&](const auto& operand) {
      return is_float(graph_[operand.first].type.dtype) && std::invoke(test, operand.second);
    });
  }

  const Graph& graph_;
  const Uses& uses_;
  std::vector<StressSet> sets_;
};

}  // namespace

double stress_cost(const Graph& graph, const Uses& uses, const StressBudget& budget) {
  constexpr double kProductsAnElement = 25;
  double cost = 0;
  for (const NodeId id : uses.nodes) {
    const Node& node = graph[id];
    const bool is_operand = uses.operands.contains(id);
    if (!is_operand && (is_view(node.op) || node.op == Op::Full)) continue;
    double elements = static_cast<double>(element_count(node.type));
    if (!is_operand && (node.op == Op::Matmul || node.op == Op::GroupedMatmul || node.op == Op::Convolution))
      elements *= 1 + static_cast<double>(uses.longest_reduction) / kProductsAnElement;
    cost += std::max(elements, budget.least_a_node);
  }
  return cost;
}

double stress_bytes(const Program& program, std::span<const Launch> launches) {
  std::set<BufferId> buffers;
  for (const Launch& launch : launches) buffers.insert(launch.arguments.begin(), launch.arguments.end());
  double bytes = 0;
  for (const BufferId id : buffers) {
    const Buffer& buffer = program.buffers[id];
    if (buffer.role != BufferRole::Scratch) bytes += 2 * static_cast<double>(storage_bytes(buffer.type));
  }
  return bytes;
}

std::vector<StressSet> stress_sets(const Graph& graph, const Launch& launch, const Uses& uses,
                                   const StressBudget& budget) {
  const bool is_library = launch.facts.is_library_kernel();
  std::vector<StressSet> sets =
      is_library ? StressLister(graph, uses).for_library() : StressLister(graph, uses).for_kernel();
  if (launch.facts.is_own) return sets;
  const double affordable = budget.elements / std::max(stress_cost(graph, uses, budget), 1.0);
  const double least = !is_library && uses.longest_reduction > kShortSum ? 1 : 0;
  sets.resize(
      static_cast<std::size_t>(std::min(std::max(affordable, least), static_cast<double>(sets.size()))));
  return sets;
}

std::vector<StressSet> ordinary_sets() {
  std::vector<StressSet> sets{{.name = "other seeded values", .leeway = 0}};
  // Inside the domains of logarithms, of acosh and of a long product, and far from any small number.
  for (const SeedRange range : {SeedRange{0.25, 0.95}, {1, 4}, {0.999, 1.001}, {-100, 100}})
    sets.push_back({.name = fmt::format("values from {} to {}", range.low, range.high), .range = range});
  return sets;
}

}  // namespace fusescope::reference

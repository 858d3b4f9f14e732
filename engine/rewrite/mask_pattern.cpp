#include "engine/rewrite/mask_pattern.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "engine/graph/constant_cone.h"

namespace fusescope::rewriting {
namespace {

using reference::Box;

/// Bounding a box visits each node once for each way to it.
constexpr std::int64_t kMostVisits = 512;

enum class Sight : std::uint8_t { Shown, Hidden, Mixed, Unknown };

/// Halves the scores until each box is on one side of the pattern's edges, and its bounds agree.
class PatternProver {
 public:
  PatternProver(const Graph& graph, ValueRanges& ranges, NodeId mask, std::int64_t queries, std::int64_t keys)
      : ranges_(ranges), mask_(mask), type_(graph[mask].type), queries_(queries), keys_(keys) {
    Shape shape = type_.shape;
    shape.resize(std::max<std::size_t>(shape.size(), 2) - 2);
    shape.insert(shape.end(), {queries, keys});
    scores_ = reference::whole_box(shape);
  }

  std::optional<MaskPattern> find() {
    if (holds({})) return MaskPattern{};
    for (const Causal causal : {Causal::TopLeft, Causal::BottomRight}) {
      // Every query must see a key, as a finite bias on all of them would hide none.
      if (causal == Causal::BottomRight && queries_ >= keys_) continue;
      const MaskPattern pattern{causal, window_of_last_query(causal)};
      if ((pattern.window == 0 || queries_ <= keys_) && holds(pattern)) return pattern;
    }
    return std::nullopt;
  }

 private:
  std::int64_t diagonal(Causal causal) const { return causal == Causal::BottomRight ? keys_ - queries_ : 0; }

  /// Only a guess, which the proof then bears out or not.
  std::int64_t window_of_last_query(Causal causal) {
    const std::int64_t seen = std::min(queries_ + diagonal(causal), keys_);
    Box point{Shape(scores_.size.size(), 0), Shape(scores_.size.size(), 1)};
    point.start.end()[-2] = queries_ - 1;
    std::int64_t first = 0;
    for (std::int64_t end = seen - 1; first < end;) {
      point.start.back() = (first + end) / 2;
      if (given(point) == Sight::Hidden) {
        first = point.start.back() + 1;
      } else {
        end = point.start.back();
      }
    }
    return first == 0 ? 0 : seen - first;
  }

  Sight wanted(const MaskPattern& pattern, const Box& box) const {
    if (pattern.causal == Causal::No) return Sight::Shown;
    // How many keys before its own a query looks.
    const std::int64_t corner = box.start.end()[-2] + diagonal(pattern.causal) - box.start.back();
    const std::int64_t nearest = corner - (box.size.back() - 1);
    const std::int64_t farthest = corner + box.size.end()[-2] - 1;
    const std::int64_t window = pattern.window > 0 ? pattern.window : queries_ + keys_;
    if (farthest < 0 || nearest >= window) return Sight::Hidden;
    return nearest >= 0 && farthest < window ? Sight::Shown : Sight::Mixed;
  }

  Sight given(Box box) {
    const auto extra = std::ssize(box.size) - std::ssize(type_.shape);
    box.start.erase(box.start.begin(), box.start.begin() + extra);
    box.size.erase(box.size.begin(), box.size.begin() + extra);
    for (std::size_t axis = 0; axis < box.size.size(); ++axis) {
      if (type_.shape[axis] > 1) continue;
      box.start[axis] = 0;
      box.size[axis] = 1;
    }
    const std::optional<Range> range = ranges_.of(mask_, box);
    if (!range) return Sight::Unknown;
    if (type_.dtype == DType::Bool)
      return range->low == 1 ? Sight::Shown : range->high == 0 ? Sight::Hidden : Sight::Mixed;
    if (range->low == 0 && range->high == 0) return Sight::Shown;
    return hides_key(range->low, range->high) ? Sight::Hidden : Sight::Mixed;
  }

  bool holds(const MaskPattern& pattern) {
    // An edge of the pattern takes some 3 boxes for each query.
    std::int64_t boxes_left = 16 * (queries_ + keys_) + 1024;
    for (std::vector pending{scores_}; !pending.empty();) {
      const Box box = std::move(pending.back());
      pending.pop_back();
      const Sight sight = wanted(pattern, box);
      auto longest = std::max_element(box.size.end() - 2, box.size.end());
      if (sight != Sight::Mixed) {
        const Sight found = given(box);
        if (found == sight) continue;
        longest = std::ranges::max_element(box.size);
        if (found != Sight::Mixed || *longest == 1 || --boxes_left < 0) return false;
      }
      auto [first, second] = reference::halves_of(box, static_cast<int>(longest - box.size.begin()));
      pending.push_back(std::move(second));
      pending.push_back(std::move(first));
    }
    return true;
  }

  ValueRanges& ranges_;
  const NodeId mask_;
  const TensorType& type_;
  const std::int64_t queries_;
  const std::int64_t keys_;
  Box scores_;
};

bool is_quick_to_bound(const Graph& graph, const std::vector<NodeId>& cone) {
  std::map<NodeId, std::int64_t> visits;
  for (const NodeId id : cone) {
    std::int64_t& own = visits[id] = 1;
    if (is_computed_whole(graph, id)) continue;
    for (const NodeId input : graph[id].inputs) own = std::min(own + visits[input], kMostVisits + 1);
  }
  return visits[cone.back()] <= kMostVisits;
}

}  // namespace

std::optional<MaskPattern> MaskPatterns::of(NodeId mask, std::int64_t queries, std::int64_t keys) {
  constexpr std::int64_t kLongest = 1 << 20;
  const std::optional<std::vector<NodeId>> cone = constant_cone(graph_, mask);
  if (!cone || std::max(queries, keys) > kLongest || !is_quick_to_bound(graph_, *cone)) return std::nullopt;
  const auto [known, is_new] =
      proved_.try_emplace(fmt::format("{} {}{}", queries, keys, structure_of(graph_, *cone)));
  if (is_new) known->second = PatternProver(graph_, ranges_, mask, queries, keys).find();
  return known->second;
}

}  // namespace fusescope::rewriting

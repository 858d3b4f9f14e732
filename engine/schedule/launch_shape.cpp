#include "engine/schedule/launch_shape.h"

#include <algorithm>
#include <array>
#include <bit>

#include "engine/schedule/shared_memory.h"
#include "engine/support/numbers.h"
#include "engine/support/text.h"

namespace fusescope {
namespace {

constexpr int kWarp = 32;
constexpr int kLargestBlock = 1024;
constexpr int kLargestCluster = 8;
constexpr std::int64_t kMostBlocks = (std::int64_t{1} << 31) - 1;
constexpr int kMostHeld = 128;            // elements of a row in one thread's registers
constexpr int kMostMixedResults = 32768;  // columns times column reductions, in one block's registers

constexpr int kMostCombined = 24576;  // partial results that one block reads sooner than a kernel starts

int power_of_two(std::int64_t at_least, int most) {
  return static_cast<int>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp<std::int64_t>(at_least, 1, most))));
}

Refusal refusal(std::string why) { return {Rule::LaunchShape, {}, std::move(why)}; }

class ShapeChooser {
 public:
  ShapeChooser(const Graph& graph, const Body& body, const ShapeRequest& request, const Target& target)
      : graph_(graph), body_(body), request_(request), target_(target), streams_(streams_of(graph, body)) {
    shape_.family = family_of(body);
  }

  std::variant<LaunchShape, Refusal> run() && {
    const std::vector<Knob> knobs = knobs_of(shape_.family);
    for (const auto& [knob, value] : request_) {
      if (std::ranges::find(knobs, knob) == knobs.end()) {
        return Refusal{Rule::NotApplicable,
                       {},
                       fmt::format("is a {} kernel, which has no {}", name_of(shape_.family), name_of(knob))};
      }
      if (auto why = why_out_of_range(knob, value)) return *why;
    }
    std::optional<Refusal> why = choose_vector();
    if (!why && shape_.family == Family::Pointwise) choose_pointwise();
    if (!why && shape_.family == Family::Tiled) why = choose_tiled();
    if (!why && shape_.family == Family::Column) why = choose_column();
    if (!why && (shape_.family == Family::Row || shape_.family == Family::Mixed)) why = choose_row();
    if (!why) why = choose_stages();
    if (!why) why = why_too_much_shared();
    if (why) return *why;
    return shape_;
  }

 private:
  bool asked(Knob knob) const { return request_.contains(knob); }
  int asked_or(Knob knob, std::int64_t otherwise) const {
    return asked(knob) ? request_.at(knob) : static_cast<int>(otherwise);
  }
  bool keeps_columns() const { return shape_.family == Family::Column || shape_.family == Family::Mixed; }
  bool packs_fit(int width) const {
    if (shape_.family == Family::Tiled) return body_.rows % width == 0 && body_.columns % width == 0;
    return !keeps_columns() || body_.columns % width == 0;
  }
  std::int64_t load_streams() const { return std::ranges::count(streams_, true, &Stream::is_load); }
  std::int64_t resident_threads() const { return std::int64_t{target_.multiprocessors} * kLargestBlock; }

  // The widest pack that lets the most streams use vector accesses: 16 bytes of the narrowest type.
  int natural_vector() const {
    int narrowest = 8;
    int widest = 1;
    for (const Stream& stream : streams_) {
      narrowest = std::min(narrowest, size_of(stream.dtype));
      widest = std::max(widest, size_of(stream.dtype));
    }
    int best = 1;
    std::int64_t most = 0;
    for (int width = std::min(16 / narrowest, 32 / widest); width > 1; width /= 2) {
      if (!packs_fit(width) || body_.columns < width || (shape_.family == Family::Tiled && width > 8))
        continue;
      const Lanes lanes = lanes_of(body_, {.family = shape_.family, .vector = width});
      const std::int64_t vectorised = std::ranges::count_if(streams_, [&](const Stream& stream) {
        return lanes.stride_of(stream.address, stream.mask) == Stride::Contiguous;
      });
      if (vectorised > most) std::tie(best, most) = std::pair(width, vectorised);
    }
    return best;
  }

  std::optional<Refusal> choose_vector() {
    shape_.vector = asked(Knob::Vector) ? request_.at(Knob::Vector) : natural_vector();
    packs_ = lanes_of(body_, shape_).packs_per_row();
    if (packs_fit(shape_.vector)) return std::nullopt;
    return refusal(fmt::format("has {} rows of {}, which packs of {} do not divide", body_.rows,
                               body_.columns, shape_.vector));
  }

  void choose_pointwise() {
    shape_.block = asked_or(Knob::Block, std::max(kWarp, power_of_two(packs_, 256)));
    const int in_flight = shape_.vector == 1 ? 4 : 2;
    shape_.unroll =
        asked_or(Knob::Unroll, packs_ < 4 * resident_threads() || load_streams() > 3 ? 1 : in_flight);
  }

  std::optional<Refusal> why_tile_too_wide() const {
    if (shape_.tile <= shape_.block) return std::nullopt;
    return refusal(
        fmt::format("cannot put {} threads side by side in a block of {}", shape_.tile, shape_.block));
  }

  // A warp of 8 by 4 squares uses whole sectors in both directions.
  std::optional<Refusal> choose_tiled() {
    shape_.block = asked_or(Knob::Block, std::max(shape_.vector > 2 ? 128 : 256, asked_or(Knob::Tile, 0)));
    shape_.tile = asked_or(Knob::Tile, power_of_two(packs_, 8));
    shape_.unroll = shape_.vector;
    return why_tile_too_wide();
  }

  std::optional<Refusal> choose_column() {
    const bool may_split = asked_or(Knob::Split, 2) > 1 && body_.rows * body_.columns >= 1 << 18;
    // Larger blocks leave fewer partial results. Stores and rings need the registers and shared memory
    // instead.
    const bool only_reads = std::ranges::all_of(streams_, &Stream::is_load) && !asked(Knob::NumStages);
    const int block = may_split && only_reads && body_.rows >= 4096 ? 512 : 256;
    shape_.block = asked_or(Knob::Block, std::max(block, asked_or(Knob::Tile, 0)));
    // A few rows are best left to one thread. Otherwise a warp spans the tile, or less when that gives more
    // blocks.
    int tile = power_of_two(packs_, body_.rows <= 16 ? shape_.block : kWarp);
    while (!may_split && tile > 4 && packs_ / tile < target_.multiprocessors &&
           shape_.block / tile < body_.rows)
      tile /= 2;
    shape_.tile = asked_or(Knob::Tile, tile);
    if (auto why = why_tile_too_wide()) return why;
    const std::int64_t rows_each = ceil_div(body_.rows, shape_.block / shape_.tile);
    shape_.unroll = asked_or(Knob::Unroll, std::min<std::int64_t>(rows_each, !may_split           ? 8
                                                                             : load_streams() > 1 ? 2
                                                                                                  : 4));
    const std::int64_t wanted = resident_threads() / shape_.block / ceil_div(packs_, shape_.tile);
    const std::int64_t useful = rows_each / (std::int64_t{2} * shape_.unroll);
    shape_.split =
        asked_or(Knob::Split, may_split ? std::clamp<std::int64_t>(std::min(wanted, useful), 1, 4096) : 1);
    const std::int64_t results =
        std::ranges::count(body_.values, ValueKind::Reduce, &Value::kind) * shape_.tile * shape_.vector;
    shape_.last_block_combines = shape_.split > 1 && results * shape_.split <= kMostCombined;
    return std::nullopt;
  }

  int default_row_split() const {
    if (!can_split(body_) || body_.rows >= 2 * std::int64_t{target_.multiprocessors} || packs_ < 4096)
      return 1;
    if (asked_or(Knob::Persistent, 0) == 1 || asked_or(Knob::Tile, 1) > 1 || asked_or(Knob::Cluster, 1) > 1)
      return 1;
    return static_cast<int>(
        std::clamp<std::int64_t>(resident_threads() / 256 / body_.rows, 1, packs_ / 1024));
  }

  // A row that several passes go through is worth spreading over a cluster, so that it is read only once.
  int default_cluster() const {
    if (shape_.family != Family::Row || target_.architecture < 90 || pass_count(body_) == 1) return 1;
    if (std::ranges::all_of(streams_, &Stream::is_load)) return 1;  // with no stores, L2 serves as well
    if (!request_.empty() || packs_ <= 4096 || packs_ > std::int64_t{4096} * kLargestCluster) return 1;
    return power_of_two(ceil_div(packs_, 2048), kLargestCluster);
  }

  int default_threads_per_row() const {
    const std::int64_t packs =
        ceil_div(packs_, std::int64_t{shape_.cluster} * (shape_.family == Family::Row ? shape_.split : 1));
    const int least = shape_.family == Family::Mixed || shape_.cluster > 1 || shape_.split > 1 ? kWarp : 1;
    if (packs <= kWarp) return std::max(least, power_of_two(packs, kWarp));
    const bool few_rows =
        body_.rows * shape_.split * shape_.cluster < 2 * std::int64_t{target_.multiprocessors};
    int each = load_streams() > 1 && packs > 128 && shape_.cluster == 1 ? 2 : 4;
    if (few_rows || (shape_.family == Family::Mixed && packs > 128)) each = 1;
    const bool streams_once = pass_count(body_) == 1 && shape_.family == Family::Row && !few_rows &&
                              asked_or(Knob::Persistent, 0) == 0;
    return std::max(kWarp, power_of_two(ceil_div(packs, asked_or(Knob::Unroll, each)),
                                        streams_once ? 256 : kLargestBlock));
  }

  std::optional<Refusal> choose_row_threads() {
    const bool one_row = shape_.cluster > 1 || (shape_.family == Family::Row && shape_.split > 1);
    int threads = default_threads_per_row();
    if (asked(Knob::Tile)) {
      shape_.tile = request_.at(Knob::Tile);
      if (shape_.tile > 1) threads = std::min({threads, kWarp, kLargestBlock / shape_.tile});
      shape_.block = asked_or(Knob::Block, std::max(threads * shape_.tile, kWarp));
    } else {
      const int filled = std::max(kWarp, power_of_two(body_.rows * threads, 256));
      shape_.block = asked_or(Knob::Block, threads <= kWarp && !one_row ? filled : threads);
      shape_.tile = threads <= kWarp && !one_row ? shape_.block / threads : 1;
    }
    threads = shape_.block / shape_.tile;
    if (shape_.tile == 1) return std::nullopt;
    if (one_row) return refusal("spreads each row over several blocks, so a block cannot hold several rows");
    if (threads < 1 || threads > kWarp || (shape_.family == Family::Mixed && threads != kWarp)) {
      return refusal(
          fmt::format("cannot put {} rows in a block of {}: rows that share a block get {} warp each",
                      shape_.tile, shape_.block, shape_.family == Family::Mixed ? "one" : "at most one"));
    }
    return std::nullopt;
  }

  std::optional<Refusal> choose_row() {
    const bool mixed = shape_.family == Family::Mixed;
    shape_.split = mixed ? 1 : asked_or(Knob::Split, default_row_split());
    shape_.cluster = asked_or(Knob::Cluster, default_cluster());
    if (shape_.split > 1 && !can_split(body_)) {
      return refusal(
          "goes through each row again with a reduction's result, so it cannot leave the reduction to a "
          "second kernel");
    }
    if (shape_.split > 1 && body_.rows * shape_.split > kMostBlocks) {
      return refusal(fmt::format("would need {} blocks for each of {} rows, and a launch has at most {}",
                                 shape_.split, body_.rows, kMostBlocks));
    }
    if (shape_.cluster > 1 && target_.architecture < 90) {
      return refusal(fmt::format("cannot use clusters on sm_{}; they need sm_90", target_.architecture));
    }
    if (auto why = choose_row_threads()) return why;

    const std::int64_t needed = ceil_div(packs_, shape_.threads_per_row());
    const bool fits = shape_.split == 1 && needed <= asked_or(Knob::Unroll, 4);
    shape_.persistent =
        asked_or(Knob::Persistent, static_cast<int>(fits || mixed || shape_.cluster > 1)) == 1;
    if (!shape_.persistent && shape_.cluster > 1) return refusal("uses a cluster only to hold a row on chip");
    if (shape_.persistent && shape_.split > 1) return refusal("cannot both split a row and hold all of it");
    if (shape_.persistent &&
        (needed * shape_.vector > kMostHeld || needed > asked_or(Knob::Unroll, kMostHeld))) {
      return refusal(
          fmt::format("needs {} packs of {} in each of {} threads to hold a row, and has room for {}", needed,
                      shape_.vector, shape_.threads_per_row(),
                      std::min(kMostHeld / shape_.vector, asked_or(Knob::Unroll, kMostHeld))));
    }
    shape_.unroll = asked_or(Knob::Unroll, shape_.persistent ? needed : std::min<std::int64_t>(needed, 4));
    if (mixed) {
      // Each pack has running results of its own, so more packs leave room for fewer resident threads.
      const std::int64_t blocks = resident_threads() / shape_.block / power_of_two(shape_.unroll, 4);
      const std::int64_t useful = ceil_div(body_.rows, std::int64_t{4} * shape_.tile);
      shape_.split = asked_or(Knob::Split, std::clamp<std::int64_t>(std::min(blocks, useful), 1, 4096));
    }
    return std::nullopt;
  }

  std::optional<Refusal> choose_stages() {
    if (!keeps_columns()) return std::nullopt;
    const bool has_ring = !ring_loads(body_, shape_).empty();
    if (asked(Knob::NumStages)) {
      shape_.stages = request_.at(Knob::NumStages);
      if (has_ring) return std::nullopt;
      return refusal("has no load of 4 or more aligned bytes a thread, which cp.async needs");
    }
    // A mixed kernel waits at a barrier in every row, so it needs the next rows to be on their way.
    if (has_ring && shape_.family == Family::Mixed &&
        body_.rows >= std::int64_t{8} * shape_.tile * shape_.split) {
      shape_.stages = 3;
      while (shape_.stages > 0 && lay_out_shared(body_, shape_).bytes > target_.shared_bytes_per_block / 3)
        --shape_.stages;
    }
    return std::nullopt;
  }

  std::optional<Refusal> why_too_much_shared() const {
    const SharedLayout layout = lay_out_shared(body_, shape_);
    if (layout.bytes <= target_.shared_bytes_per_block) return std::nullopt;
    Refusal why{Rule::SharedMemory};
    std::vector<std::string> parts;
    if (layout.ring_bytes > 0) {
      parts.push_back(fmt::format("{} of {}", counted(shape_.stages, "stage"),
                                  format_bytes(layout.ring_bytes / shape_.stages)));
    }
    for (const auto& [id, area] : layout.areas) {
      if (!body_.values[id].shared) continue;
      why.culprits.push_back(body_.values[id].node);
      parts.push_back(
          fmt::format("{} for '{}'", format_bytes(area.bytes), graph_[body_.values[id].node].name));
    }
    why.why = fmt::format("needs {} of shared memory{}, and a block has {}", format_bytes(layout.bytes),
                          parts.empty() ? "" : " (" + join(parts, ", ") + ")",
                          format_bytes(target_.shared_bytes_per_block));
    return why;
  }

  const Graph& graph_;
  const Body& body_;
  const ShapeRequest& request_;
  const Target& target_;
  std::vector<Stream> streams_;
  LaunchShape shape_;
  std::int64_t packs_ = 0;  // in a row
};

}  // namespace

std::string_view name_of(Family family) {
  constexpr std::array kNames{"pointwise", "tiled", "row", "column", "mixed"};
  return kNames[static_cast<std::size_t>(family)];
}

Family family_of(const Body& body) {
  if (reduces_columns(body)) return reduces_rows(body) ? Family::Mixed : Family::Column;
  if (reduces_rows(body)) return Family::Row;
  return body.rows > 1 ? Family::Tiled : Family::Pointwise;
}

Lanes lanes_of(const Body& body, const LaunchShape& shape) {
  return {body, shape.vector, shape.family == Family::Row};
}

std::vector<Knob> knobs_of(Family family) {
  if (family == Family::Tiled) return {Knob::Block, Knob::Vector, Knob::Tile};
  std::vector<Knob> knobs{Knob::Block, Knob::Vector, Knob::Unroll};
  if (family == Family::Pointwise) return knobs;
  knobs.insert(knobs.end(), {Knob::Tile, Knob::Split});
  if (family == Family::Row) {
    knobs.insert(knobs.end(), {Knob::Persistent, Knob::Cluster});
  } else {
    knobs.push_back(Knob::NumStages);
  }
  return knobs;
}

std::string value_of(const LaunchShape& shape, Knob knob) {
  switch (knob) {
    case Knob::Block: return std::to_string(shape.block);
    case Knob::Vector: return std::to_string(shape.vector);
    case Knob::Unroll: return std::to_string(shape.unroll);
    case Knob::Tile: return std::to_string(shape.tile);
    case Knob::Cluster: return std::to_string(shape.cluster);
    case Knob::Split: return std::to_string(shape.split);
    case Knob::NumStages: return shape.stages == 0 ? "none" : std::to_string(shape.stages);
    case Knob::Persistent: return shape.persistent ? "on" : "off";
    default: throw InternalError(fmt::format("{} is not part of a launch shape", name_of(knob)));
  }
}

std::optional<Refusal> why_out_of_range(Knob knob, int value) {
  struct Range {
    Knob knob;
    int least;
    int most;
    bool power_of_two;
  };
  constexpr std::array kRanges{Range{Knob::Block, kWarp, kLargestBlock, true},
                               Range{Knob::Vector, 1, 16, true},
                               Range{Knob::Unroll, 1, 16, false},
                               Range{Knob::Tile, 1, kLargestBlock, true},
                               Range{Knob::Cluster, 1, kLargestCluster, true},
                               Range{Knob::Split, 1, 4096, false},
                               Range{Knob::NumStages, 1, 8, false}};
  const auto* range = std::ranges::find(kRanges, knob, &Range::knob);
  if (range == kRanges.end()) return std::nullopt;
  const bool in_form = !range->power_of_two || std::has_single_bit(static_cast<unsigned>(value));
  if (value >= range->least && value <= range->most && in_form) return std::nullopt;
  return refusal(fmt::format("takes for {} a {} from {} to {}", name_of(knob),
                             range->power_of_two ? "power of two" : "number", range->least, range->most));
}

std::variant<LaunchShape, Refusal> choose_shape(const Graph& graph, const Body& body,
                                                const ShapeRequest& request, const Target& target) {
  return ShapeChooser(graph, body, request, target).run();
}

std::optional<Refusal> why_no_shape(const Graph& graph, const Body& body) {
  if (family_of(body) != Family::Mixed) return std::nullopt;
  std::array<NodeId, 2> culprits{};
  std::int64_t results = 0;
  for (const Value& value : body.values) {
    if (value.kind != ValueKind::Reduce) continue;
    culprits[static_cast<int>(value.down_columns)] = value.node;
    if (value.down_columns) results += body.columns;
  }
  if (results <= kMostMixedResults && body.columns <= kMostMixedResults / 4) return std::nullopt;
  return Refusal{
      Rule::TooLarge,
      {culprits[0], culprits[1]},
      fmt::format(
          "to reduce rows for '{}' and columns for '{}' in one pass, a block must hold a row of {} and {} "
          "running results, which its registers cannot",
          graph[culprits[0]].name, graph[culprits[1]].name, body.columns, results)};
}

std::optional<std::string> why_shape_is_slow(const Body& body, const Target& target) {
  const Family family = family_of(body);
  const bool is_large = body.rows * body.columns >= 1 << 20;
  if (family == Family::Mixed && is_large && body.columns < 128) {
    return fmt::format("would give a whole warp to each row of only {} elements", body.columns);
  }
  if (family == Family::Row && is_large && !can_split(body) && body.rows < target.multiprocessors / 2 &&
      body.columns > 1 << 17) {
    return fmt::format("could not split its {} of {} elements, and would leave most of the GPU idle",
                       counted(body.rows, "row"), body.columns);
  }
  return std::nullopt;
}

}  // namespace fusescope

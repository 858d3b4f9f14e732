// The launch shape of a row or mixed kernel.

#include <fmt/core.h>

#include <algorithm>

#include "engine/schedule/shape_draft.h"
#include "engine/schedule/shared_memory.h"
#include "engine/support/numbers.h"

namespace fusescope {
namespace {

constexpr std::int64_t kMostBlocks = (std::int64_t{1} << 31) - 1;
constexpr int kMostHeld = 128;  // elements of a row in one thread's registers
/// A block waits for its whole share of a row before it stores any. With shares this small, a multiprocessor
/// has enough blocks for some to load while others store.
constexpr std::int64_t kBlockShareBytes = 32768;

class RowShapeChooser {
 public:
  explicit RowShapeChooser(ShapeDraft& draft)
      : draft_(draft),
        body_(draft.body),
        shape_(draft.shape),
        is_mixed_(shape_.family == Family::Mixed),
        has_passes_(pass_count(body_) > 1),
        row_bytes_(std::max<std::int64_t>(draft.loaded_bytes(), shape_.vector) * draft.vectors),
        stages_row_(!is_mixed_ && has_passes_ && row_bytes_ > kBlockShareBytes + kBlockShareBytes / 8 &&
                    draft.asked_or(Knob::Persistent, 0) == 0 && draft.asked_or(Knob::Tile, 1) == 1) {}

  std::optional<Refusal> run() {
    shape_.split = is_mixed_ ? 1 : draft_.asked_or(Knob::Split, default_split());
    shape_.cluster = draft_.asked_or(Knob::Cluster, default_cluster());
    if (auto why = why_not_spread()) return why;
    if (auto why = choose_threads()) return why;
    if (auto why = choose_holding()) return why;
    if (is_mixed_) choose_mixed_split();
    return std::nullopt;
  }

 private:
  std::int64_t multiprocessors() const { return draft_.target.multiprocessors; }

  int default_split() const {
    if (!can_split(body_) || body_.rows >= 2 * multiprocessors() || draft_.vectors < 4096) return 1;
    if (draft_.asked_or(Knob::Persistent, 0) == 1 || draft_.asked_or(Knob::Tile, 1) > 1 ||
        draft_.asked_or(Knob::Cluster, 1) > 1)
      return 1;
    return static_cast<int>(
        std::clamp<std::int64_t>(draft_.resident_threads() / 256 / body_.rows, 1, draft_.vectors / 1024));
  }

  // A row that several passes go through is worth spreading over a cluster, so that it is read only once.
  int default_cluster() const {
    if (!stages_row_ || draft_.target.architecture < 90) return 1;
    return power_of_two(ceil_div(row_bytes_, kBlockShareBytes + kBlockShareBytes / 8), kLargestCluster);
  }

  std::optional<Refusal> why_not_spread() const {
    if (!reduces_rows(body_) && shape_.split * shape_.cluster > 1)
      return shape_refusal("has no reduction for several blocks to share");
    if (shape_.split > 1 && !can_split(body_)) {
      return shape_refusal(
          "goes through each row again with a reduction's result, so it cannot leave the reduction to a "
          "second kernel");
    }
    if (shape_.split > 1 && body_.rows * shape_.split > kMostBlocks) {
      return shape_refusal(
          fmt::format("would need {} blocks for each of {} rows, and a launch has at most {}", shape_.split,
                      body_.rows, kMostBlocks));
    }
    if (shape_.cluster > 1 && draft_.target.architecture < 90)
      return shape_refusal(
          fmt::format("cannot use clusters on sm_{}; they need sm_90", draft_.target.architecture));
    if (shape_.cluster > 1 && shape_.split > 1)
      return shape_refusal("cannot both split a row and give it a cluster");
    return std::nullopt;
  }

  int default_threads() const {
    const std::int64_t vectors = ceil_div(draft_.vectors, std::int64_t{shape_.cluster} * shape_.split);
    if (stages_row_) return std::max(256, power_of_two(row_bytes_ / shape_.cluster / 256, 512));
    const int least = is_mixed_ || shape_.cluster > 1 || shape_.split > 1 ? kWarp : 1;
    const bool few_rows = body_.rows * shape_.split * shape_.cluster < 2 * multiprocessors();
    std::int64_t each = draft_.load_streams() > 1 && draft_.loaded_bytes() > 16 && vectors > 128 ? 2 : 4;
    // A mixed kernel has a ring for its loads, and needs its registers for running results.
    if (is_mixed_ && vectors > 128) each = std::max(4 / shape_.vector, 1);
    if (few_rows) each = 1;
    if (vectors <= kWarp) {
      const bool is_large = body_.rows * vectors >= 8 * draft_.resident_threads();
      return std::max(least, power_of_two(is_large && vectors > 2 ? ceil_div(vectors, 2) : vectors, kWarp));
    }
    const bool streams_once =
        !has_passes_ && !is_mixed_ && !few_rows && draft_.asked_or(Knob::Persistent, 0) == 0;
    return std::max(kWarp, power_of_two(ceil_div(vectors, draft_.asked_or(Knob::Unroll, each)),
                                        streams_once ? 256 : kLargestBlock));
  }

  std::optional<Refusal> choose_threads() {
    const bool one_row = shape_.cluster > 1 || shape_.split > 1;
    int threads = default_threads();
    if (draft_.asked(Knob::Tile)) {
      shape_.tile = draft_.request.at(Knob::Tile);
      if (shape_.tile > 1) threads = std::min({threads, kWarp, kLargestBlock / shape_.tile});
      shape_.block = draft_.asked_or(Knob::Block, std::max(threads * shape_.tile, kWarp));
    } else {
      const int filled = std::max(kWarp, power_of_two(body_.rows * threads, 256));
      shape_.block = draft_.asked_or(Knob::Block, threads <= kWarp && !one_row ? filled : threads);
      shape_.tile = threads <= kWarp && !one_row ? shape_.block / threads : 1;
    }
    threads = shape_.block / shape_.tile;
    if (shape_.tile == 1) return std::nullopt;
    if (one_row)
      return shape_refusal("spreads each row over several blocks, so a block cannot hold several rows");
    if (threads < 1 || threads > kWarp || (is_mixed_ && threads != kWarp)) {
      return shape_refusal(
          fmt::format("cannot put {} rows in a block of {}: rows that share a block get {} warp each",
                      shape_.tile, shape_.block, is_mixed_ ? "one" : "at most one"));
    }
    return std::nullopt;
  }

  std::optional<Refusal> choose_holding() {
    const std::int64_t needed = ceil_div(draft_.vectors, shape_.threads_per_row());
    const int usual = draft_.asked_or(Knob::Unroll, std::max(4, 16 / shape_.vector));
    const bool fits = shape_.split == 1 && needed <= std::min(usual, kMostHeld / shape_.vector);
    shape_.persistent = draft_.asked_or(Knob::Persistent, static_cast<int>(fits || is_mixed_)) == 1;
    if (!shape_.persistent) {
      shape_.unroll = draft_.asked_or(Knob::Unroll, std::min(needed, draft_.vectors_in_registers(4)));
      if (has_passes_) choose_staging(ceil_div(needed, shape_.unroll));
      return std::nullopt;
    }
    if (shape_.split > 1) return shape_refusal("cannot both split a row and hold all of it");
    const int room = std::min(kMostHeld / shape_.vector, draft_.asked_or(Knob::Unroll, kMostHeld));
    if (needed > room) {
      return shape_refusal(
          fmt::format("needs {} vectors of {} in each of {} threads to hold a row, and has room for {}",
                      needed, shape_.vector, shape_.threads_per_row(), room));
    }
    shape_.unroll = draft_.asked_or(Knob::Unroll, needed);
    return std::nullopt;
  }

  // As many iterations as fit beside a second block, which loads while this one stores. L2 serves the rest.
  void choose_staging(std::int64_t iterations) {
    if (draft_.asked(Knob::NumStages) || ring_loads(body_, shape_).empty()) return;
    const std::int64_t room = draft_.target.shared_bytes_per_block;
    shape_.stages = static_cast<int>(std::min<std::int64_t>(iterations, kMostStages));
    const std::int64_t share = body_.rows * shape_.cluster > multiprocessors() ? room / 2 - 512 : room;
    while (shape_.stages > 0 && lay_out_shared(body_, shape_).bytes > share) --shape_.stages;
  }

  // Each vector has running results of its own, so more vectors leave room for fewer resident threads.
  void choose_mixed_split() {
    const std::int64_t held = std::int64_t{shape_.unroll} * shape_.vector;
    const std::int64_t blocks = draft_.resident_threads() / shape_.block / power_of_two(held / 8, 4);
    const std::int64_t useful = ceil_div(body_.rows, std::int64_t{4} * shape_.tile);
    shape_.split = draft_.asked_or(Knob::Split, std::clamp<std::int64_t>(std::min(blocks, useful), 1, 4096));
  }

  ShapeDraft& draft_;
  const Body& body_;
  LaunchShape& shape_;
  bool is_mixed_;
  bool has_passes_;
  std::int64_t row_bytes_;  // loaded
  bool stages_row_;         // The row is too long for one block's registers, and is needed again.
};

}  // namespace

std::optional<Refusal> choose_row_shape(ShapeDraft& draft) { return RowShapeChooser(draft).run(); }

}  // namespace fusescope

#include "profiler/device/probes.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>

#include "engine/reference/numbers.h"
#include "profiler/device/device.h"

namespace fusescope {
namespace {

void count_in(CellTally& tally, double x) {
  if (!std::isfinite(x)) {
    ++(std::isnan(x) ? tally.nan : tally.infinite);
    return;
  }
  if (tally.finite++ == 0) tally.origin = tally.min = tally.max = x;
  tally.min = std::min(tally.min, x);
  tally.max = std::max(tally.max, x);
  tally.sum += x - tally.origin;
  tally.squares += (x - tally.origin) * (x - tally.origin);
}

}  // namespace

std::vector<Digest> Device::digests(std::span<const ByteRange> ranges) {
  std::vector<Digest> all;
  for (const ByteRange& range : ranges) {
    std::string bytes(range.bytes, '\0');
    download(std::as_writable_bytes(std::span(bytes)), range.first);
    all.push_back(std::hash<std::string_view>()(bytes));
  }
  return all;
}

std::vector<CellTally> Device::tally(const CellGrid& grid) {
  std::vector<CellTally> tallies(grid.cells_down * grid.cells_across);
  std::vector<std::byte> row(grid.columns * size_of(grid.dtype));
  const reference::Elements elements{row.data(), grid.dtype, false};
  for (std::int64_t y = 0; y < grid.rows; ++y) {
    download(row, grid.first + y * std::ssize(row));
    for (std::int64_t x = 0; x < grid.columns; ++x) {
      count_in(
          tallies[y * grid.cells_down / grid.rows * grid.cells_across + x * grid.cells_across / grid.columns],
          reference::load_real_as(elements, x, DType::F64).value);
    }
  }
  return tallies;
}

}  // namespace fusescope

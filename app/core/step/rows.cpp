#include <algorithm>
#include <map>
#include <tuple>

#include "app/core/step/step_report.h"
#include "engine/program/work.h"

namespace fusescope::step {
namespace {

class RowTable {
 public:
  /// `count` runs of a kernel that take `time_us` of the work. Rows with another `key` stay apart.
  void add(const std::string& name, const std::string& what, const std::string& key, const Work& work,
           int index, double count, double time_us, std::optional<double> ours_us) {
    const auto [entry, is_new] = positions_.try_emplace({name, key}, rows_.size());
    if (is_new) rows_.push_back({.name = name, .what = what, .limit_us = 0, .ours_us = 0});
    Row& row = rows_[entry->second];
    const double share = work.time_us > 0 ? time_us / work.time_us : 1;

    row.count += count;
    row.time_us += time_us;
    row.limit_us = row.limit_us.value_or(0) + share * work.limit_us.value_or(work.time_us);
    row.ours_us = row.ours_us && ours_us ? std::optional(*row.ours_us + *ours_us) : std::nullopt;
    unlimited_us_.resize(rows_.size());
    if (!work.limit_us) unlimited_us_[entry->second] += time_us;
    if (row.work.empty() || row.work.back() != index) row.work.push_back(index);
  }

  std::vector<Row> sorted(const Report& report) && {
    constexpr double kMostUnlimited = 0.1;
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      Row& row = rows_[i];
      if (unlimited_us_[i] >= kMostUnlimited * row.time_us) row.limit_us.reset();
      if (row.ours_us == 0) row.ours_us.reset();
      std::ranges::stable_sort(row.work, std::greater(), [&](int work) { return report.work[work].time_us; });
    }
    std::ranges::stable_sort(rows_, std::greater(), &Row::time_us);
    return std::move(rows_);
  }

 private:
  std::vector<Row> rows_;
  std::vector<double> unlimited_us_;  // by row
  std::map<std::pair<std::string, std::string>, std::size_t> positions_;
};

// One of cuBLAS's kernels serves many shapes, which a reader wants apart. Layers that share a kernel are
// together.
void add_by_kernel(RowTable& table, const Work& work, int index) {
  for (const KernelTime& kernel : work.kernels) {
    const bool only_clears = kernel.name.starts_with("Memset");
    const std::string what = only_clears ? "" : work.what;
    const std::string key = fmt::format("{} {}", only_clears ? -1 : work.origin.graph.value_or(-1),
                                        work.kind == WorkKind::Generated ? "" : what);
    // Our time is for the whole call, and stands beside its main kernel.
    const bool is_main = &kernel == work.kernels.data();
    // A trace has one name for all the kernels that we generate.
    table.add(kernel.name == kKernelEntry ? work.name : kernel.name, what, key, work, index, kernel.count,
              kernel.time_us, is_main ? work.ours_us : std::nullopt);
  }
}

// For work whose module or line is not known.
std::string stand_in_name(const Report& report, const Work& work, std::string_view missing) {
  if (work.kind == WorkKind::Unattributed) return "(unattributed)";
  if (!work.region.empty()) return fmt::format("({})", work.region);
  if (!work.origin.graph) return "(outside the graphs)";
  return fmt::format("(no {} in {})", missing, report.graphs[*work.origin.graph].title);
}

}  // namespace

std::vector<Row> rows_of(const Report& report, Grouping grouping) {
  RowTable table;
  for (int index = 0; index < std::ssize(report.work); ++index) {
    const Work& work = report.work[index];
    const Origin& origin = work.origin;
    double count = 0;
    for (const KernelTime& kernel : work.kernels) count += kernel.count;
    if (grouping == Grouping::Kernel) {
      add_by_kernel(table, work, index);
    } else if (grouping == Grouping::Module) {
      const std::string name =
          origin.module.empty() ? stand_in_name(report, work, "submodule") : origin.module;
      table.add(name, "", "", work, index, count, work.time_us, work.ours_us);
    } else {
      const std::string name =
          origin.source.file.empty() ? stand_in_name(report, work, "line") : place_of(origin.source);
      table.add(name, origin.source.code, origin.source.file, work, index, count, work.time_us, work.ours_us);
    }
  }
  return std::move(table).sorted(report);
}

}  // namespace fusescope::step

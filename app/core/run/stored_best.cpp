#include "app/core/run/stored_best.h"

#include <filesystem>

#include "engine/compile.h"
#include "profiler/measure/time_text.h"

namespace fusescope {

std::string store_path(const std::string& option) { return option.empty() ? default_store_path() : option; }

std::optional<Store> open_store_if_any(const std::string& option) {
  const std::string path = store_path(option);
  std::error_code error;
  if (!std::filesystem::exists(path, error) && !error) return std::nullopt;
  return Store(path);
}

std::optional<StoredBest> find_stored_best(const Document& document, const OpenOptions& options,
                                           const DeviceInfo& device) {
  std::optional<Store> store = open_store_if_any(options.store);
  if (!store) return std::nullopt;
  return store->best_schedule({document.graph_hash, device.name, device.ranks, options.cache});
}

std::optional<StoredBest> find_offer(const Document& document, const OpenOptions& options,
                                     const DeviceInfo& device, const Program& program) {
  try {
    std::optional<StoredBest> best = find_stored_best(document, options, device);
    if (best) static_cast<void>(recompile(program, best->schedule));
    return best;
  } catch (const UserError&) {
    return std::nullopt;  // a store that fails is reported when a run is recorded
  }
}

std::string describe_measurement(const StoredBest& best, const Graph& graph) {
  return fmt::format("{}{}, measured on {} ({}{})", opaque_ops(graph).empty() ? "" : "at least ",
                     format_time(best.time_us), best.measured_at.substr(0, best.measured_at.find('T')),
                     best.origin, best.partly_checked ? "; partly checked" : "");
}

std::string nothing_better_than(std::string_view start, bool measured) {
  return fmt::format("Nothing tried {} than {}", measured ? "is faster" : "has a lower estimate", start);
}

std::string describe_schedule(const Schedule& schedule) {
  return schedule.decisions.empty() ? "the default schedule" : decisions_text(schedule);
}

}  // namespace fusescope

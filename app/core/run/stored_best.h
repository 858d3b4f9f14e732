#pragma once

#include "app/core/document/document.h"
#include "profiler/store/store.h"

namespace fusescope {

/// The store's file: `option`, or the default when that is empty. Throws UserError.
std::string store_path(const std::string& option);

/// Nothing when it has no file, as looking should not create one. Throws StoreError.
std::optional<Store> open_store_if_any(const std::string& option);

/// The store's best schedule for this graph, on this GPU and its ranks, with the options' cache mode.
/// Throws StoreError. The compiler may have changed since, and refuse it.
std::optional<StoredBest> find_stored_best(const Document& document, const OpenOptions& options,
                                           const DeviceInfo& device);

/// The same, for an offer that nobody asked for: nothing if the store fails, or if the schedule is refused
/// when `program`, which is the document's on that device, is recompiled with it.
std::optional<StoredBest> find_offer(const Document& document, const OpenOptions& options,
                                     const DeviceInfo& device, const Program& program);

/// "87.3 us, measured on 2025-03-01 (sweep 3)".
std::string describe_measurement(const StoredBest& best, const Graph& graph);

/// "Nothing tried is faster than START", which only a measurement can show.
std::string nothing_better_than(std::string_view start, bool measured);

/// Its decisions, or "the default schedule".
std::string describe_schedule(const Schedule& schedule);

}  // namespace fusescope

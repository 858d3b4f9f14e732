#include "profiler/trace/trace_builder.h"

#include <algorithm>
#include <tuple>

#include "engine/support/limits.h"
#include "engine/support/scan.h"

namespace fusescope::trace {
namespace {

constexpr double kLatestTime = 1e17;
constexpr double kLargestWhole = 1L << 53;
constexpr double kLargestBlock = 1L << 38;
constexpr double kLargestIndex = 1 << 30;
constexpr int kCudaDeviceType = 1;

int index_of(double number) { return static_cast<int>(std::clamp(number, -1.0, kLargestIndex)); }

double end_of(const Event& event) {
  if (event.start < 0 || event.start > kLatestTime || event.duration > kLatestTime)
    throw UserError(fmt::format("the event '{}' has no valid time", event.name.substr(0, 100)));
  return event.start + std::max(event.duration, 0.0);
}

}  // namespace

std::int64_t whole(double number) {
  return static_cast<std::int64_t>(std::clamp(number, -kLargestWhole, kLargestWhole));
}

void Event::clear() {
  for (std::string* text : {&category, &name, &thread, &shapes, &dtypes}) text->clear();
  start = duration = correlation = sequence = device = device_type = stream = -1;
  bytes = address = total = reserved = -1;
}

TraceBuilder::TraceBuilder(const std::string& file) : trace_{.file = file} { text_id(""); }

TextId TraceBuilder::text_id(const std::string& text) {
  if (const auto known = text_ids_.find(text); known != text_ids_.end()) return known->second;
  constexpr int kOverhead = 128;
  limits::kTraceTextBytes.check(text_bytes_ += 2 * std::ssize(text) + kOverhead);
  return text_ids_[text] = trace_.texts.add(text);
}

int TraceBuilder::thread_of(const Event& event) {
  if (!threads_.contains(event.thread)) text_id(event.thread);  // so that threads count towards the limit
  return threads_.try_emplace(event.thread, static_cast<int>(threads_.size())).first->second;
}

void TraceBuilder::add_allocation(const Event& event) {
  if (event.device_type != 0 && event.device_type != kCudaDeviceType) return;
  trace_.allocations.push_back({.time = end_of(event),
                                .thread = thread_of(event),
                                .device = event.device_type == 0 ? -1 : index_of(event.device),
                                .address = whole(event.address),
                                .bytes = whole(std::clamp(event.bytes, -kLargestBlock, kLargestBlock)),
                                .total = whole(event.total),
                                .reserved = whole(event.reserved)});
}

void TraceBuilder::add(const Event& event) {
  const std::string& category = event.category;
  if (category == "cpu_op" || category == "user_annotation") {
    trace_.ranges.push_back({event.start, end_of(event), text_id(event.name), text_id(event.shapes),
                             text_id(event.dtypes), thread_of(event), category != "cpu_op",
                             whole(event.sequence)});
  } else if (category == "cuda_runtime" || category == "cuda_driver") {
    trace_.api_calls.push_back(
        {event.start, end_of(event), text_id(event.name), thread_of(event), whole(event.correlation)});
  } else if (is_among(category, "kernel gpu_memcpy gpu_memset")) {
    trace_.gpu_events.push_back({event.start, end_of(event), text_id(event.name), index_of(event.device),
                                 index_of(event.stream), whole(event.correlation),
                                 whole(std::clamp(event.bytes, 0.0, kLargestBlock))});
  } else if (event.name == "[memory]") {
    add_allocation(event);
  } else {
    return;
  }
  limits::kTraceEvents.check(++events_);
}

Trace TraceBuilder::finish() && {
  trace_.threads = static_cast<int>(threads_.size());
  std::ranges::stable_sort(trace_.ranges, {},
                           [](const Range& each) { return std::pair(each.start, -each.end); });
  std::ranges::stable_sort(trace_.api_calls, {}, &ApiCall::start);
  std::ranges::stable_sort(trace_.gpu_events, {}, &GpuEvent::start);
  std::ranges::stable_sort(trace_.allocations, {}, &Allocation::time);
  return std::move(trace_);
}

}  // namespace fusescope::trace

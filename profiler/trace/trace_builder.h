#pragma once

#include <string>
#include <unordered_map>

#include "profiler/trace/trace.h"

namespace fusescope::trace {

/// The fields of one of a trace's events, with those of its "args". A number that is absent is -1.
struct Event {
  std::string category;
  std::string name;
  std::string thread;
  std::string shapes;
  std::string dtypes;
  double start = -1;
  double duration = -1;
  double correlation = -1;
  double sequence = -1;
  double device = -1;
  double device_type = -1;
  double stream = -1;
  double bytes = -1;
  double address = -1;
  double total = -1;
  double reserved = -1;

  /// Keeps the strings' memory.
  void clear();
};

/// Sorts events into a Trace.
class TraceBuilder {
 public:
  explicit TraceBuilder(const std::string& file);

  /// Throws UserError, with the cause alone.
  void add(const Event& event);
  Trace finish() &&;

 private:
  TextId text_id(const std::string& text);
  int thread_of(const Event& event);
  void add_allocation(const Event& event);

  Trace trace_;
  std::unordered_map<std::string, TextId> text_ids_;
  std::unordered_map<std::string, int> threads_;
  std::int64_t events_ = 0;
  std::int64_t text_bytes_ = 0;
};

/// The nearest whole number that sums of a trace's events cannot overflow with.
std::int64_t whole(double number);

}  // namespace fusescope::trace

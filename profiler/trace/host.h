// What the host was doing at each moment of a trace.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "profiler/trace/trace.h"

namespace fusescope::trace {

// The ranges that `capture` adds. docs/capture.md describes them.
inline constexpr std::string_view kStepMark = "fusescope::step";
inline constexpr std::string_view kGraphMark = "fusescope::graph ";
inline constexpr std::string_view kLineMark = "fusescope::line ";
inline constexpr std::string_view kModuleMark = "fusescope::module ";

inline constexpr int kNoRange = -1;

/// The ranges that are open, as positions in the trace's.
struct Context {
  int call = kNoRange;   ///< A compiled graph's call.
  int graph = kNoRange;  ///< The kGraphMark that names it.
  int op = kNoRange;     ///< The outermost op, within the call if there is one.
  int function =
      kNoRange;           ///< The innermost range that is none of these, such as a custom autograd function.
  int region = kNoRange;  ///< The innermost annotation, such as the optimizer's.
  int line = kNoRange;
  int module = kNoRange;
};

class Host {
 public:
  explicit Host(const Trace& trace);

  /// A backward op has the line and module of its forward op. Other work off the main thread has the line
  /// that the main thread is at.
  Context at(int thread, double time) const;
  const Context& inside(int range) const { return contexts_[range]; }

 private:
  struct Change {
    double time = 0;
    int innermost = kNoRange;
  };

  void open(int range, std::vector<int>& open_ranges);
  void close_until(double time, int thread, std::vector<int>& open_ranges);
  Context within(Context outer, int range);
  Context own_context(int thread, double time) const;

  const Trace& trace_;
  std::vector<Context> contexts_;
  std::vector<std::vector<Change>> changes_;  // by thread
  std::map<std::int64_t, Context> forward_ops_;
  int main_thread_ = -1;
};

/// Whether it is the name of a kernel that Inductor wrote.
bool is_generated(std::string_view name);

}  // namespace fusescope::trace

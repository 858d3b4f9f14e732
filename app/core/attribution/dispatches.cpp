#include "app/core/attribution/dispatches.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "engine/support/error.h"
#include "engine/support/scan.h"

namespace fusescope::step {
namespace {

using trace::kNoRange;

// On a GPU these launch nothing, so on the CPU they are no kernels either.
bool only_describes_memory(std::string_view op) {
  return is_among(
      after(op, "::"),
      "empty empty_like empty_strided as_strided view detach alias t transpose permute select slice "
      "squeeze unsqueeze expand _unsafe_view _reinterpret_tensor lift_fresh detach_ resize_ item "
      "is_nonzero result_type wait_tensor");
}

int busiest_gpu(const trace::Trace& trace) {
  std::map<int, double> times;
  for (const trace::GpuEvent& event : trace.gpu_events) times[event.device] += event.end - event.start;
  return std::ranges::max_element(times, {}, [](const auto& entry) { return entry.second; })->first;
}

std::vector<KernelRun> gpu_runs(const trace::Trace& trace) {
  std::unordered_map<std::int64_t, int> launches;
  for (int call = 0; call < std::ssize(trace.api_calls); ++call)
    launches.try_emplace(trace.api_calls[call].correlation, call);
  constexpr int kStreamsOfDevice = 1000;
  const int device = busiest_gpu(trace);
  std::vector<KernelRun> runs;
  for (const trace::GpuEvent& event : trace.gpu_events) {
    const auto launch = event.correlation < 0 ? launches.end() : launches.find(event.correlation);
    const int stream =
        event.stream +
        (event.device == device ? 0 : kStreamsOfDevice * (1 + event.device % kStreamsOfDevice));
    runs.push_back({event.start, event.end, event.name, stream, event.bytes,
                    launch == launches.end() ? -1 : launch->second});
  }
  return runs;
}

void add_gpu_dispatches(Activity& activity) {
  const std::vector<trace::ApiCall>& calls = activity.trace.api_calls;
  const auto launch_time = [&](int run) {
    const KernelRun& each = activity.runs[run];
    return each.api_call < 0 ? each.start : calls[each.api_call].start;
  };
  std::vector<int> order(activity.runs.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, launch_time);
  std::unordered_map<int, int> by_op;
  for (const int run : order) {
    const int call = activity.runs[run].api_call;
    const trace::Context context =
        call < 0 ? trace::Context() : activity.host.at(calls[call].thread, calls[call].start);
    const int next = static_cast<int>(activity.dispatches.size());
    const int dispatch = context.op == kNoRange ? next : by_op.try_emplace(context.op, next).first->second;
    if (dispatch == next)
      activity.dispatches.push_back(
          {.time = launch_time(run), .context = context, .was_launched = call >= 0});
    activity.dispatches[dispatch].runs.push_back(run);
    activity.runs[run].dispatch = dispatch;
  }
}

void add_cpu_dispatches(Activity& activity) {
  const trace::Trace& trace = activity.trace;
  for (int index = 0; index < std::ssize(trace.ranges); ++index) {
    const trace::Range& op = trace.ranges[index];
    if (activity.host.inside(index).op != index || only_describes_memory(trace[op.name])) continue;
    if (trace[op.name].starts_with("triton_")) {
      throw UserError(trace.file +
                      ": the trace has Triton's launches but no GPU kernels; record it with "
                      "ProfilerActivity.CUDA among its activities");
    }
    trace::Context context = activity.host.inside(index);
    context.line = activity.host.at(op.thread, op.start).line;
    const int position = static_cast<int>(activity.runs.size());
    activity.runs.push_back(
        {.start = op.start, .end = op.end, .name = op.name, .stream = op.thread, .dispatch = position});
    activity.dispatches.push_back({.time = op.start, .context = context, .runs = {position}});
  }
}

}  // namespace

std::string_view Activity::name_of(const Dispatch& dispatch) const {
  const std::string_view name =
      trace[dispatch.is_op() ? trace.ranges[dispatch.context.op].name : runs[dispatch.runs[0]].name];
  // Inductor's own C++ ranges start with their graph's number.
  return name.starts_with("graph_") && has(name, "_cpp_") ? name.substr(name.find("cpp_")) : name;
}

Activity activity_of(const trace::Trace& trace, const trace::Host& host) {
  Activity activity{.trace = trace, .host = host, .on_gpu = !trace.gpu_events.empty()};
  if (activity.on_gpu) {
    activity.device = busiest_gpu(trace);
    activity.runs = gpu_runs(trace);
    add_gpu_dispatches(activity);
  } else {
    add_cpu_dispatches(activity);
  }
  if (activity.runs.empty()) throw UserError(trace.file + ": the trace has no kernels and no ops");
  return activity;
}

bool is_communication(std::string_view kernel) {
  return kernel.starts_with("nccl") || kernel.starts_with("gloo:");
}

}  // namespace fusescope::step

#include <algorithm>
#include <map>

#include "app/core/attribution/attribution.h"
#include "app/core/step/origin.h"
#include "engine/inductor/folder.h"
#include "engine/program/work.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"
#include "profiler/trace/operands.h"

namespace fusescope::step {
namespace {

using trace::kNoRange;

// An eager product's, from the shapes in the trace. Its matrices come first, or after the bias.
std::optional<Demand> product_demand(std::string_view op, const std::vector<TensorType>& operands) {
  const std::size_t first = is_among(op, "addmm baddbmm") ? 1 : 0;
  if (!is_among(op, "mm bmm addmm baddbmm linear") || operands.size() < first + 2) return std::nullopt;
  const TensorType& a = operands[first];
  const TensorType& b = operands[first + 1];
  const auto columns = static_cast<double>(op == "linear" ? b.shape.front() : b.shape.back());
  const auto elements = static_cast<double>(element_count(a));
  const double results = elements / static_cast<double>(a.shape.back()) * columns;
  return Demand{(elements + static_cast<double>(element_count(b)) + results) * size_of(a.dtype),
                2 * elements * columns, a.dtype};
}

class WorkTable {
 public:
  WorkTable(const Attribution& attribution, Report& report)
      : attribution_(attribution),
        activity_(attribution.activity),
        trace_(activity_.trace),
        report_(report),
        roofs_(roofs_of(report.target, 0)),
        work_of_(activity_.dispatches.size(), kNoWork) {}

  std::vector<int> run() && {
    for (const GraphCall& call : attribution_.calls) add_call(call);
    for (int dispatch = 0; dispatch < std::ssize(work_of_); ++dispatch) {
      if (work_of_[dispatch] == kNoWork) add_outside(dispatch);
    }
    for (Work& work : report_.work) finish(work);
    for (StepGraph& graph : report_.graphs) graph.calls /= attribution_.steps.count();
    return std::move(work_of_);
  }

 private:
  void add_call(const GraphCall& call) {
    if (attribution_.steps.of_dispatch[call.dispatches[0]] == kNoStep) return;
    if (call.graph) ++report_.graphs[*call.graph].calls;
    bool has_begun = false;
    std::set<int> counted;
    for (std::size_t i = 0; i < call.dispatches.size(); ++i) {
      const int launch = call.graph ? call.alignment->launches[i] : kNoLaunch;
      has_begun = has_begun || launch != kNoLaunch;
      if (launch == kNoLaunch) {
        add_stray(call.dispatches[i], call.graph, has_begun);
      } else {
        add_launch(call.dispatches[i], *call.graph, launch, counted.insert(launch).second);
      }
    }
  }

  void add_launch(int dispatch, int graph, int launch, bool is_first) {
    const int caller = activity_.dispatches[dispatch].context.module;
    const auto [entry, is_new] = by_launch_.try_emplace(
        {graph, launch, caller == kNoRange ? trace::TextId() : trace_.ranges[caller].name},
        report_.work.size());
    if (is_new) {
      report_.work.push_back(work_for(graph, launch));
      const Origin outside = attribution_.origin_of(activity_.dispatches[dispatch].context);
      Origin& origin = report_.work.back().origin;
      move_to_caller(report_.graphs[graph], outside.module, origin);
      // A model of PyTorch's own modules has no line of the user's, but for the one that calls it.
      if (origin.source.file.empty()) origin.source = outside.source;
    }
    const GraphLaunch& launched = attribution_.candidates[graph].launches[launch];
    const bool has_limit = report_.graphs[graph].sizes_are_known && launched.family != Family::Collective &&
                           !launched.nodes.empty() && !launched.assists;
    add_runs(dispatch, entry->second, is_first,
             !has_limit ? std::nullopt : std::optional(is_first ? launched.demand : Demand()));
  }

  Work work_for(int graph, int launch) const {
    const GraphLaunch& launched = attribution_.candidates[graph].launches[launch];
    const bool is_generated = launched.family == Family::Generated;
    const std::string what = describe_nodes(*report_.graphs[graph].document->graph, launched.nodes,
                                            !is_generated && report_.graphs[graph].sizes_are_known);
    return {.kind = is_generated                            ? WorkKind::Generated
                    : launched.family == Family::Collective ? WorkKind::Collective
                                                            : WorkKind::Library,
            .name = launched.name,
            .what = launched.assists && !what.empty() ? "a copy or bias for " + what : what,
            .origin = origin_of(report_, graph, launched.nodes),
            .launch = launched.step,
            .limit_us = 0};
  }

  // Before its first launch, a call copies its inputs: to a CUDA graph's, or to align them.
  void add_stray(int dispatch, std::optional<int> graph, bool has_begun) {
    const std::string_view name = activity_.name_of(activity_.dispatches[dispatch]);
    const bool copies =
        graph && !has_begun && (has(name, "copy") || has(name, "clone") || has(name, "Memcpy"));
    Origin origin = attribution_.origin_of(activity_.dispatches[dispatch].context);
    origin.graph = graph;
    const bool is_ours = graph && report_.graphs[*graph].is_ours();
    const WorkKind kind = !is_ours               ? WorkKind::Unattributed
                          : name == kKernelEntry ? WorkKind::Generated
                                                 : WorkKind::Library;
    add_other(dispatch, {.kind = copies ? WorkKind::Copy : kind,
                         .name = std::string(name),
                         .what = copies ? "copies the graph's inputs" : "",
                         .origin = std::move(origin)});
  }

  void add_outside(int index) {
    if (attribution_.steps.of_dispatch[index] == kNoStep) return;
    const Dispatch& dispatch = activity_.dispatches[index];
    const trace::Context& context = dispatch.context;
    const bool has_function = !dispatch.is_op() && context.function != kNoRange;
    Work work{.kind = outside_kind(dispatch),
              .name = std::string(has_function ? trace_[trace_.ranges[context.function].name]
                                               : activity_.name_of(dispatch)),
              .origin = attribution_.origin_of(context),
              .region = context.region == kNoRange ? "" : trace_[trace_.ranges[context.region].name]};
    if (dispatch.is_op() || has_function) work.what = work.name;
    if (!work.region.empty()) work.what += (work.what.empty() ? "in " : " in ") + work.region;
    add_other(index, std::move(work));
  }

  WorkKind outside_kind(const Dispatch& dispatch) const {
    const auto kernel_of = [&](int run) -> std::string_view { return trace_[activity_.runs[run].name]; };
    const auto is_copy = [](std::string_view kernel) { return kernel.starts_with("Memcpy"); };
    if (std::ranges::any_of(dispatch.runs, is_communication, kernel_of)) return WorkKind::Collective;
    if (std::ranges::all_of(dispatch.runs, is_copy, kernel_of)) return WorkKind::Copy;
    const std::string_view name = activity_.name_of(dispatch);
    const trace::Context& context = dispatch.context;
    const bool is_placed =
        std::ranges::max({context.op, context.function, context.region, context.line}) != kNoRange;
    return !trace::is_generated(name) && (is_placed || has(name, "at::native")) ? WorkKind::Eager
                                                                                : WorkKind::Unattributed;
  }

  void add_other(int dispatch, Work work) {
    const Origin& origin = work.origin;
    const std::string key =
        fmt::format("{}\n{}\n{}\n{}\n{}:{}\n{}", name_of(work.kind), work.name, work.region, origin.module,
                    origin.source.file, origin.source.line, origin.graph.value_or(-1));
    const auto [entry, is_new] = by_key_.try_emplace(key, report_.work.size());
    work.limit_us = 0;
    if (is_new) report_.work.push_back(std::move(work));
    add_runs(dispatch, entry->second, true, eager_demand(activity_.dispatches[dispatch]));
  }

  std::optional<Demand> eager_demand(const Dispatch& dispatch) const {
    const KernelRun& first = activity_.runs[dispatch.runs[0]];
    if (dispatch.runs.size() == 1 && trace_[first.name].starts_with("Memcpy DtoD"))
      return Demand{.bytes = 2 * static_cast<double>(first.bytes)};
    if (!dispatch.is_op()) return std::nullopt;
    const trace::Range& op = trace_.ranges[dispatch.context.op];
    const std::string name = bare_op(trace_[op.name]);
    return has(name, "mm") || name == "linear" ? product_demand(name, trace::operands_of(trace_, op))
                                               : std::nullopt;
  }

  void add_runs(int dispatch, std::size_t position, bool counts, const std::optional<Demand>& demand) {
    work_of_[dispatch] = static_cast<int>(position);
    Work& work = report_.work[position];
    work.count += counts ? 1 : 0;
    bool tf32 = false;
    for (const int index : activity_.dispatches[dispatch].runs) {
      const KernelRun& run = activity_.runs[index];
      const auto [entry, is_new] = kernels_.try_emplace({position, run.name}, work.kernels.size());
      if (is_new) work.kernels.push_back({trace_[run.name]});
      ++work.kernels[entry->second].count;
      work.kernels[entry->second].time_us += run.end - run.start;
      tf32 = tf32 || has(trace_[run.name], "tf32") || has(trace_[run.name], "tensorop");
    }
    work.limit_us = work.limit_us && demand && report_.on_gpu
                        ? std::optional(*work.limit_us + least_us(roofs_, *demand, tf32))
                        : std::nullopt;
  }

  // A kernel that finds its tensors in L2 may beat the memory's rate.
  void finish(Work& work) {
    const double steps = attribution_.steps.count();
    work.count /= steps;
    for (KernelTime& kernel : work.kernels) {
      kernel.count /= steps;
      kernel.time_us /= steps;
      work.time_us += kernel.time_us;
    }
    std::ranges::stable_sort(work.kernels, std::greater(), &KernelTime::time_us);
    if (work.limit_us) work.limit_us = std::min(*work.limit_us / steps, work.time_us);
    report_.kernels_us += work.time_us;
    if (work.kind == WorkKind::Unattributed) report_.unattributed_us += work.time_us;
  }

  const Attribution& attribution_;
  const Activity& activity_;
  const trace::Trace& trace_;
  Report& report_;
  const Roofs roofs_;
  std::vector<int> work_of_;
  std::map<std::tuple<int, int, trace::TextId>, std::size_t> by_launch_;  // and by the calling module
  std::map<std::string, std::size_t> by_key_;
  std::map<std::pair<std::size_t, trace::TextId>, std::size_t> kernels_;
};

}  // namespace

void move_to_caller(const StepGraph& graph, const std::string& caller, Origin& origin) {
  std::string& module = origin.module;
  if (caller.empty()) return;
  if (module.empty()) {
    module = caller;
  } else if (!graph.module.empty() && (module + '.').starts_with(graph.module + '.')) {
    module.replace(0, graph.module.size(), caller);
  }
}

Origin Attribution::origin_of(const trace::Context& context) const {
  const auto text_after = [&](int range, std::string_view mark) {
    return range == kNoRange ? "" : activity.trace[activity.trace.ranges[range].name].substr(mark.size());
  };
  Origin origin{.module = text_after(context.module, trace::kModuleMark)};
  const std::string place = text_after(context.line, trace::kLineMark);
  const std::size_t colon = place.rfind(':');
  if (colon == std::string::npos ||
      !read_number(std::string_view(place).substr(colon + 1), origin.source.line))
    return origin;
  origin.source.file = place.substr(0, colon);
  if (const auto code = record.code.find(place); code != record.code.end()) origin.source.code = code->second;
  return origin;
}

std::vector<int> add_work(const Attribution& attribution, Report& report) {
  return WorkTable(attribution, report).run();
}

}  // namespace fusescope::step

// Time in which the GPU waits: for the host, or for other ranks.
#include <algorithm>

#include "app/core/findings/search.h"
#include "engine/support/safe_text.h"

namespace fusescope::step {
namespace {

// Of the step. The profiler's own cost is in the host's time, so a profiled step needs more.
constexpr double kLeastWaitShare = 0.1;
constexpr double kLeastProfiledWaitShare = 0.35;

// The line that calls the busiest graph is not always known, and then a line of that graph stands for it.
Origin origin_of_wait(const Report& report, const Idle& idle) {
  if (!idle.source.file.empty()) return {.source = idle.source};
  const auto placed =
      std::ranges::find_if(report.work, [](const Work& work) { return !work.origin.source.file.empty(); });
  return placed == report.work.end() ? Origin() : Origin{.source = placed->origin.source};
}

Finding wait_finding(const Report& report, IdleCause cause) {
  if (cause == IdleCause::DataLoading) {
    return {.title = "The step waits for the data loader",
            .remedy = fmt::format("DataLoader(dataset, num_workers=8, persistent_workers=True{})",
                                  report.on_gpu ? ", pin_memory=True" : ""),
            .advice = "Workers prepare the next batches while the step runs."};
  }
  if (cause == IdleCause::Synchronise) {
    return {.title = "The host waits for the GPU in every step, and then the GPU waits for the host",
            .remedy = "total += loss.detach()  # and total.item() every 100 steps",
            .advice =
                "Reading a tensor's value, or copying from pageable memory, waits for all queued kernels. Do "
                "it less often."};
  }
  if (report.uses_cuda_graphs || cause == IdleCause::EagerLaunches) {
    return {.title = "The step waits for the host, which runs Python outside the compiled graphs",
            .remedy = "step = torch.compile(step, mode=\"reduce-overhead\")",
            .advice =
                "Compile the whole step, with the loss and the optimizer, or give each step a larger batch."};
  }
  return {.title = "The step waits for the host, which launches kernels more slowly than the GPU runs them",
          .remedy = "torch.compile(model, mode=\"reduce-overhead\")",
          .advice =
              "It launches each graph as one CUDA graph. The sizes must stay the same, and the graph keeps "
              "its memory."};
}

// Launching in and outside the graphs is one wait, named for the larger part.
std::vector<Idle> host_waits(const Report& report) {
  std::vector<Idle> waits;
  const auto launches = [](const Idle& idle) {
    return idle.cause == IdleCause::GraphLaunches || idle.cause == IdleCause::EagerLaunches;
  };
  for (const Idle& idle : report.idle) {
    const auto earlier = std::ranges::find_if(waits, launches);
    if (launches(idle) && earlier != waits.end()) {
      earlier->time_us += idle.time_us;
    } else if (idle.cause != IdleCause::BetweenKernels && idle.cause != IdleCause::Unexplained) {
      waits.push_back(idle);
    }
  }
  return waits;
}

void find_host_waits(Search& search, double step_us) {
  const Report& report = search.report;
  double kernels = 0;
  for (const Work& work : report.work) {
    for (const KernelTime& kernel : work.kernels) kernels += kernel.count;
  }
  for (const Idle& idle : host_waits(report)) {
    // The profiler makes the launch of a CUDA graph many times slower.
    const bool may_be_the_profilers = report.step_is_profiled && report.uses_cuda_graphs;
    if ((!report.on_gpu || may_be_the_profilers) && idle.cause != IdleCause::DataLoading) continue;
    if (idle.time_us < step_us * (report.step_is_profiled ? kLeastProfiledWaitShare : kLeastWaitShare))
      continue;
    Finding finding = wait_finding(report, idle.cause);
    finding.kind = "host-bound";
    finding.origin = origin_of_wait(report, idle);
    finding.evidence = fmt::format(
        "The step takes {}, and its {:.0f} kernels {}. For {} nothing runs for this reason{}.",
        format_duration(step_us), kernels, format_duration(report.busy_us), format_duration(idle.time_us),
        report.step_is_profiled ? ", with the profiler on, which slows the host" : "");
    finding.gain_us = idle.time_us;
    search.add(std::move(finding), {});
  }
}

void find_rank_waits(Search& search) {
  const std::vector<RankSummary>& ranks = search.report.ranks;
  WorkSet collectives;
  for (auto& [line, work] :
       search.by_line([](const Work& each) { return each.kind == WorkKind::Collective; }))
    collectives.merge(work);
  // Any other rank's collectives also hold its wait for the slowest.
  const RankSummary& slowest = *std::ranges::find(ranks, search.report.slowest_rank, &RankSummary::rank);
  const bool is_in_graph =
      std::ranges::any_of(collectives, [&](int work) { return search.report.work[work].launch.has_value(); });
  if (slowest.exposed_us > kLeastWaitShare * slowest.step_us) {
    search.add(
        {.kind = "exposed-communication",
         .title = "Other kernels do not hide the collectives",
         .evidence =
             fmt::format("On the slowest rank they take {}, and no other kernel hides {} of that.",
                         format_duration(slowest.communication_us), format_duration(slowest.exposed_us)),
         .remedy = is_in_graph
                       ? "torch._inductor.config.reorder_for_compute_comm_overlap = True"
                       : "DistributedDataParallel(model, bucket_cap_mb=8, gradient_as_bucket_view=True)",
         .advice = is_in_graph ? "Inductor then moves independent kernels beside the collectives."
                               : "Smaller buckets start sooner. With FSDP, prefetch the next layer. A larger "
                                 "batch a rank also lowers the share.",
         .gain_us = std::min(slowest.exposed_us, slowest.compute_us)},
        collectives);
  }
  const double wait = std::ranges::max(ranks, {}, &RankSummary::exposed_us).exposed_us - slowest.exposed_us;
  if (wait <= kLeastWaitShare * slowest.step_us) return;
  search.add({.kind = "slow-rank",
              .title = fmt::format("The other ranks wait for rank {}", slowest.rank),
              .evidence = fmt::format("One spends {} longer in its collectives than rank {} does.",
                                      format_duration(wait), slowest.rank),
              .remedy = fmt::format("fusescope report {} --rank {}", shell_quoted(search.report.source),
                                    std::ranges::max(ranks, {}, &RankSummary::exposed_us).rank),
              .advice = "Compare that rank's rows with the slowest's. Usual causes are longer sequences, a "
                        "slower GPU, and logging on one rank.",
              .gain_us = wait},
             collectives);
}

}  // namespace

void find_waits(Search& search) {
  const double step_us = search.report.step_us.value_or(0);
  if (step_us <= 0) return;
  find_host_waits(search, step_us);
  if (!search.report.ranks.empty()) find_rank_waits(search);
}

}  // namespace fusescope::step

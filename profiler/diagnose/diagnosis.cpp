#include "profiler/diagnose/diagnosis.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/program/roofs.h"
#include "engine/support/text.h"
#include "profiler/measure/time_text.h"

namespace fusescope {
namespace {

/// Of the copy bandwidth. Few kernels with a reduction get closer.
constexpr double kNearLimit = 0.85;
/// An empty kernel takes 1 to 2 us, and one round trip to memory about as long again.
constexpr double kShortUs = 4;
constexpr double kStartUs = 2.5;
/// With fewer threads on a multiprocessor than this, its loads cannot cover memory's latency.
constexpr std::int64_t kFewThreads = 128;
// These three are shares of the bytes that it must move.
constexpr double kMuchSpilling = 0.1;
constexpr double kMuchWaste = 0.4;
constexpr double kNoticeable = 0.15;

constexpr double kMuchRereading = 1.25;
constexpr double kMuchRereadingFromL2 = 1.7;
/// A vector of 32 bytes takes two loads that each use half of a sector, and L1 serves the second.
constexpr double kPoorEfficiency = 0.45;
constexpr double kManyConflicts = 0.3;  // of the wavefronts
constexpr double kBusyIssuing = 0.6;
constexpr double kMainStall = 0.3;

struct BottleneckNames {
  std::string_view name;
  std::string_view title;
};
constexpr std::array<BottleneckNames, 14> kBottleneckNames{{{"at_limit", "at the limit"},
                                                            {"extra_traffic", "needless traffic"},
                                                            {"rereads", "reads again"},
                                                            {"spills", "spills"},
                                                            {"few_blocks", "too few blocks"},
                                                            {"uncoalesced", "uncoalesced"},
                                                            {"launch_bound", "launch-bound"},
                                                            {"bank_conflicts", "bank conflicts"},
                                                            {"instructions", "instruction-bound"},
                                                            {"latency", "latency-bound"},
                                                            {"products", "matrix products"},
                                                            {"library", "library call"},
                                                            {"collective", "collective"},
                                                            {"unknown", "not known"}}};

std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }
std::string counted_bytes(double bytes) { return format_bytes(std::llround(bytes)); }

struct Finding {
  Bottleneck bottleneck;
  std::string sentence;
};

/// The rules for one generated kernel. Each gives a finding only when the figures bear it out.
class KernelRules {
 public:
  KernelRules(const Program& program, int index, const Target& target, const RunResult& result)
      : launch_(program.launches[index]),
        target_(target),
        facts_(result.kernels.at(index)),
        time_us_(result.measurement->launches.at(index).median),
        bytes_(static_cast<double>(launch_.facts.bytes)),
        limit_us_(bytes_ / target.copy_bytes_per_us) {
    if (result.counters && !result.counters->launches.empty())
      counters_ = result.counters->launches.at(index);
    std::int64_t written = 0;
    for (const BufferId buffer : launch_.writes) written += program.buffers[buffer].bytes;
    read_bytes_ = std::max(0.0, bytes_ - static_cast<double>(written));
  }

  double room_us() const { return std::max(0.0, time_us_ - limit_us_); }

  /// A cause comes before its effects: spills and scattered accesses also show as extra reads, and too few
  /// blocks as waiting.
  Finding first_finding() const {
    for (const auto rule :
         {&KernelRules::at_limit, &KernelRules::launch_bound, &KernelRules::spills, &KernelRules::few_blocks,
          &KernelRules::uncoalesced, &KernelRules::rereads_dram, &KernelRules::bank_conflicts,
          &KernelRules::instructions, &KernelRules::rereads_l2, &KernelRules::latency}) {
      if (std::optional<Finding> finding = (this->*rule)()) return std::move(*finding);
    }
    return {Bottleneck::Unknown,
            fmt::format("It runs at {} of its limit of {}, and only hardware counters could say why.",
                        percent(limit_us_ / time_us_), format_time(limit_us_))};
  }

  /// For a call that is mostly matrix products, whoever runs it.
  Finding products(const Roofs& roofs, Pipe pipe) const {
    const LaunchFacts& call = launch_.facts;
    const bool by_library = call.is_library_kernel() && facts_.fallback.empty();
    std::string sentence =
        by_library ? fmt::format("It is {}'s kernel, so only its algorithm can be chosen. ", call.library)
                   : "";
    const double least_us = roofs.least_us(call.flops, bytes_, pipe);
    const bool is_under_slope = roofs.least_us(call.flops, 0, pipe) < least_us;
    sentence +=
        fmt::format("It does {:.3g} TFLOP/s and moves {}, which is {} of {}", call.flops / time_us_ / 1e6,
                    counted_bytes(bytes_), percent(least_us / time_us_),
                    is_under_slope ? "the copy rate" : fmt::format("the nominal {} rate", name_of(pipe)));
    if (counters_ && counters_->has_dram && counters_->has_l2) {
      sentence += fmt::format("; it reads {} from DRAM, with {} of its accesses hitting L2",
                              counted_bytes(counters_->dram_read_bytes), percent(counters_->l2_hit_rate));
    }
    return {by_library ? Bottleneck::Library : Bottleneck::Products, sentence + "."};
  }

 private:
  std::optional<Finding> at_limit() const {
    if (limit_us_ < kNearLimit * time_us_) return std::nullopt;
    return Finding{Bottleneck::AtLimit,
                   fmt::format("It is {} the limit: {} in {}, where a copy of as many bytes takes {}.",
                               limit_us_ < 0.95 * time_us_ ? "near" : "at", counted_bytes(bytes_),
                               format_time(time_us_), format_time(limit_us_))};
  }

  std::optional<Finding> launch_bound() const {
    if (time_us_ > kShortUs && (time_us_ > 2 * kShortUs || room_us() > kStartUs)) return std::nullopt;
    return Finding{
        Bottleneck::LaunchBound,
        fmt::format("It is launch-bound: its {} need {}, and the rest of its {} goes to starting and ending.",
                    counted_bytes(bytes_), format_time(limit_us_), format_time(time_us_))};
  }

  std::optional<Finding> spills() const {
    const auto threads = static_cast<double>(launch_.facts.grid * launch_.facts.block);
    // Without counters, each spilled byte is known to move at least once.
    const double moved =
        counters_ ? counters_->local_bytes : threads * static_cast<double>(facts_.spill_bytes);
    if (moved <= kMuchSpilling * bytes_) return std::nullopt;
    const std::string held = facts_.spill_bytes > 0
                                 ? fmt::format("spills {}", format_bytes(facts_.spill_bytes))
                                 : std::string("keeps an array in local memory");
    const std::string traffic =
        counters_ ? fmt::format(", which adds {} of local-memory traffic to the {} that it must move",
                                counted_bytes(moved), counted_bytes(bytes_))
                  : "";
    return Finding{Bottleneck::Spills, fmt::format("Each thread has {} registers and {}{}.",
                                                   facts_.registers.value_or(0), held, traffic)};
  }

  std::optional<Finding> few_blocks() const {
    const LaunchFacts& kernel = launch_.facts;
    const std::int64_t multiprocessors = target_.multiprocessors;
    if (kernel.grid * 4 > multiprocessors * 3 && kernel.grid * kernel.block > multiprocessors * kFewThreads)
      return std::nullopt;
    const std::string idle = kernel.grid < multiprocessors
                                 ? fmt::format("{} of the GPU's {} multiprocessors idle",
                                               multiprocessors - kernel.grid, multiprocessors)
                                 : fmt::format("each of {} multiprocessors with about {} threads",
                                               multiprocessors, kernel.grid * kernel.block / multiprocessors);
    return Finding{Bottleneck::FewBlocks,
                   fmt::format("It has too few blocks: {} of {} threads, which leaves {}.", kernel.grid,
                               kernel.block, idle)};
  }

  std::optional<Finding> uncoalesced() const {
    if (!counters_) return std::nullopt;
    const auto waste = [](double sectors, double efficiency) {
      return efficiency > 0 && efficiency < kPoorEfficiency ? sectors * kSectorBytes * (1 - efficiency) : 0;
    };
    const double loads = waste(counters_->load_sectors, counters_->load_efficiency);
    const double stores = waste(counters_->store_sectors, counters_->store_efficiency);
    if (loads + stores < kMuchWaste * bytes_) return std::nullopt;
    const bool is_load = loads >= stores;
    return Finding{
        Bottleneck::Uncoalesced,
        fmt::format(
            "Its {} are uncoalesced: a warp's request touches {:.1f} sectors and uses {} of their bytes, so "
            "{} moves for nothing.",
            is_load ? "loads" : "stores",
            is_load ? counters_->sectors_per_load() : counters_->sectors_per_store(),
            percent(is_load ? counters_->load_efficiency : counters_->store_efficiency),
            counted_bytes(is_load ? loads : stores))};
  }

  std::optional<Finding> rereads(double read, double threshold, std::string_view from) const {
    // What it reads again must also matter beside what it writes.
    if (read < threshold * read_bytes_ || read - read_bytes_ < kNoticeable * bytes_ || read_bytes_ <= 0)
      return std::nullopt;
    return Finding{Bottleneck::Rereads,
                   fmt::format("It reads its input {:.1f} times: {} from {}, for {} of tensors.",
                               read / read_bytes_, counted_bytes(read), from, counted_bytes(read_bytes_))};
  }

  std::optional<Finding> rereads_dram() const {
    return counters_ ? rereads(counters_->dram_read_bytes, kMuchRereading, "DRAM") : std::nullopt;
  }

  std::optional<Finding> rereads_l2() const {
    return counters_ ? rereads(counters_->l2_read_bytes, kMuchRereadingFromL2, "L2") : std::nullopt;
  }

  double stalled(std::string_view reason) const {
    const auto found = std::ranges::find(counters_->stalls, reason, &Stall::reason);
    return found == counters_->stalls.end() ? 0 : found->share;
  }

  std::optional<Finding> bank_conflicts() const {
    if (!counters_ || counters_->bank_conflicts <= kManyConflicts * counters_->shared_wavefronts)
      return std::nullopt;
    const double waiting = stalled("short_scoreboard") + stalled("mio_throttle");
    if (waiting < kMainStall) return std::nullopt;
    return Finding{
        Bottleneck::BankConflicts,
        fmt::format(
            "Bank conflicts make {} of its passes over shared memory, for which warps wait {} of the time.",
            percent(counters_->bank_conflicts / counters_->shared_wavefronts), percent(waiting))};
  }

  std::optional<Finding> instructions() const {
    if (!counters_ || (counters_->issue_rate < kBusyIssuing && stalled("math_pipe_throttle") < kMainStall))
      return std::nullopt;
    constexpr int kWarpThreads = 32;
    const std::string why =
        counters_->issue_rate >= kBusyIssuing
            ? fmt::format("the schedulers issue one in {} of cycles", percent(counters_->issue_rate))
            : fmt::format("warps wait for a full arithmetic pipe {} of the time",
                          percent(stalled("math_pipe_throttle")));
    return Finding{Bottleneck::Instructions,
                   fmt::format("It is bound by its instructions: {:.1f} for each byte that it moves, and {}.",
                               counters_->instructions * kWarpThreads / std::max(bytes_, 1.0), why)};
  }

  std::optional<Finding> latency() const {
    if (!counters_ || counters_->stalls.empty()) return std::nullopt;
    const Stall& first = counters_->stalls.front();
    return Finding{Bottleneck::Latency,
                   fmt::format("It runs at {} of its limit, with too little in flight: occupancy is {}, "
                               "and warps spend {} of their time {}.",
                               percent(limit_us_ / time_us_), percent(counters_->occupancy),
                               percent(first.share), describe(first))};
  }

  const Launch& launch_;
  const Target& target_;
  const KernelFacts& facts_;
  std::optional<Counters> counters_;
  double time_us_;
  double bytes_;  // that it must move
  double limit_us_;
  double read_bytes_ = 0;  // of those
};

/// The part of a collective's time in which rank 0 ran nothing else.
double exposed_us(int launch, const Measurement& measurement) {
  double hidden = 0;
  for (const Activity& own : measurement.timeline) {
    if (own.rank != 0 || own.launch != launch) continue;
    for (const Activity& other : measurement.timeline) {
      if (other.rank == 0 && other.stream != own.stream)
        hidden += std::max(0.0, std::min(own.end_us, other.end_us) - std::max(own.start_us, other.start_us));
    }
  }
  return std::max(0.0, measurement.launches.at(launch).median - hidden);
}

Diagnosis diagnose_launch(const Program& program, int index, const Target& target, const Roofs& roofs,
                          const RunResult& result) {
  const Launch& launch = program.launches[index];
  const double time_us = result.measurement->launches.at(index).median;
  if (launch.facts.communicates) {
    const double exposed = exposed_us(index, *result.measurement);
    return {index, Bottleneck::Collective,
            fmt::format("It is a collective, and nothing else runs during {} of its {}.",
                        format_time(exposed), format_time(time_us)),
            time_us, exposed};
  }
  const KernelRules rules(program, index, target, result);
  const bool is_call = launch.facts.is_library_kernel() || launch.facts.uses_tensor_cores ||
                       (launch.facts.grid == 0 && launch.facts.flops > 0);
  Finding finding = is_call ? rules.products(roofs, pipe_of(program, launch)) : rules.first_finding();
  // No kernel reaches the nominal rate, so a call has a gain only once another algorithm is found faster.
  return {index, finding.bottleneck, std::move(finding.sentence), time_us, is_call ? 0 : rules.room_us()};
}

}  // namespace

std::string_view name_of(Bottleneck bottleneck) {
  return kBottleneckNames.at(static_cast<std::size_t>(bottleneck)).name;
}

std::string_view title_of(Bottleneck bottleneck) {
  return kBottleneckNames.at(static_cast<std::size_t>(bottleneck)).title;
}

std::string describe(const Stall& stall) {
  using Meaning = std::pair<std::string_view, std::string_view>;
  constexpr std::array kMeanings{
      Meaning{"long_scoreboard", "waiting for global memory"},
      Meaning{"short_scoreboard", "waiting for shared memory or a special function"},
      Meaning{"barrier", "waiting at a barrier"},
      Meaning{"membar", "waiting at a memory fence"},
      Meaning{"lg_throttle", "queueing for global memory"},
      Meaning{"mio_throttle", "queueing for shared memory or a special function"},
      Meaning{"math_pipe_throttle", "queueing for an arithmetic pipe"},
      Meaning{"not_selected", "ready, behind another warp"},
      Meaning{"wait", "waiting for an arithmetic result"},
      Meaning{"no_instruction", "waiting for instructions to be fetched"},
      Meaning{"imc_miss", "waiting for constants and parameters"},
      Meaning{"drain", "waiting for their last stores"},
      Meaning{"gmma", "waiting for the tensor cores"}};
  const auto* found = std::ranges::find(kMeanings, stall.reason, &Meaning::first);
  return found != kMeanings.end() ? std::string(found->second) : "stalled on " + stall.reason;
}

std::vector<Diagnosis> diagnose(const Program& program, const Target& target, const RunResult& result,
                                double clock_mhz) {
  const Roofs roofs = roofs_of(target, clock_mhz);
  std::vector<Diagnosis> diagnoses;
  if (!result.measurement) return diagnoses;
  for (int index = 0; index < std::ssize(program.launches); ++index) {
    if (result.measurement->launches.at(index).median > 0)
      diagnoses.push_back(diagnose_launch(program, index, target, roofs, result));
  }
  std::ranges::stable_sort(diagnoses, std::greater<>(), &Diagnosis::gain_us);
  return diagnoses;
}

}  // namespace fusescope

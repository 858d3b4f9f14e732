#include "app/core/attribution/alignment.h"

#include <algorithm>
#include <array>

#include "engine/program/work.h"
#include "engine/support/scan.h"
#include "engine/support/text.h"
#include "profiler/trace/operands.h"

namespace fusescope::step {
namespace {

// Cells of the table for one run of library calls. No real graph comes near it.
constexpr std::size_t kLargestTable = 1 << 22;

bool has_any(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return has(name, word); });
}

bool prepares(std::string_view kernel) {
  return has_any(kernel,
                 {"Memset", "memset", "nchwToNhwc", "nhwcAddPadding", "prepare_grouped", "init_device"});
}

bool finishes(std::string_view kernel) {
  return has_any(kernel, {"splitKreduce", "nhwcToNchw", "lean_reduction"});
}

Family family_of_kernel(std::string_view kernel) {
  if (has_any(kernel, {"sdpa", "flash", "fmha", "ttention", "dot_do_o", "convert_dq"}))
    return Family::Attention;
  if (has_any(kernel, {"fprop", "dgrad", "wgrad", "conv2d", "convolve", "conv_", "winograd", "cudnn"}))
    return Family::Convolution;
  return has_any(kernel, {"gemm", "Gemm", "gemv", "nvjet", "cutlass", "cublas", "dot_kernel"})
             ? Family::Matmul
             : Family::Other;
}

// Inductor numbers a user's Triton kernel, and the GPU knows it by its own name.
bool is_named(const GraphLaunch& launch, std::string_view kernel) {
  if (launch.family != Family::Generated) return false;
  if (!launch.step) return kernel == kKernelEntry;
  return launch.name == kernel || (!trace::is_generated(kernel) &&
                                   std::string_view(launch.name).substr(0, launch.name.rfind('_')) == kernel);
}

class Aligner {
 public:
  Aligner(const Activity& activity, std::span<const int> dispatches, const std::vector<GraphLaunch>& launches)
      : activity_(activity),
        dispatches_(dispatches),
        launches_(launches),
        found_(dispatches.size(), kNoLaunch) {}

  Alignment run() && {
    if (!can_count_ours()) return {.launches = std::move(found_)};
    match_collectives();
    int from = 0;
    int next_launch = 0;
    for (int at = 0; at < std::ssize(found_); ++at) {
      const int anchor = find_generated(name(at), next_launch);
      if (anchor == kNoLaunch) continue;
      found_[at] = anchor;
      match_between(from, at, next_launch, anchor);
      from = at + 1;
      next_launch = anchor + 1;
    }
    match_between(from, static_cast<int>(found_.size()), next_launch, static_cast<int>(launches_.size()));
    Alignment alignment{.fit = fit()};
    compare_sizes(alignment);
    attach_the_rest();
    alignment.launches = std::move(found_);
    return alignment;
  }

 private:
  const Dispatch& dispatch(int at) const { return activity_.dispatches[dispatches_[at]]; }
  std::string_view name(int at) const { return activity_.name_of(dispatch(at)); }

  // Our kernels are told apart only by their order, which says nothing if one is missing or has two parts.
  bool can_count_ours() const {
    if (launches_.empty() || launches_[0].step) return true;
    auto unmatched = std::ranges::count_if(
        launches_, [](const GraphLaunch& each) { return is_named(each, kKernelEntry); });
    for (int at = 0; at < std::ssize(found_); ++at) unmatched -= name(at) == kKernelEntry ? 1 : 0;
    return unmatched == 0;
  }

  // A kernel with no elements is not launched, so a few may be passed over.
  int find_generated(std::string_view kernel, int from) const {
    constexpr int kMostSkipped = 8;
    for (int skipped = 0; from < std::ssize(launches_) && skipped <= kMostSkipped; ++from) {
      if (is_named(launches_[from], kernel)) return from;
      skipped += launches_[from].family == Family::Generated ? 1 : 0;
    }
    return kNoLaunch;
  }

  // In a CUDA graph they run on a stream of their own, so they keep only their own order.
  void match_collectives() {
    int launch = 0;
    for (int at = 0; at < std::ssize(found_); ++at) {
      if (dispatch(at).is_op() || !is_communication(name(at))) continue;
      while (launch < std::ssize(launches_) &&
             (launches_[launch].family != Family::Collective || launches_[launch].name == "wait_tensor"))
        ++launch;
      if (launch < std::ssize(launches_)) found_[at] = launch++;
    }
  }

  /// What it is worth to make the dispatch the launch's first, or a further one. 0 rules it out.
  int score(int at, const GraphLaunch& launch, bool is_first) const {
    if (launch.family == Family::Generated) return 0;
    if (dispatch(at).is_op()) return is_first && bare_op(name(at)) == launch.name ? 8 : 0;
    if (launch.family == Family::Collective) return 0;
    const Family family = family_of_kernel(name(at));
    const bool fits =
        family == launch.family || (family == Family::Matmul && launch.family == Family::Convolution);
    if (!fits) return is_first ? 1 : 2;
    if (is_first) return has(name(at), launch.name) ? 9 : 8;
    return launch.family == Family::Matmul ? 1 : has(name(at), launch.name) ? 4 : 3;
  }

  void match_between(int from, int to, int first_launch, int end_launch) {
    std::vector<int> open;
    for (int at = from; at < to; ++at) {
      const bool is_main = dispatch(at).is_op() || !is_helper(name(at));
      if (found_[at] == kNoLaunch && is_main && !trace::is_generated(name(at))) open.push_back(at);
    }
    const std::size_t columns = end_launch - first_launch;
    if (!open.empty() && columns > 0 && open.size() * columns <= kLargestTable)
      match_in_order(open, first_launch, columns);
  }

  // The best assignment that keeps both orders. best[i][j][begun] is the worth of the dispatches from i on,
  // for the launches from j on, where launch j may already have one.
  void match_in_order(const std::vector<int>& open, int first_launch, std::size_t columns) {
    std::vector<std::array<int, 2>> table((open.size() + 1) * (columns + 1));
    const auto best = [&](std::size_t i, std::size_t j) -> std::array<int, 2>& {
      return table[i * (columns + 1) + j];
    };
    const auto if_taken = [&](std::size_t i, std::size_t j, bool begun) {
      const int worth = score(open[i], launches_[first_launch + j], !begun);
      return worth > 0 ? worth + best(i + 1, j)[1] : -1;
    };
    for (std::size_t i = open.size(); i-- > 0;) {
      for (std::size_t j = columns; j-- > 0;) {
        for (const bool begun : {false, true})
          best(i, j)[begun] = std::max({if_taken(i, j, begun), best(i, j + 1)[0], best(i + 1, j)[begun]});
      }
    }
    bool begun = false;
    for (std::size_t i = 0, j = 0; i < open.size() && j < columns;) {
      if (best(i, j)[begun] == if_taken(i, j, begun)) {
        found_[open[i++]] = first_launch + static_cast<int>(j);
        begun = true;
      } else if (best(i, j)[begun] == best(i, j + 1)[0]) {
        ++j;
        begun = false;
      } else {
        ++i;
      }
    }
  }

  // Other calls may launch nothing, and other ops may be the wrapper's own.
  double fit() const {
    const auto is_sure = [](Family family) {
      return family != Family::Other && family != Family::Collective;
    };
    const auto is_shown = [&](const GraphLaunch& launch) {
      return is_sure(launch.family) && !launch.name.starts_with("cpp_");
    };
    std::set<int> seen;
    double misses = 0;
    for (int at = 0; at < std::ssize(found_); ++at) {
      if (found_[at] != kNoLaunch) seen.insert(found_[at]);
      const bool is_product =
          dispatch(at).is_op() && (name(at).ends_with("mm") || has(name(at), "convolution"));
      if (found_[at] == kNoLaunch && (is_product || trace::is_generated(name(at)))) ++misses;
    }
    for (int launch = 0; launch < std::ssize(launches_); ++launch)
      misses += is_shown(launches_[launch]) && !seen.contains(launch) ? 1 : 0;
    return seen.empty() ? 0 : static_cast<double>(seen.size()) / (static_cast<double>(seen.size()) + misses);
  }

  // A generated kernel may also be passed scratch, so only its largest tensor counts.
  void compare_sizes(Alignment& alignment) const {
    int same = 0;
    int other = 0;
    for (int at = 0; at < std::ssize(found_); ++at) {
      if (found_[at] == kNoLaunch || !dispatch(at).is_op() || launches_[found_[at]].sizes.empty()) continue;
      const GraphLaunch& launch = launches_[found_[at]];
      std::vector<std::int64_t> sizes;
      for (const TensorType& operand :
           trace::operands_of(activity_.trace, activity_.trace.ranges[dispatch(at).context.op]))
        sizes.push_back(element_count(operand));
      if (sizes.empty()) continue;
      if (launch.family != Family::Matmul) sizes = {std::ranges::max(sizes)};
      ++(std::ranges::all_of(sizes, [&](std::int64_t size) { return launch.sizes.contains(size); }) ? same
                                                                                                    : other);
    }
    alignment.has_other_sizes = other > same;
    alignment.has_same_sizes = same > other;
  }

  void attach_the_rest() {
    const int count = static_cast<int>(found_.size());
    const auto is_call = [&](int launch) {
      return launch != kNoLaunch && launches_[launch].family != Family::Generated;
    };
    for (int at = count - 2; at >= 0; --at) {
      if (found_[at] == kNoLaunch && !dispatch(at).is_op() && prepares(name(at)) && is_call(found_[at + 1]))
        found_[at] = found_[at + 1];
    }
    // A wrapper sums and casts what a mix-order reduction leaves, and makes a library's result contiguous.
    for (int at = 1; at < count; ++at) {
      if (found_[at] == kNoLaunch && !trace::is_generated(name(at)) && !is_communication(name(at)) &&
          follows_on(at))
        found_[at] = found_[at - 1];
    }
  }

  bool follows_on(int at) const {
    if (dispatch(at).is_op())
      return is_among(bare_op(name(at)), "sum amax amin to copy clone contiguous zero fill");
    return is_helper(name(at)) || has(name(at), "at::native");
  }

  const Activity& activity_;
  std::span<const int> dispatches_;
  const std::vector<GraphLaunch>& launches_;
  std::vector<int> found_;
};

}  // namespace

Alignment align(const Activity& activity, std::span<const int> dispatches,
                const std::vector<GraphLaunch>& launches) {
  return Aligner(activity, dispatches, launches).run();
}

bool is_helper(std::string_view kernel) { return prepares(kernel) || finishes(kernel); }

}  // namespace fusescope::step

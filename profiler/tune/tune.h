#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "profiler/store/store.h"
#include "profiler/tune/search.h"
#include "profiler/tune/tuning_device.h"

namespace fusescope {

struct TuneRequest {
  std::shared_ptr<const Graph> graph;
  std::string graph_hash;  ///< This and the next as in SweepSetup.
  std::string graph_content;
  Schedule pinned;   ///< Where the sweep starts. These decisions are never changed.
  std::string data;  ///< This and the next two as in RunRequest.
  std::string data_name;
  CacheMode cache = CacheMode::Cold;

  SearchOptions search;
  /// When there are any, only these are tried: launch knobs in every combination, and the others one by one.
  std::vector<Decision> sweep;
  std::string kernel;  ///< A node or a launch. When set, only its launch knobs are tuned.
  std::optional<std::int64_t> max_peak_bytes;
  std::optional<double> budget_seconds;  ///< For searching. The best so far is checked after it.
  bool resume = true;
};

struct TuneProgress {
  std::string_view stage;
  std::size_t done = 0;
  std::size_t planned = 0;  ///< It changes as the sweep learns what is worth trying.
  double best_us = 0;       ///< Not yet checked. 0 until there is one.
  SweepId sweep{};
  std::span<const SweepTrial> trials;  ///< All so far. Valid only during the call.
};

using OnTuneProgress = std::function<void(const TuneProgress&)>;

/// Times are medians on a GPU, and the cost model's estimates otherwise.
struct TunedKernel {
  struct Tried {
    ShapePoint point;
    TrialStatus status = TrialStatus::Unchecked;
    std::optional<double> time_us;
  };

  std::string name;
  std::string family;
  std::size_t copies = 1;    ///< Equal kernels in the graph.
  std::size_t shapes = 0;    ///< That it could have.
  std::vector<Tried> tried;  ///< The default comes first.
  KnobValues knobs;          ///< That it has in the result.
  double default_us = 0;
  double time_us = 0;
};

/// What the rewrites that lower precision would do to the starting schedule. A sweep never makes them.
struct TunedSuggestion {
  Decision decision;
  double time_us = 0;
  double error = 0;  ///< As inexact_error gives it.
};

struct TuneResult {
  SweepId sweep{};
  bool measured = false;  ///< If not, every time here is an estimate.
  bool interrupted = false;
  bool out_of_time = false;
  std::size_t resumed_trials = 0;
  std::map<TrialStatus, std::size_t> trials;
  std::string store_error;  ///< Why some of the sweep is not in the store.

  /// The best, which is where the sweep started unless something was faster and passed its check.
  Schedule schedule;
  std::shared_ptr<const Program> program;
  RunResult run;  ///< Only the starting schedule can be here with a failed check.
  double time_us = 0;
  double baseline_us = 0;  ///< Of the pinned decisions alone.
  std::int64_t baseline_peak_bytes = 0;
  std::vector<TunedKernel> kernels;
  std::optional<TunedSuggestion> suggestion;
};

/// Searches each kernel's launch knobs, then the calls' implementations and the graph's other decisions, and
/// commits each trial to `store` as it ends. After `stop`, it checks and returns the best so far, and leaves
/// the sweep to be resumed. Throws UserError for a request that cannot be met, and DeviceError when even the
/// starting schedule fails.
TuneResult tune(const TuneRequest& request, TuningDevice& device, Store& store,
                const OnTuneProgress& progress = {}, const std::stop_token& stop = {});

}  // namespace fusescope

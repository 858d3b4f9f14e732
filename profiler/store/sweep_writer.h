#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "profiler/store/store.h"

namespace fusescope {

/// Commits a sweep's trials on a thread of its own, so that a search never waits for the disk. A trial is
/// committed at once, or else together with the others that came during the commit before. Use it from one
/// thread. When a commit fails, nothing more is written and every later call throws that StoreError.
class SweepWriter {
 public:
  /// Opens a connection of its own. `earlier` are the trials of a sweep that is resumed.
  SweepWriter(const std::string& store_path, SweepId sweep, std::vector<TrialId> earlier = {});
  /// Commits what is waiting, but only flush() reports a failure.
  ~SweepWriter();
  SweepWriter(const SweepWriter&) = delete;
  SweepWriter& operator=(const SweepWriter&) = delete;

  /// Returns the trial's position in the sweep.
  std::size_t add(SweepTrial trial);
  void set_status(std::size_t position, TrialStatus status, std::string reason = {});
  void set_best(SweepBest best);
  /// Returns when everything so far is on disk.
  void flush();

 private:
  struct StatusChange {
    std::size_t position;
    TrialStatus status;
    std::string reason;
  };
  struct Batch {
    std::vector<SweepTrial> trials;
    std::vector<StatusChange> changes;  ///< To trials of earlier batches.
    std::optional<SweepBest> best;

    bool empty() const { return trials.empty() && changes.empty() && !best; }
  };

  std::unique_lock<std::mutex> lock_unless_failed();
  void work();
  void commit(const Batch& batch);

  // The thread's own.
  Store store_;
  SweepId sweep_;
  std::vector<TrialId> ids_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t count_;  ///< Of the trials added, on disk or not.
  Batch waiting_;
  bool committing_ = false;
  bool closing_ = false;
  std::exception_ptr failure_;

  std::thread thread_;
};

}  // namespace fusescope

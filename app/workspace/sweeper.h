#pragma once

#include "app/workspace/command.h"
#include "app/workspace/context.h"
#include "app/workspace/job_thread.h"
#include "app/workspace/publisher.h"

namespace fusescope {

/// Runs sweeps, and keeps Snapshot::sweeps filled for the open graph. Call it from one thread.
class Sweeper {
 public:
  Sweeper(Publisher& publisher, JobCount& jobs) : publisher_(publisher), tuner_(jobs), librarian_(jobs) {}

  /// Throws UserError for options that make no sense.
  void start(const JobContext& context, const TuneOptions& options);
  /// The sweep still checks and offers its best so far.
  void stop();
  /// Ends the sweep at once. It can be resumed.
  void abandon();

  void list(const JobContext& context);
  void import_file(const JobContext& context, const std::string& path);
  void export_file(const JobContext& context, const command::ExportSweep& request);
  void finish();

 private:
  void sweep(const JobContext& context, const TuneRequest& request, const std::stop_token& wind_up,
             const std::stop_token& stop);
  void post_chore(const std::function<void()>& chore);
  void show_stored(const Snapshot& state);

  Publisher& publisher_;
  std::stop_source wind_up_;
  JobThread tuner_;
  JobThread librarian_;  ///< For the store's and files' sweeps.
};

}  // namespace fusescope

#pragma once

#include "app/workspace/context.h"
#include "app/workspace/job_thread.h"
#include "app/workspace/publisher.h"

namespace fusescope {

/// `try --all` in the background. It starts with the slowest launches' nodes, and shows each result at once.
class Suggester {
 public:
  Suggester(Publisher& publisher, JobCount& jobs) : publisher_(publisher), thread_(jobs) {}

  /// Goes on from where it was stopped, if the program is the same.
  void start(const JobContext& context);
  void stop();
  void finish();

 private:
  void search(const JobContext& context, Suggestions found, const std::stop_token& stop);

  Publisher& publisher_;
  JobThread thread_;
};

}  // namespace fusescope

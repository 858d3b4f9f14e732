#pragma once

#include "app/workspace/command.h"
#include "app/workspace/context.h"
#include "app/workspace/job_thread.h"
#include "app/workspace/publisher.h"

namespace fusescope {

/// Answers what is asked about the current program. A new question cancels the last of its kind.
class Questions {
 public:
  Questions(Publisher& publisher, JobCount& jobs)
      : publisher_(publisher), selections_(jobs), previews_(jobs), builds_(jobs), listings_(jobs) {}

  void explain(const JobContext& context, const command::Select& select);
  void forget_selection();
  void preview(const JobContext& context, const command::Preview& edge);
  void show_ptx(const JobContext& context, const std::string& source);

  /// Those that a change of program outdates.
  void cancel();
  void finish();

 private:
  void build(const JobContext& context, const std::shared_ptr<const Program>& program);

  Publisher& publisher_;
  JobThread selections_;
  JobThread previews_;
  JobThread builds_;
  JobThread listings_;
};

}  // namespace fusescope

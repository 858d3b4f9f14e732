#pragma once

#include "app/workspace/command.h"
#include "app/workspace/job_thread.h"
#include "app/workspace/publisher.h"
#include "profiler/worker/compiler_client.h"

namespace fusescope {

/// Answers what is asked about the current program. A new question cancels the last of its kind.
class Questions {
 public:
  using State = std::shared_ptr<const Snapshot>;

  Questions(Publisher& publisher, JobCount& jobs)
      : publisher_(publisher), selections_(jobs), previews_(jobs), builds_(jobs), listings_(jobs) {}

  void explain(const State& state, const command::Select& select);
  void forget_selection();
  void preview(const State& state, const command::Preview& edge);
  void show_ptx(const State& state, int launch);

  /// Those that a change of program outdates.
  void cancel();
  void finish();

 private:
  /// A compiler where the device's workers are, which is started again when they change.
  class Compiler {
   public:
    CompilerClient& client_for(const OpenOptions& options);

   private:
    std::vector<std::string> workers_;
    std::optional<CompilerClient> client_;
  };

  void build(const Snapshot& state, const std::shared_ptr<const Program>& program);

  Publisher& publisher_;
  Compiler ahead_compiler_;  ///< Used by `builds_` alone.
  Compiler ptx_compiler_;    ///< And this by `listings_`.
  JobThread selections_;
  JobThread previews_;
  JobThread builds_;
  JobThread listings_;
};

}  // namespace fusescope

#pragma once

#include <memory>
#include <string>

#include "profiler/data/inputs.h"
#include "profiler/device/backend.h"
#include "profiler/server/link.h"

namespace fusescope {

/// One rank's device, and what it keeps from one job to the next.
class Session {
 public:
  /// Opens the device. All ranks do so together.
  Session(const protocol::OpenRequest& request, Link& link);

  const DeviceInfo& info() const { return info_; }
  /// Compiles, checks and times.
  RunResult run(const protocol::Job& job);

 private:
  void begin(std::string_view stage);
  void prepare_graph(const protocol::Job& job);
  void prepare_inputs(const protocol::Job& job);
  RunResult run_programs(const protocol::Job& job, std::span<const Program* const> programs);

  Link& link_;
  std::unique_ptr<Backend> backend_;
  DeviceInfo info_;

  // Only the last job's are kept: inputs can fill most of a GPU.
  std::string graph_hash_;
  Graph graph_;
  std::string inputs_hash_;
  std::unique_ptr<Inputs> inputs_;
};

}  // namespace fusescope

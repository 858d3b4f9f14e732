#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "profiler/check/check_cache.h"
#include "profiler/data/inputs.h"
#include "profiler/device/loaded_program.h"
#include "profiler/protocol/blobs.h"
#include "profiler/results/capacity.h"
#include "profiler/worker/connection.h"
#include "profiler/worker/stage_clock.h"

namespace fusescope {

/// One rank's device, and what it keeps from one job to the next.
class Session {
 public:
  /// Opens the device. All ranks do so together.
  Session(const protocol::OpenRequest& request, Connection& connection, const protocol::BlobCache& blobs);

  const DeviceInfo& info() const { return info_; }
  /// Compiles, checks and times.
  RunResult run(const protocol::Job& job);
  std::vector<Build> build(std::vector<std::string> sources);  ///< They come as blobs' hashes.
  /// Sends a Result for each program, and no Progress.
  void time(const protocol::TimingJob& job);

 private:
  void begin(std::string_view stage);
  void prepare_graph(const std::string& name);
  void prepare_inputs(std::uint64_t seed, const std::string& data, const std::string& data_name,
                      bool announce);
  CheckMemory make_room_for(std::span<const Program* const> programs);
  const Storage& storage_for(std::span<const Program* const> programs);
  RunResult run_programs(const protocol::Job& job, std::span<const Program* const> programs,
                         StageClock& clock);
  void time_programs(const protocol::Job& job, std::span<const std::unique_ptr<LoadedProgram>> loaded,
                     RunResult& result, StageClock& clock);

  Connection& connection_;
  const protocol::BlobCache& blobs_;
  std::function<void()> checkpoint_ = [this] { connection_.checkpoint(); };
  std::unique_ptr<Device> device_;
  DeviceInfo info_;
  std::int64_t free_bytes_ = 0;  ///< When the device was opened.

  // Only the last job's are kept: inputs can fill most of a GPU.
  std::string graph_hash_;
  Graph graph_;
  std::string inputs_hash_;
  std::unique_ptr<Inputs> inputs_;
  CheckCache check_cache_;
  std::optional<Storage> storage_;  ///< A graph may have hundreds of inputs to allocate.
};

}  // namespace fusescope

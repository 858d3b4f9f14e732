#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <span>
#include <string>

#include "profiler/device/library_calls.h"

namespace fusescope {

/// Runs collectives between the ranks' GPUs.
class Communicator {
 public:
  virtual ~Communicator() = default;

  /// Queues the calls as one group.
  virtual void queue(std::span<const CollectiveCall> calls, cudaStream_t stream) = 0;
};

/// NCCL on the current GPU, which `gpu_id` tells from others, or plain copies for a lone rank. All ranks call
/// this together.
std::unique_ptr<Communicator> connect_ranks(Peers& peers, const std::string& gpu_id);

}  // namespace fusescope

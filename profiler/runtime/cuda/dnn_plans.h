#pragma once

#include <boost/compute/detail/lru_cache.hpp>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "engine/program/target.h"
#include "profiler/runtime/cuda/dnn_frontend.h"

struct CUstream_st;

namespace fusescope {

/// cuDNN's plans for the current GPU. Each is built once, in the background, and kept here and on disk.
class DnnPlans {
 public:
  struct Request {
    std::shared_future<DnnAnswer> answer;
    bool is_repeat = false;  ///< Its answer was ready before it was asked for.
  };

  explicit DnnPlans(const Target& target);

  Request request(const DnnProblem& problem);
  /// What plans run on.
  cudnnContext* handle_on(CUstream_st* stream);

 private:
  using Handle = std::shared_ptr<cudnnContext>;

  DnnAnswer answer(const DnnProblem& problem, const std::string& key);
  /// Waits while as many are out as there are processors. Letting go of it gives it back.
  Handle borrow_handle();

  int gpu_ = 0;
  std::string versions_;  ///< The part of a key that names the GPU and the software.
  Handle running_;
  std::mutex mutex_;
  std::condition_variable returned_;
  std::vector<Handle> idle_;  ///< Each is null until it is first borrowed.
  /// Last, so that the builds have ended before their handles go.
  boost::compute::detail::lru_cache<std::string, std::shared_future<DnnAnswer>> answers_{1024};
};

}  // namespace fusescope

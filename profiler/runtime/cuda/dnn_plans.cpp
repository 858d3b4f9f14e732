#include "profiler/runtime/cuda/dnn_plans.h"

#include <fmt/core.h>

#include <chrono>

#include "engine/support/parallel.h"
#include "profiler/runtime/cuda/dnn_library.h"
#include "profiler/runtime/cuda/nvrtc.h"
#include "profiler/runtime/cuda/status.h"
#include "profiler/support/disk_cache.h"
#include "profiler/support/hash.h"
#include "profiler/support/wire.h"

namespace fusescope {
namespace {

DnnAnswer restore_or_build(cudnnContext* handle, const DnnProblem& problem, const std::string& key) {
  const DiskCache cache("cudnn");
  if (const std::optional<std::string> saved = cache.get(key)) {
    if (auto plan = restore_dnn_plan(handle, problem, *saved))
      return {.plan = std::move(plan), .cached = true};
  }
  DnnAnswer built = build_dnn_plan(handle, problem);
  if (const std::optional<std::string> saved = built.plan ? built.plan->save() : std::nullopt)
    cache.put(key, *saved);
  return built;
}

}  // namespace

DnnPlans::DnnPlans(const Target& target)
    : versions_(fmt::format("{} {} {} {} {} {} {}", target.name, target.architecture, target.multiprocessors,
                            cudnn_version(), dnn_frontend_version(), nvrtc_version(),
                            wire::schema<DnnProblem>())),
      idle_(processor_count()) {
  check(cudaGetDevice(&gpu_), "cudaGetDevice");
}

DnnPlans::Request DnnPlans::request(const DnnProblem& problem) {
  const std::string key = hash_of({versions_, wire::encode(problem)});
  if (const auto known = answers_.get(key))
    return {*known, known->wait_for(std::chrono::seconds(0)) == std::future_status::ready};
  const std::shared_future<DnnAnswer> pending =
      std::async(std::launch::async, &DnnPlans::answer, this, problem, key);
  answers_.insert(key, pending);
  return {pending};
}

cudnnContext* DnnPlans::handle_on(CUstream_st* stream) {
  if (!running_) running_ = make_cudnn_handle();
  set_stream(running_.get(), stream);
  return running_.get();
}

DnnAnswer DnnPlans::answer(const DnnProblem& problem, const std::string& key) {
  const auto start = std::chrono::steady_clock::now();
  DnnAnswer found;
  try {
    check(cudaSetDevice(gpu_), "cudaSetDevice");
    const Handle handle = borrow_handle();
    // Restoring a plan captures a run of it. On the default stream that would disturb the other threads.
    const Stream stream = make_stream();
    set_stream(handle.get(), stream.get());
    found = restore_or_build(handle.get(), problem, key);
    set_stream(handle.get(), nullptr);
  } catch (const DeviceError& error) {
    found.refusal = fmt::format("cuDNN cannot start ({})", error.what());
  }
  found.milliseconds =
      std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  return found;
}

DnnPlans::Handle DnnPlans::borrow_handle() {
  std::unique_lock lock(mutex_);
  returned_.wait(lock, [&] { return !idle_.empty(); });
  const Handle handle = idle_.back() ? idle_.back() : make_cudnn_handle();
  idle_.pop_back();
  return {handle.get(), [this, handle](cudnnContext*) {
            const std::scoped_lock returning(mutex_);
            idle_.push_back(handle);
            returned_.notify_all();
          }};
}

}  // namespace fusescope

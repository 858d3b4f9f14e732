#include "engine/support/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

namespace fusescope {

std::size_t processor_count() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task, std::size_t least_each) {
  thread_local bool is_sharing = false;
  const std::size_t thread_count = is_sharing ? 1 : std::min(count / least_each, processor_count());
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::vector<std::exception_ptr> failures(count);
  const auto work = [&] {
    const bool was_sharing = std::exchange(is_sharing, is_sharing || thread_count > 1);
    // An index that is taken is always run, so none below a failure is left out.
    for (std::size_t index = 0; !failed && (index = next++) < count;) {
      try {
        task(index);
      } catch (...) {
        failures[index] = std::current_exception();
        failed = true;
      }
    }
    is_sharing = was_sharing;
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < thread_count) threads.emplace_back(work);
    work();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace fusescope

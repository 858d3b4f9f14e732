#include "app/workspace/job_thread.h"

#include <utility>

namespace fusescope {

void JobCount::add(int jobs) {
  const std::scoped_lock lock(mutex_);
  count_ += jobs;
  changed_.notify_all();
}

void JobCount::wait_for_none() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return count_ == 0; });
}

JobThread::JobThread(JobCount& count) : count_(count), thread_([this] { serve(); }) {}

void JobThread::post(Task task) {
  const std::scoped_lock lock(mutex_);
  if (finishing_) return;
  count_.add(1);
  waiting_.push_back(std::move(task));
  changed_.notify_one();
}

void JobThread::cancel() {
  std::unique_lock lock(mutex_);
  const std::deque<Task> dropped = std::exchange(waiting_, {});
  const std::stop_source stop = std::exchange(stop_, {});
  lock.unlock();  // a stop callback may do anything
  stop.request_stop();
  count_.add(-static_cast<int>(dropped.size()));
}

void JobThread::finish() {
  {
    const std::scoped_lock lock(mutex_);
    finishing_ = true;
    changed_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void JobThread::serve() {
  while (true) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return finishing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const Task task = std::move(waiting_.front());
    waiting_.pop_front();
    const std::stop_token stop = stop_.get_token();
    lock.unlock();
    task(stop);
    count_.add(-1);
  }
}

}  // namespace fusescope

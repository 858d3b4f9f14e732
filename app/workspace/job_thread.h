#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>

namespace fusescope {

/// Counts the unfinished jobs of threads that post work to each other, so that one can wait for them all.
class JobCount {
 public:
  void add(int jobs);
  void wait_for_none();

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  int count_ = 0;
};

/// A thread that runs jobs in order. Any thread may post and cancel.
class JobThread {
 public:
  /// Must not throw.
  using Task = std::function<void(const std::stop_token&)>;

  explicit JobThread(JobCount& count);
  ~JobThread() { finish(); }
  JobThread(const JobThread&) = delete;
  JobThread& operator=(const JobThread&) = delete;

  void post(Task task);
  /// Drops the waiting jobs, and asks the running one to stop. Does not wait for it.
  void cancel();
  /// Waits for the jobs posted so far. Later ones are ignored.
  void finish();

 private:
  void serve();

  JobCount& count_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Task> waiting_;
  std::stop_source stop_;
  bool finishing_ = false;
  std::thread thread_;
};

}  // namespace fusescope

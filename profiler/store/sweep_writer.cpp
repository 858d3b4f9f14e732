#include "profiler/store/sweep_writer.h"

#include <chrono>
#include <utility>

namespace fusescope {
namespace {

/// Between commits, so that other processes get their turn at the file.
constexpr std::chrono::milliseconds kPause(10);

}  // namespace

SweepWriter::SweepWriter(const std::string& store_path, SweepId sweep, std::vector<TrialId> earlier)
    : store_(store_path), sweep_(sweep), ids_(std::move(earlier)), count_(ids_.size()), thread_([this] {
        work();
      }) {}

SweepWriter::~SweepWriter() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

std::unique_lock<std::mutex> SweepWriter::lock_unless_failed() {
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return lock;
}

std::size_t SweepWriter::add(SweepTrial trial) {
  const auto lock = lock_unless_failed();
  waiting_.trials.push_back(std::move(trial));
  changed_.notify_all();
  return count_++;
}

void SweepWriter::set_status(std::size_t position, TrialStatus status, std::string reason) {
  const auto lock = lock_unless_failed();
  ensure(position < count_, "no trial {} among {}", position, count_);
  const std::size_t first_waiting = count_ - waiting_.trials.size();
  if (position >= first_waiting) {
    SweepTrial& trial = waiting_.trials[position - first_waiting];
    trial.status = status;
    trial.reason = std::move(reason);
  } else {
    waiting_.changes.push_back({position, status, std::move(reason)});
  }
  changed_.notify_all();
}

void SweepWriter::set_best(SweepBest best) {
  const auto lock = lock_unless_failed();
  waiting_.best = std::move(best);
  changed_.notify_all();
}

void SweepWriter::flush() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return failure_ || (waiting_.empty() && !committing_); });
  if (failure_) std::rethrow_exception(failure_);
}

void SweepWriter::work() {
  std::unique_lock lock(mutex_);
  while (!failure_) {
    changed_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    const Batch batch = std::exchange(waiting_, {});
    committing_ = true;
    lock.unlock();
    std::exception_ptr failure;
    try {
      commit(batch);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    lock.lock();
    committing_ = false;
    failure_ = failure;
    changed_.notify_all();
    changed_.wait_for(lock, kPause, [&] { return closing_; });
  }
}

void SweepWriter::commit(const Batch& batch) {
  if (!batch.trials.empty()) {
    const std::vector<TrialId> ids = store_.add_trials(sweep_, batch.trials);
    ids_.insert(ids_.end(), ids.begin(), ids.end());
  }
  for (const auto& [position, status, reason] : batch.changes)
    store_.set_status(ids_[position], status, reason);
  if (batch.best) store_.set_best(sweep_, *batch.best);
}

}  // namespace fusescope

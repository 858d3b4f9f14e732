#include "app/workspace/shared/part.h"

#include "app/core/run/own_job.h"
#include "app/workspace/shared/own_kernel.h"

namespace fusescope {

Job JobContext::job_in_use() const {
  return with_own_kernels(job(), *state->graph, state->target, usable_kernel_files(*state));
}

Outcome JobContext::run(const Job& job, const std::stop_token& stop, Priority priority,
                        const Client::Progress& progress) const {
  return device->use(priority, stop, [&](Runner& runner, const std::stop_token& turn) {
    return runner.run(*state->document, job, progress, turn);
  });
}

void SharedState::post(std::function<void()> work, Message::Topic topic) {
  publish([&](Snapshot& next) { next.planning = ++unfinished_ > 0; });
  commands_.post([this, work = std::move(work), topic](const std::stop_token&) {
    attempt(work, {}, topic);
    publish([&](Snapshot& next) { next.planning = --unfinished_ > 0; });
  });
}

SnapshotPtr SharedState::opened() const {
  if (!device) throw UserError("no graph is open");
  return current();
}

void SharedState::change(Change change, const Update& update) {
  publish([&](Snapshot& next) {
    update(next);
    for (Part* part : parts) part->invalidate(change, next);
  });
  for (Part* part : parts) part->resume(change);
}

void SharedState::close() {
  commands_.close();
  poller.remove("");
  publish([&](Snapshot& next) {
    if (!next.graph) return;
    for (Part* part : parts) part->invalidate(Change::Graph, next);
  });
  for (Part* part : parts) part->close();
  pool.wait_until_idle();
}

void Part::start_job(JobQueue& queue, Message::Topic topic, JobQueue::Task work, Publisher::Update done) {
  queue.post([this, topic, work = std::move(work), done = std::move(done)](const std::stop_token& stop) {
    shared_.attempt([&] { work(stop); }, stop, topic);
    if (done) shared_.publish(done, stop);
  });
}

}  // namespace fusescope

#include <gmock/gmock.h>

#include <future>
#include <latch>

#include "app/workspace/job_thread.h"
#include "app/workspace/shared_runner.h"

namespace fusescope::testing {
namespace {

TEST(JobThreadTest, CancellingStopsTheRunningJobAndDropsTheWaitingOnes) {
  JobCount count;
  JobThread thread(count);
  std::latch started(1);
  std::string log;
  thread.post([&](const std::stop_token& stop) {
    started.count_down();
    while (!stop.stop_requested()) std::this_thread::yield();
    log += "stopped";
  });
  thread.post([&](const std::stop_token&) { log += ", outdated"; });
  started.wait();
  thread.cancel();
  thread.post([&](const std::stop_token& stop) { log += stop.stop_requested() ? ", stopped too" : ", ran"; });
  count.wait_for_none();
  EXPECT_EQ(log, "stopped, ran");
}

TEST(SharedRunner, TheUserInterruptsASuggestionWhichThenStartsAgain) {
  using Urgency = SharedRunner::Urgency;
  SharedRunner device({.device = "emulator"});
  std::latch started(1);
  std::string log;
  auto background = std::async(std::launch::async, [&] {
    device.lend(Urgency::Suggestion, {}, [&](Runner&, const std::stop_token& turn) {
      log += "suggestion ";
      if (started.try_wait()) return;
      started.count_down();
      while (!turn.stop_requested()) std::this_thread::yield();
      throw Cancelled();
    });
  });
  started.wait();
  device.lend(Urgency::User, {}, [&](Runner&, const std::stop_token&) { log += "user "; });
  background.get();
  EXPECT_EQ(log, "suggestion user suggestion ");
}

}  // namespace
}  // namespace fusescope::testing

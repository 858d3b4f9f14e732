#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "app/workspace/workspace.h"
#include "tests/support/chain_graph.h"
#include "tests/support/paths.h"

namespace fusescope::testing {

/// A workspace on the emulator that runs only when asked, and a graph of three ops for it.
class WorkspaceFixture : public ::testing::Test {
 protected:
  using State = std::shared_ptr<const Snapshot>;

  WorkspaceFixture() { workspace_.post(command::SetAutoRun{false}); }

  State after(Command command) {
    workspace_.post(std::move(command));
    return workspace_.wait_until_idle();
  }

  State open() { return after(command::Open{options_}); }
  State decide(const std::string& text) { return after(command::SetDecision{parse_decision(text)}); }
  NodeId node(const std::string& name) const {
    return nodes_named(*workspace_.snapshot()->graph, name).at(0);
  }

  /// Gives up after a time that only a hang reaches.
  State when(const std::function<bool(const Snapshot&)>& holds) {
    for (int i = 0; i < 12000 && !holds(*workspace_.snapshot()); ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return workspace_.snapshot();
  }

  const std::vector<ChainStep> steps_{{"sin", "a = x.sin()"}, {"cos", "b = a.cos()"}, {"exp", "b.exp()"}};
  TempDir folder_;
  OpenOptions options_{.graph = folder_.write("g.fx.txt", chain_graph(steps_)),
                       .device = "emulator",
                       .store = folder_.path() / "store.sqlite"};
  std::atomic<int> wakes_ = 0;
  Workspace workspace_{[this] { ++wakes_; }};
};

}  // namespace fusescope::testing

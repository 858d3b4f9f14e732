#include "engine/impl/implementations.h"

namespace fusescope {
namespace {

class WholeAttention final : public Implementation {
  bool accepts(const Dataflow& /*flow*/, const Region& /*region*/) const override { return false; }
  TasksOrRefusal make_tasks(const Problem& /*problem*/) const override { return {}; }
  Cost cost(const Graph& /*graph*/, const Task& /*task*/, const Target& /*target*/) const override {
    return {};
  }
  void write(const Dataflow& /*flow*/, const Task& /*task*/, const Lifetimes& /*lifetimes*/,
             const LaunchContext& /*context*/, Launch& /*launch*/) const override {}
};

}  // namespace

const Implementation& whole_attention() {
  static const WholeAttention instance;
  return instance;
}

}  // namespace fusescope

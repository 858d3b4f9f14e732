#include "profiler/runtime/common/separate_matmuls.h"

#include <algorithm>
#include <ranges>

namespace fusescope {
namespace {

class SeparateMatmuls final : public LoadedLaunch {
 public:
  SeparateMatmuls(const MatmulCall& call, const MatmulLoader& load) : calls_(call.one_by_one()) {
    for (const MatmulCall& each : calls_) loaded_.push_back(load(each));
  }

  std::int64_t workspace_bytes() const override {
    return std::ranges::max(loaded_ | std::views::transform(&LoadedLaunch::workspace_bytes));
  }

  void bind(const Addresses& addresses) override {
    for (const auto& each : loaded_) each->bind(addresses);
  }

  void enqueue(StreamHandle stream) override {
    for (const auto& each : loaded_) each->enqueue(stream);
  }

 private:
  const std::vector<MatmulCall> calls_;
  std::vector<std::unique_ptr<LoadedLaunch>> loaded_;
};

}  // namespace

std::unique_ptr<LoadedLaunch> load_separately(const MatmulCall& call, const MatmulLoader& load) {
  return std::make_unique<SeparateMatmuls>(call, load);
}

}  // namespace fusescope

#include "profiler/runtime/common/fallback.h"

#include <utility>

namespace fusescope {
namespace {

class Fallback final : public LoadedLaunch {
 public:
  Fallback(std::unique_ptr<LoadedLaunch> kernels, std::string why)
      : kernels_(std::move(kernels)), why_(std::move(why)) {}

  std::int64_t workspace_bytes() const override { return kernels_->workspace_bytes(); }
  bool is_compiling() const override { return kernels_->is_compiling(); }
  void bind(const Addresses& addresses) override { kernels_->bind(addresses); }
  void enqueue(StreamHandle stream) override { kernels_->enqueue(stream); }

  CompiledKernel finish_compiling() override {
    CompiledKernel compiled = kernels_->finish_compiling();
    compiled.facts.fallback = why_;
    return compiled;
  }

 private:
  std::unique_ptr<LoadedLaunch> kernels_;
  std::string why_;
};

}  // namespace

std::unique_ptr<LoadedLaunch> as_fallback(std::unique_ptr<LoadedLaunch> kernels, std::string why) {
  return std::make_unique<Fallback>(std::move(kernels), std::move(why));
}

}  // namespace fusescope

#include "app/python/native/first_use.h"

#include <future>
#include <vector>

#include "app/core/run/outcome.h"
#include "engine/cut/cut_out.h"
#include "engine/plan.h"
#include "engine/support/error.h"
#include "engine/support/parallel.h"
#include "profiler/client/client.h"
#include "profiler/results/capacity.h"
#include "profiler/support/disk_cache.h"
#include "profiler/support/hash.h"
#include "profiler/tune/distinct_kernels.h"

namespace fusescope::backend {
namespace {

void require_right(Client& client, std::shared_ptr<const Graph> graph,
                   std::shared_ptr<const Program> program) {
  const RunRequest request{
      .graph = std::move(graph), .program = std::move(program), .time = false, .is_brief = true};
  const CheckReport report = client.run(request).check;
  if (report.status == CheckStatus::Failed) throw UserError("its check failed: " + first_failure(report));
}

/// The verifier has covered the memory plan, which is all that this leaves out.
void check_each_kernel(Client& client, const Part& part) {
  const Plan& plan = *part.program->plan;
  for (const DistinctKernel& kernel : distinct_kernels(*part.graph, plan.schedule, *part.program)) {
    CutOut cut = cut_out(*part.program, (*part.graph)[kernel.nodes[0]].name);
    const auto graph = std::make_shared<const Graph>(std::move(cut.graph));
    require_right(client, graph, std::make_shared<const Program>(compile(*graph, cut.schedule, plan.target)));
  }
}

/// The worker needs its own copy of the weights, beside all that the caller holds.
bool has_room_for(const Part& part, const DeviceInfo& device, std::optional<int> gpu) {
  return !gpu || 2 * requirements_of(*part.graph, *part.program, device).bytes() <
                     static_cast<double>(free_bytes_on(*gpu));
}

}  // namespace

void load_and_check(std::span<Part* const> parts, const FirstUse& use) {
  const DiskCache passed("checks");
  const auto key_of = [&](const Part* part) { return hash_of({part->key, use.libraries}); };
  std::vector<const Part*> unchecked(parts.begin(), parts.end());
  std::erase_if(unchecked, [&](const Part* part) { return passed.get(key_of(part)).has_value(); });

  // It starts while the kernels compile here, and then finds them in the cache.
  Client client({.device = use.gpu ? fmt::format("cuda:{}", *use.gpu) : "emulator", .program = use.worker});
  std::future<DeviceInfo> started;
  if (!unchecked.empty()) started = std::async(std::launch::async, [&] { return client.device(); });
  parallel_for(parts.size(), [&](std::size_t i) {
    Part& part = *parts[i];
    part.loaded.emplace(use.gpu, use.numerics, *part.graph, *part.program, part.inputs);
  });
  if (unchecked.empty()) return;

  const DeviceInfo device = started.get();
  for (const Part* part : unchecked) {
    if (has_room_for(*part, device, use.gpu)) {
      require_right(client, part->graph, part->program);
    } else {
      check_each_kernel(client, *part);
    }
    passed.put(key_of(part), "passed");
  }
}

}  // namespace fusescope::backend

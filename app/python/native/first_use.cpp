#include "app/python/native/first_use.h"

#include <fcntl.h>
#include <sys/file.h>

#include <future>
#include <vector>

#include "app/core/run/outcome.h"
#include "engine/cut/cut_out.h"
#include "engine/plan.h"
#include "engine/support/descriptor.h"
#include "engine/support/error.h"
#include "engine/support/parallel.h"
#include "profiler/client/client.h"
#include "profiler/results/capacity.h"
#include "profiler/support/disk_cache.h"
#include "profiler/support/hash.h"
#include "profiler/support/safetensors.h"
#include "profiler/tune/distinct_kernels.h"

namespace fusescope::backend {
namespace {

std::string data_for(const Graph& graph, const FirstUse& use) {
  StoredTensors tensors;
  for (const NodeId id : graph.inputs) {
    const Node& input = graph[id];
    if (const auto given = use.indices.find(input.name); given != use.indices.end())
      tensors["input." + input.name] = {input.type.dtype, input.type.shape, std::string(given->second)};
  }
  return tensors.empty() ? "" : to_safetensors(tensors);
}

/// Each of these gives the first wrong tensor, or nothing.
std::string check_whole(Client& client, const std::shared_ptr<const Graph>& graph,
                        std::shared_ptr<const Program> program, const FirstUse& use) {
  RunRequest request{.graph = graph,
                     .program = std::move(program),
                     .time = false,
                     .data = data_for(*graph, use),
                     .is_brief = true};
  if (!request.data.empty()) request.data_name = "the first call's inputs";
  const CheckReport report = client.run(request).check;
  return report.status == CheckStatus::Failed ? "its check failed: " + first_failure(report) : "";
}

/// The verifier has covered the memory plan, which is all that this leaves out.
std::string check_each_kernel(Client& client, const Part& part, const FirstUse& use) {
  const Plan& plan = *part.program->plan;
  for (const DistinctKernel& kernel : distinct_kernels(*part.graph, plan.schedule, *part.program)) {
    CutOut cut = cut_out(*part.program, (*part.graph)[kernel.nodes[0]].name);
    const auto graph = std::make_shared<const Graph>(std::move(cut.graph));
    const auto program = std::make_shared<const Program>(compile(*graph, cut.schedule, plan.target));
    if (std::string failure = check_whole(client, graph, program, use); !failure.empty()) return failure;
  }
  return {};
}

/// The worker needs its own copy of the weights, beside all that the caller holds.
std::string check_part(Client& client, const Part& part, const FirstUse& use) {
  const double needed = requirements_of(*part.graph, *part.program, client.device()).bytes();
  const bool has_room = !use.gpu || 2 * needed < static_cast<double>(free_bytes_on(*use.gpu));
  return has_room ? check_whole(client, part.graph, part.program, use) : check_each_kernel(client, part, use);
}

}  // namespace

std::string load_and_check(std::span<Part* const> parts, const FirstUse& use) {
  const DiskCache passed("checks");
  const auto key_of = [&](const Part* part) { return hash_of({part->key, use.libraries}); };
  std::vector<const Part*> unchecked(parts.begin(), parts.end());
  std::erase_if(unchecked, [&](const Part* part) { return passed.get(key_of(part)).has_value(); });

  // It starts while the kernels compile here, and then finds them in the cache.
  Client client({.device = use.gpu ? fmt::format("cuda:{}", *use.gpu) : "emulator", .program = use.worker});
  std::future<void> started;
  if (!unchecked.empty()) started = std::async(std::launch::async, [&] { client.device(); });
  parallel_for(parts.size(), [&](std::size_t i) {
    Part& part = *parts[i];
    if (!part.loaded) part.loaded.emplace(use.gpu, use.numerics, *part.graph, *part.program, part.inputs);
  });
  if (started.valid()) started.get();

  const Descriptor lock(open(use.lock_file.c_str(), O_RDONLY | O_CLOEXEC));
  for (const Part* part : unchecked) {
    flock(lock.get(), LOCK_SH | LOCK_NB);  // a check never waits for a trial, which may wait for this rank
    std::string failure;
    try {
      failure = check_part(client, *part, use);
    } catch (const UserError& error) {
      return fmt::format("it cannot be checked: {}", error.what());
    }
    if (!failure.empty()) throw UserError(failure);
    passed.put(key_of(part), "passed");
  }
  return {};
}

}  // namespace fusescope::backend

#include "profiler/worker/compiler_client.h"

#include <set>
#include <string_view>

#include "engine/support/error.h"
#include "profiler/worker/crew.h"

namespace fusescope {

CompilerClient::CompilerClient(WorkerOptions options) : options_(with_defaults(std::move(options))) {}

CompilerClient::~CompilerClient() = default;

void CompilerClient::compile_ahead(const Program& program, const DeviceInfo& device,
                                   const std::stop_token& stop) {
  protocol::CompileJob job{.architecture =
                               device.is_gpu ? std::optional(device.target.architecture) : std::nullopt};
  std::set<std::string_view> seen;
  for (const Launch& launch : program.launches) {
    if (launch.kernel.grid > 0 && seen.insert(launch.kernel.source).second) job.launches.push_back(launch);
  }
  if (stop.stop_requested()) throw Cancelled();
  working_crew().request(
      protocol::Kind::Compile, [&job](int /*rank*/) { return protocol::encode(job); }, {}, stop);
}

Ptx CompilerClient::ptx(const Launch& launch, const Target& target, const std::stop_token& stop) {
  if (launch.listing.source.empty())
    throw UserError(fmt::format("'{}' is not a generated kernel, so it has no PTX", launch.name));
  if (stop.stop_requested()) throw Cancelled();
  const protocol::PtxJob job{launch.listing.source, target.architecture};
  const auto body = [&job](int /*rank*/) { return protocol::encode(job); };
  return protocol::decode<Ptx>(working_crew().request(protocol::Kind::Ptx, body, {}, stop).front());
}

Crew& CompilerClient::working_crew() {
  if (!crew_ || !crew_->usable())
    crew_ = std::make_unique<Crew>(options_.program, 1, options_.watchdog_seconds);
  return *crew_;
}

}  // namespace fusescope
